"""Ways to mistreat a running rig. Each fails unless the rig is safe, and returns its figures."""

import json
import math
import signal
import sys
import time
from typing import NamedTuple

import numpy as np
import psutil
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool, Trigger

from polestep.arm import Arm
from polestep.kondo.emulator import EmulatedBus, PtyServer
from polestep.numerics.arrays import wrap
from polestep.ros.messages import to_nanoseconds
from support import RIGS, adapter, wait_for
from support.graph import upright
from support.servos import Tap

KNEE = 3  # its servo's ID
FLOOD = """
import json, sys, time, rclpy
from rclpy.serialization import serialize_message
from sensor_msgs.msg import JointState
rclpy.init()
publisher = rclpy.create_node("flood").create_publisher(JointState, "joint_commands", 10)
data, sent = serialize_message(JointState(**json.loads(sys.argv[2]))), 0
while not publisher.get_subscription_count():
    time.sleep(0.01)
end = time.monotonic() + float(sys.argv[1])
while time.monotonic() < end:
    publisher.publish(data)
    sent += 1
print("sent", sent, flush=True)
"""


class Flood(NamedTuple):
    sent: int
    steps: int
    steps_until_idle: int
    growth: int  # bytes


class Stop(NamedTuple):
    """What passed between the request for a stop and its answer."""

    seconds: float
    cycles: int  # of the bridge, as the emulated bus counted them


def on_circle(states, count=100):
    distances = (math.dist(Arm().tip(s.position), (0.5, 0.1)) for s in states[-count:])
    return len(states) >= count and all(abs(d - 0.15) < 0.01 for d in distances)


def kill_and_restart(ros, rig, victims):
    """Kill each victim in turn, and return the seconds from each restart to good control."""
    controlled = upright if rig == "cartpole" else on_circle
    states, times = ros.listen(JointState, "joint_states"), []
    nodes = {name: ros.start(name) for name in RIGS[rig].nodes}
    wait_for(lambda: controlled(states))
    for victim in victims:
        nodes[victim].stop(signal.SIGKILL)
        if victim == RIGS[rig].controller:
            wait_for(lambda: not any(states[-1].effort) and not controlled(states, 5))
        else:
            ros.latest(RIGS[rig].controller, "waiting for joint_states")
        states.clear()
        started, nodes[victim] = time.monotonic(), ros.start(victim)
        wait_for(lambda: controlled(states))
        times.append(time.monotonic() - started)
    return times


def start_flood(ros, seconds, **command):
    """Publish one command as fast as a process can, and return that process."""
    return ros.run(sys.executable, "-c", FLOOD, seconds, json.dumps(command))


def stops_in_a_flood(ros, count):
    """Stop a flooded bridge `count` times while a knee moves, and return a Stop for each.

    It fails if the knee goes any further after a stop has been answered.
    """
    tap = Tap()
    with PtyServer(EmulatedBus(adapter.leg_servos(), fault=tap)) as server:
        # At this speed, the knee is on its way for over 2000 cycles.
        bridge = ros.start(
            "krs3301_bridge", {"port": server.path, "emulated": True, "max_speed": 0.05}
        )
        assert ros.call(Trigger, "stop").success  # so that no later call waits for discovery
        sender = start_flood(ros, ros.lifetime, name=["l_knee"], position=[2.3])
        stops = [_stop_a_moving_knee(ros, tap) for _ in range(count)]
        sender.end()
        assert bridge.stop() == 0
    return stops


def _stop_a_moving_knee(ros, tap):
    def targets():  # one for each cycle
        return tap.counts(KNEE)

    assert ros.call(SetBool, "enable", data=True).success
    start = targets()[-1]
    wait_for(lambda: targets()[-1] > start + 5)

    cycles_before, asked = len(targets()), time.monotonic()
    assert ros.call(Trigger, "stop").success
    seconds, cycles_after = time.monotonic() - asked, len(targets())

    wait_for(lambda: len(targets()) > cycles_after + 5)
    # One target may still have been on its way to the servo.
    assert len(set(targets()[cycles_after + 1 :])) == 1
    return Stop(seconds, cycles_after - cycles_before)


def flood(ros, seconds):
    """Flood the cart-pole."""
    states = ros.listen(JointState, "joint_states")
    memory = psutil.Process(ros.start("cartpole_sim").pid).memory_info
    wait_for(lambda: states)
    sender = start_flood(ros, seconds, name=["cart"], effort=[0.5])
    wait_for(lambda: states and states[-1].effort[0])
    first, before = len(states), memory().rss
    wait_for(lambda: "sent" in sender.output, timeout=seconds + 40)
    last, growth = len(states), memory().rss - before
    wait_for(lambda: not states[-1].effort[0])
    stale = sum(bool(state.effort[0]) for state in states[last:])
    return Flood(int(sender.output.split("sent")[1].split()[0]), last - first, stale, growth)


def freeze(ros, seconds):
    """Freeze the arm, and return how many more steps it took than fit in its time awake."""
    reports = ros.listen(DiagnosticArray, "/diagnostics")
    plant = ros.start("arm_dynamics")
    wait_for(lambda: reports)

    def progress(report):
        steps = {pair.key: pair.value for pair in report.status[0].values}["steps"]
        return int(steps), to_nanoseconds(report.header.stamp) / 1e9

    first, started = progress(reports[-1])
    # A second with no step at all has no rate to report, so let one step follow that report.
    states = ros.listen(JointState, "joint_states")
    wait_for(lambda: states)
    plant.signal(signal.SIGSTOP)
    time.sleep(seconds)  # the freeze itself
    plant.signal(signal.SIGCONT)
    wait_for(lambda: progress(reports[-1])[1] > started + seconds + 1)
    assert any("missing its rate" in report.status[0].message for report in reports)
    last, ended = progress(reports[-1])
    return last - first - round(200 * (ended - started - seconds))


def cartpole_over_network(hosts, seconds):
    """Balance at 5 % loss, cut the link, mend it. Return the widest lean under loss, in radians."""
    hosts.lose(5)
    heard = hosts.tap(0)
    hosts.start(0, "cartpole_sim", "wait_for_controller:=true")
    hosts.start(1, "cartpole_lqr")

    def lean(count):
        return max((abs(wrap(position[1])) for position, _ in heard()[-count:]), default=math.pi)

    wait_for(lambda: lean(100) < 0.02, timeout=60)
    start = len(heard())
    wait_for(lambda: len(heard()) > start + 200 * seconds, timeout=40 + 2 * seconds)
    widest = lean(200 * seconds)
    hosts.lose(100)
    wait_for(lambda: lean(1) > 1 and heard()[-1][1][0] == 0)
    hosts.lose(5)
    wait_for(lambda: lean(100) < 0.02, timeout=60)
    return widest


def biped_over_network(hosts):
    """Squat at 5 % loss, cut the link, mend it. Return the largest move of a cycle, in rad."""
    hosts.lose(5)
    heard = hosts.tap(0)
    hosts.start(0, "krs3301_bridge")
    hosts.start(1, "leg_ik")
    hosts.start(1, "biped_motion", "motion:=squat")

    def travel(count):
        poses = [position for position, _ in heard() if len(position) == 10][-count:]
        return np.ptp(poses, axis=0).max() if len(poses) == count else math.nan

    wait_for(lambda: travel(25) > 0.1, timeout=60)
    hosts.lose(100)
    wait_for(lambda: travel(50) == 0)
    hosts.lose(5)
    wait_for(lambda: travel(25) > 0.1, timeout=60)
    return abs(np.diff([position for position, _ in heard() if len(position) == 10], axis=0)).max()
