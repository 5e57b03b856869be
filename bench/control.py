"""How well the two controllers do, in simulation."""

import math

import numpy as np
from sensor_msgs.msg import JointState

from _common import domain, row, table
from polestep.arm import Arm
from polestep.cartpole import CartPole
from polestep.numerics.arrays import State, wrap
from polestep.ros.messages import to_nanoseconds
from polestep.simulation.plant import Effort, Plant
from support import loops, wait_for


def drift(plant: Plant, state: State, effort: Effort, top: State) -> float:
    """Return the largest change of energy in 100 s, as a share of that from hanging to `top`."""
    start = plant.energy(state)
    worst = 0.0
    for _ in range(100_000):
        state = plant.step(state, effort, 0.001)
        worst = max(worst, abs(plant.energy(state) - start))
    return worst / (2 * plant.energy(top))


def circle_over_topics() -> float:
    """Return the largest error of the arm's tip (m) under real nodes, after the first 2 s."""
    with domain() as ros:
        states = ros.listen(JointState, "joint_states")
        wanted = ros.listen(JointState, "joint_reference")
        ros.start("arm_dynamics", {"wait_for_controller": True})
        wait_for(states.copy)
        ros.start("arm_controller")
        wait_for(lambda: len(wanted) > 4500)
    tips = {to_nanoseconds(state.header.stamp): Arm().tip(state.position) for state in states}
    return max(
        math.dist(tips[to_nanoseconds(goal.header.stamp)], Arm().tip(goal.position))
        for goal in wanted[400:4400]
    )


def varied_rigs() -> str:
    rigs = (loops.cartpole_loop(loops.random_cartpole(seed)) for seed in range(200))
    times = np.array([loops.time_to_upright(loop, 28) for loop in rigs])
    return f"{(times <= 25).sum()} within 25 s, the slowest {times.max():.1f} s"


def main() -> None:
    table("Trial", "Result", "Target")
    share = drift(CartPole(), (0.0, 0.5, 0.0, 0.0), 0.0, (0, 0, 0, 0))
    row("Energy drift in 100 s, cart-pole from 0.5 rad", f"{share:.1e}", "1e-10")
    share = drift(Arm(), (0.0, 0.0, 0.0, 0.0), (0.0, 0.0), (math.pi / 2, 0, 0, 0))
    row("Energy drift in 100 s, arm from level", f"{share:.1e}", "1e-6")
    row(
        "Swing-up from hanging", f"{loops.time_to_upright(loops.cartpole_loop(), 8):.2f} s", "2.5 s"
    )
    starts = (loops.cartpole_loop({"initial_state": s}) for s in loops.random_starts(1000))
    times = np.array([loops.time_to_upright(loop, 8) for loop in starts])
    result = f"{(times <= 6).sum():,} within 6 s, the slowest {times.max():.2f} s"
    row("Swing-up from 1,000 seeded starts", result, "990")
    for cart in loops.OTHER_CARTS:
        seconds = loops.time_to_upright(loops.cartpole_loop(loops.other_cart(*cart)), 12)
        row(f"Swing-up with (M, m, l) = {cart}", f"{seconds:.2f} s", "8 s")
    row("Swing-up on 200 seeded rigs", varied_rigs(), "190")
    loop = loops.cartpole_loop(loops.ENCODER)
    lean = math.degrees(abs(wrap(loop.run(66)[1200:, 1])).max())
    row("60 s on a 4096-count encoder with 20 ms of delay", f"within {lean:.2f}°", "stays up")
    error = loops.tracking_errors(loops.arm_loop({"rate": 500}), 10)[1000:].max()
    row("The arm's circle at 500 Hz", f"{error * 1e3:.4f} mm", "0.1 mm")
    row(
        "The same for 20 s over topics, free-running at 200 Hz",
        f"{circle_over_topics() * 1e3:.3f} mm",
        "1 mm",
    )


if __name__ == "__main__":
    main()
