"""The nodes as processes: latency, lock-step speed, start-up, CPU, memory and jitter."""

import contextlib
import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from sensor_msgs.msg import JointState

from _common import domain, row, table
from support import RIGS, wait_for

PROBES = Path(__file__).with_name("_probes.py")
SECONDS, RUNS = 10, 5
CORES = sorted(os.sched_getaffinity(0))


def probe(ros: Any, *arguments: object) -> Any:
    process = ros.run(sys.executable, PROBES, *arguments)
    process.wait(120)
    return json.loads(process.output.splitlines()[-1])


def steps(ros: Any, node: str) -> tuple[int, float]:
    values = {pair.key: pair.value for pair in ros.status(node).values}
    return int(values["steps"]), time.monotonic()


@contextlib.contextmanager
def starting_on(core: int) -> Iterator[None]:
    """Keep the processes that are started meanwhile on one core."""
    os.sched_setaffinity(0, [core])
    try:
        yield
    finally:
        os.sched_setaffinity(0, CORES)


def round_trip(rig: str, core: int) -> list[float]:
    """Return the seconds for our controller and for the peer, with the sender on the first core.

    Waking another core adds the same time to both, so left to the scheduler the ratio is luck.
    """
    with domain() as ros:
        with starting_on(core):
            ros.start(RIGS[rig].controller, {}, "-r", "__ns:=/ours")
            ros.run(sys.executable, PROBES, "echo", "peer")
        with starting_on(CORES[0]):
            return probe(ros, "round_trip", rig)


def speed() -> None:
    table("Work", "polestep", "Peer", "Its time", "Ratio", "Target")
    for rig in ("cartpole", "arm"):
        plant, controller = RIGS[rig].nodes
        for place, core in (("on one core", CORES[0]), ("across two cores", CORES[-1])):
            runs = sorted((round_trip(rig, core) for _ in range(RUNS)), key=lambda r: r[1] / r[0])
            (ours, peer), ratios = runs[RUNS // 2], [peer / ours for ours, peer in runs]
            figures = f"{ours * 1e6:.0f} µs", "a bare rclpy echo", f"{peer * 1e6:.0f} µs"
            ratio = f"{peer / ours:.2f}× ({ratios[0]:.2f} to {ratios[-1]:.2f})"
            row(f"State to command, {rig}, {place}", *figures, ratio, "1.2×")
        with domain() as ros:
            ros.start(plant, {"lockstep": True, "real_time_factor": 0})
            ros.start(controller)
            ros.status(plant, "in lock-step")
            (first, start), *_, (last, end) = [steps(ros, plant) for _ in range(SECONDS)]
        period = (end - start) / (last - first)
        figures = f"{period * 1e6:.0f} µs", "real time", "5000 µs", f"{0.005 / period:.1f}×"
        row(f"Lock-step at 200 Hz, {rig}", *figures, "10×")


def footprint() -> None:
    table("Node", "CPU, % of a core", "Memory", "First state after")
    for rig in ("cartpole", "arm", "biped"):
        parts = RIGS[rig]
        names = [name for name in parts.nodes if name != parts.physics]
        with domain() as ros:
            states, started = ros.listen(JointState, "joint_states"), time.monotonic()
            values = {"biped_motion": {"motion": "march"}}
            nodes = [psutil.Process(ros.start(name, values.get(name)).pid) for name in names]
            wait_for(states.copy)
            first = f"{time.monotonic() - started:.1f} s"
            ros.node.destroy_subscription(next(ros.node.subscriptions))  # a listener costs CPU
            for name in names:
                ros.status(name)
            figures = usage(nodes)
        for name, (cpu, memory) in zip(names, figures, strict=True):
            row(f"`{name}`", f"{cpu:.1f}", f"{memory:.0f} MB", "")
        cpu, memory = np.sum(figures, axis=0)
        row(f"**{rig}**", f"{cpu:.1f}", f"{memory:.0f} MB", first)


def new_clients() -> None:
    """Time each new process from its node's creation to the answer of its first `stop`."""
    with domain() as ros:
        ros.start("krs3301_bridge")
        ros.status("krs3301_bridge")
        times = [probe(ros, "first_stop", "stop") for _ in range(20)]
    table("A new client's `stop`", "Median", "Longest", "Target")
    row("20 clients", f"{np.median(times):.2f} s", f"{max(times):.2f} s", "1 s")


def bare_pair() -> None:
    """The peer: two plain rclpy nodes that pass a JointState to and fro at 200 Hz."""
    with domain() as ros:
        started = (ros.run(sys.executable, PROBES, name, "peer") for name in ("echo", "source"))
        nodes = [psutil.Process(process.pid) for process in started]
        wait_for(lambda: ros.node.count_subscribers("peer/joint_commands"))
        cpu, memory = np.sum(usage(nodes), axis=0)
    row("**two bare rclpy nodes, 200 Hz**", f"{cpu:.1f}", f"{memory:.0f} MB", "")


def usage(nodes: list[psutil.Process]) -> list[tuple[float, float]]:
    time.sleep(3)  # past start-up and discovery
    for node in nodes:
        node.cpu_percent()
    time.sleep(2 * SECONDS)
    return [(node.cpu_percent(), node.memory_info().rss / 1e6) for node in nodes]


def jitter() -> None:
    table("At 1 kHz", "Rate", "Jitter, s.d.", "99th percentile of the period", "Longest")
    for rig in ("cartpole", "arm"):
        with domain() as ros:
            for name in RIGS[rig].nodes:
                ros.start(name, {"rate": 1000})
            ros.status(RIGS[rig].controller)
            gaps = np.diff(probe(ros, "arrivals", 1000 * SECONDS)) * 1e3
        figures = (
            f"{gaps.std():.2f} ms",
            f"{np.percentile(gaps, 99):.2f} ms",
            f"{gaps.max():.1f} ms",
        )
        row(rig, f"{1e3 / gaps.mean():.0f} Hz", *figures)


if __name__ == "__main__":
    speed()
    footprint()
    bare_pair()
    jitter()
    new_clients()
