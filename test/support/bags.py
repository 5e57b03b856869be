"""Write bags of known content, with rosbags alone."""

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer

from polestep.bags.message_types import stock_types
from polestep.rig.definition import topic_types
from support import RIGS

TYPES = stock_types()
EPOCH = 1_700_000_000 * 10**9
STORAGES = {"sqlite3": StoragePlugin.SQLITE3, "mcap": StoragePlugin.MCAP}


def make(kind, *fields):
    """Return a message, given a type such as `std_msgs/String` and its fields in order."""
    return TYPES.types[kind.replace("/", "/msg/")](*fields)


def header(seconds):
    stamp = make("builtin_interfaces/Time", *divmod(EPOCH + round(seconds * 1e9), 10**9))
    return make("std_msgs/Header", stamp, "")


def joints(seconds, names, position=(), velocity=(), effort=()):
    arrays = (np.array(values, float) for values in (position, velocity, effort))
    return make("sensor_msgs/JointState", header(seconds), list(names), *arrays)


def number(value):
    return make("std_msgs/Float64", float(value))


def text(value):
    return make("std_msgs/String", value)


def status_line(seconds, node, message):
    """Return a row for `write_bag` with one node's diagnostics."""
    line = make("diagnostic_msgs/DiagnosticStatus", 0, node, message, "", [])
    return seconds, "/diagnostics", make("diagnostic_msgs/DiagnosticArray", header(seconds), [line])


def write_bag(path, messages, storage="sqlite3", version=9, compression=None):
    """Write (seconds of arrival, topic, message), where a message may be serialized already."""
    writer = Writer(path, version=version, storage_plugin=STORAGES[storage])
    connections = {}
    if compression:
        writer.set_compression(*compression)
    with writer:
        for seconds, topic, message in messages:
            kind = getattr(message, "__msgtype__", None) or topic_types(RIGS.values())[topic[1:]]
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=TYPES)
            data = message if isinstance(message, bytes) else TYPES.serialize_cdr(message, kind)
            writer.write(connections[topic], EPOCH + round(seconds * 1e9), data)
    return path


def decaying_cartpole(namespace="", seconds=6.0, rate=100, start=0.0):
    """Yield a run whose pole is 0.5 exp(-t) rad off upright, and whose cart is at 0.3 exp(-t) m."""
    for step in range(round(seconds * rate) + 1):
        t, decay = start + step / rate, np.exp(-step / rate)
        state = [0.3 * decay, 0.5 * decay], [-0.3 * decay, -0.5 * decay], [-7 * decay, 0]
        yield t, f"{namespace}/joint_states", joints(t, ("cart", "pole"), *state)
        yield t, f"{namespace}/energy/residual", number(-2e-9 * step / (seconds * rate))
