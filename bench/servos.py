"""The bridge's rates on the timed emulator, which runs as a process of its own, beside rcb4."""

import contextlib
import itertools
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import psutil
import serial
from rcb4.ics import ICSServoController
from sensor_msgs.msg import JointState

from _common import domain, row, table
from polestep.biped.legs.joints import JOINTS
from polestep.kondo.joints import Joints
from polestep.kondo.safety.driver import Driver
from polestep.kondo.safety.states import DriverState
from polestep.kondo.settings import BridgeSettings
from polestep.kondo.wire import frames
from polestep.kondo.wire.bus import Bus
from polestep.kondo.wire.port import SerialLine
from polestep.rig.config.loader import load_config
from polestep.ros.messages import to_nanoseconds
from support import ROOT, wait_for
from support.servos import write_motion

SECONDS = 10.0  # for each run of the node
CYCLES = 150


@contextlib.contextmanager
def process(*arguments: str) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE) as child:
        try:
            yield child
        finally:
            child.terminate()


@contextlib.contextmanager
def emulator(baud: int, latency_ms: float) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, "kondo")
        options = f"--link={link}", f"--baud={baud}", f"--latency={latency_ms}"
        with process("-m", "polestep", "servo", "emulate", *options):
            wait_for(link.exists)
            yield str(link)


def swing() -> dict[str, float]:
    return dict.fromkeys(JOINTS, 0.3 + 0.2 * math.sin(3 * time.monotonic()))


def per_cycle(cycle: Callable[[], object], cycles: int) -> tuple[float, float]:
    """Return the wall time and this thread's CPU time, in ms."""
    wall, cpu = time.perf_counter(), time.thread_time()
    for _ in range(cycles):
        cycle()
    return 1e3 * (time.perf_counter() - wall) / cycles, 1e3 * (time.thread_time() - cpu) / cycles


def ours(port: str, baud: int, cycles: int) -> tuple[float, float]:
    bus = Bus(lambda: SerialLine(port, baud), timeout=0.25)
    driver = Driver({port: bus}, BridgeSettings(port=port, baud=baud), emulated=True)
    for _ in range(2):  # to open the port, and to enable
        driver.cycle()
    times = per_cycle(lambda: (driver.command(swing()), driver.cycle()), cycles)
    bus.close()
    if driver.state is not DriverState.ENABLED:
        raise SystemExit(driver.problem)
    return times


def rcb4(port: str, baud: int, cycles: int) -> tuple[float, float]:
    client = ICSServoController(baudrate=baud, timeout=0.25)

    def cycle() -> None:
        for servo, angle in enumerate(swing().values(), 1):
            client.set_angle(frames.CENTRE + angle * frames.COUNTS_PER_RAD, servo)

    with serial.Serial(port, baud) as client.ics:  # it sets time-outs, so no parity on a pty
        return per_cycle(cycle, cycles)


def top_rates() -> None:
    table("Baud", "Latency", "Top rate", "The line allows", "rcb4", "CPU per cycle", "rcb4's")
    for baud, latency in [*itertools.product(frames.BAUDS, (1, 0)), (115200, 16)]:
        cycles = CYCLES // 10 if latency > 1 else CYCLES
        with emulator(baud, latency) as port:
            wall, cpu = ours(port, baud, cycles)
            peer_wall, peer_cpu = rcb4(port, baud, cycles)
        bound = 1 / (10 * (frames.wire_time(6, baud) + latency / 1e3))
        rates = (f"{rate:.0f} Hz" for rate in (1e3 / wall, bound, 1e3 / peer_wall))
        row(baud, f"{latency} ms", *rates, f"{cpu:.2f} ms", f"{peer_cpu:.2f} ms")


def node_rates() -> None:
    table("The node at 115200 baud, 1 ms", "Rate", "Longest gap", "CPU", "Memory gained")
    with emulator(115200, 1) as port, domain() as ros:
        bridge = ros.start("krs3301_bridge", {"port": port, "emulated": True})
        usage = psutil.Process(bridge.pid)
        states = ros.listen(JointState, "joint_states")
        commands = ros.publisher(JointState, "joint_commands")
        ros.status("krs3301_bridge", "enabled")

        def measure(label: str, burst: int) -> None:
            first = len(states)
            memory = usage.memory_info().rss
            end = time.monotonic() + SECONDS
            usage.cpu_percent()
            while time.monotonic() < end:
                message = JointState(name=JOINTS, position=list(swing().values()))
                for _ in range(burst):
                    commands.publish(message)
                    time.sleep(0.02 / burst)
            stamps = [to_nanoseconds(state.header.stamp) / 1e9 for state in states[first:]]
            gaps = [b - a for a, b in itertools.pairwise(stamps)]
            gained = (usage.memory_info().rss - memory) / 1e6
            timing = f"{len(gaps) / sum(gaps):.1f} Hz", f"{1e3 * max(gaps):.0f} ms"
            row(label, *timing, f"{usage.cpu_percent():.0f} %", f"{gained:.1f} MB")

        measure("Commands at 50 Hz", 1)
        measure("A flood of commands", 100)
        with contextlib.ExitStack() as busy:
            for _ in range(psutil.cpu_count()):
                busy.enter_context(process("-c", "while True: pass"))
            measure("Every core busy", 1)


def two_buses() -> None:
    """Play a motion of every joint, through the whole rig."""
    table("At 115200 baud, 1 ms", "Rate", "Longest gap", "Top rate")
    config = load_config("servos", ROOT / "config" / "kxr_l2.yaml")
    left, right = config.plant_settings().buses.values()
    for label, buses in (("8 servos on one bus", [left]), ("16 servos on two", [left, right])):
        gaps = np.diff(_play_on(buses, rate=50))
        least_gaps = np.diff(_play_on(buses, rate=1000))
        rate = f"{1 / gaps.mean():.1f} Hz"
        top_rate = f"{1 / least_gaps.mean():.0f} Hz"
        row(label, rate, f"{1e3 * gaps.max():.0f} ms", top_rate)


def _play_on(buses: list[Joints], rate: int) -> list[float]:
    """Return the stamps of the states that have every joint. Each bus has its own emulator."""
    with domain() as ros:
        names = [name for bus in buses for name in bus]
        keys = {}
        for number, bus in enumerate(buses):
            link = ros.folder / f"bus{number}"
            ids = [joint.id for joint in bus.values()]
            ros.run(
                sys.executable, "-m", "polestep", "servo", "emulate", "--link", link, "--ids", *ids
            )
            wait_for(link.exists)
            keys |= {f"joints.{name}.port": link for name in bus}
            keys |= {f"joints.{name}.id": joint.id for name, joint in bus.items()}
        keys |= {
            "joint_names": f"[{','.join(names)}]",
            "port": ros.folder / "bus0",
            "emulated": True,
        }
        keys |= {"motion": "swing", "krs3301_bridge.rate": rate}
        keyframes = []
        for index in range(99):
            degrees = 30 if index % 2 else 0
            keyframes.append([index / 2] + [degrees] * len(names))
        write_motion(ros.folder, "swing", names, *keyframes)
        ros.env["XDG_CONFIG_HOME"] = str(ros.folder)
        ros.demo("servos", "--headless", *(f"--set={key}={value}" for key, value in keys.items()))
        ros.status("servo_player", "playing")
        states = ros.listen(JointState, "joint_states")
        time.sleep(2 * SECONDS)
        return [to_nanoseconds(s.header.stamp) / 1e9 for s in states if len(s.name) == len(names)]


if __name__ == "__main__":
    two_buses()
    node_rates()
    top_rates()
