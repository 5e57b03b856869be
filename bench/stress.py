"""The long forms of the stress tests. Each raises unless the rig stays safe and recovers."""

import math
import os
import random
import sys

import numpy as np
from sensor_msgs.msg import JointState

from _common import domain, row, table
from polestep.numerics.arrays import wrap
from support import RIGS, stress, wait_for
from support.graph import upright
from support.network import TwoHosts, why_not
from support.ros import Ros


def overload(ros: Ros) -> None:
    for _ in range(4 * (os.cpu_count() or 1)):
        ros.run(sys.executable, "-c", "while True: pass")


def stops(busy: bool) -> str:
    with domain() as ros:
        if busy:
            overload(ros)
        times = [stop.seconds for stop in stress.stops_in_a_flood(ros, 40)]
    return f"answered in {np.median(times):.2f} s (median), {max(times):.2f} s at worst"


def busy_cpu(seconds: int) -> str:
    with domain() as ros:
        states = ros.listen(JointState, "joint_states")
        for name in RIGS["cartpole"].nodes:
            ros.start(name)
        wait_for(lambda: upright(states))
        overload(ros)
        states.clear()
        lines = [ros.status("cartpole_sim") for _ in range(seconds)]
    rates = [float(pair.value) for line in lines for pair in line.values if pair.key == "rate"]
    lean = math.degrees(abs(wrap(np.array([state.position[1] for state in states]))).max())
    return f"{min(rates):.0f} to {max(rates):.0f} Hz; the pole within {lean:.1f}°"


def main() -> None:
    table("Stress", "Outcome")
    for rig in ("cartpole", "arm"):
        victims = random.Random(0).choices(list(RIGS[rig].nodes), k=10)
        with domain() as ros:
            worst = max(stress.kill_and_restart(ros, rig, victims))
        row(
            f"10 kills in random order, {rig}",
            f"in control again at most {worst:.1f} s after a restart",
        )
    with domain() as ros:
        flood = stress.flood(ros, 60)
    row(
        f"A flood of {flood.sent // 60:,} commands a second for 60 s",
        f"{flood.steps / 60:.0f} Hz; memory {flood.growth / 1e6:+.1f} MB; "
        f"force zero {flood.steps_until_idle} steps after it",
    )
    with domain() as ros:
        row("A 20 s freeze", f"reported; {max(0, stress.freeze(ros, 20))} steps made up")
    row("Four busy processes on each core for 30 s", busy_cpu(30))
    row("40 calls of `stop` while the bridge is flooded", stops(busy=False))
    row("The same with four busy processes on each core", stops(busy=True))
    if why_not():
        row("Two hosts", f"not run: {why_not()}")
        return
    with domain() as ros, TwoHosts(ros) as hosts:
        lean = math.degrees(stress.cartpole_over_network(hosts, 60))
    row(
        "Two hosts, 5 % loss for 60 s, then a cut",
        f"within {lean:.1f}°; force zero; swings up again",
    )
    with domain() as ros, TwoHosts(ros) as hosts:
        move = stress.biped_over_network(hosts)
    row("The same with the bridge", f"servos hold; resumes, at most {move:.3f} rad a cycle")


if __name__ == "__main__":
    main()
