"""The classical Runge-Kutta step for q̈ = f(q, q̇, u), under efforts u that are held.

With the state x = (q, q̇) and its rate F(x) = (q̇, f), a step of length h is

    k1 = F(x),  k2 = F(x + h k1 / 2),  k3 = F(x + h k2 / 2),  k4 = F(x + h k3)
    x ← x + h (k1 + 2 k2 + 2 k3 + k4) / 6

Each number may be a float, or a numpy array that holds it for many states.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from polestep.numerics.arrays import State

# f(q1, ..., qn, v1, ..., vn, u1, ..., un) returns (a1, ..., an).
Equations = Callable[..., tuple[Any, ...]]
Integrator = Callable[[Equations, Any, Any, float], State]
Step = Callable[[State, Any, float], State]  # an Integrator that has its equations

_MOST_SUBSTEPS = 50


def rk4(f: Equations, state: Any, efforts: Any, dt: float) -> State:
    """Take one step, with any number of joints."""
    joints = len(efforts)

    def rate(x: Sequence[Any]) -> tuple[Any, ...]:
        return (*x[joints:], *f(*x, *efforts))

    def moved(slope: Sequence[Any], duration: float) -> list[Any]:
        return [x + duration * k for x, k in zip(state, slope, strict=True)]

    k1 = rate(state)
    k2 = rate(moved(k1, dt / 2))
    k3 = rate(moved(k2, dt / 2))
    k4 = rate(moved(k3, dt))
    weighted = [a + 2 * (b + c) + d for a, b, c, d in zip(k1, k2, k3, k4, strict=True)]
    return tuple(moved(weighted, dt / 6))


def rk4_two_joints(f: Equations, state: Any, efforts: Any, dt: float) -> State:
    """Take the same step for two joints. With no loops it is several times as fast."""
    q1, q2, v1, v2 = state
    u1, u2 = efforts
    half = 0.5 * dt
    a1, a2 = f(q1, q2, v1, v2, u1, u2)
    w1, w2 = v1 + half * a1, v2 + half * a2
    b1, b2 = f(q1 + half * v1, q2 + half * v2, w1, w2, u1, u2)
    x1, x2 = v1 + half * b1, v2 + half * b2
    c1, c2 = f(q1 + half * w1, q2 + half * w2, x1, x2, u1, u2)
    y1, y2 = v1 + dt * c1, v2 + dt * c2
    d1, d2 = f(q1 + dt * x1, q2 + dt * x2, y1, y2, u1, u2)
    sixth = dt / 6.0
    return (
        q1 + sixth * (v1 + 2.0 * (w1 + x1) + y1),
        q2 + sixth * (v2 + 2.0 * (w2 + x2) + y2),
        v1 + sixth * (a1 + 2.0 * (b1 + c1) + d1),
        v2 + sixth * (a2 + 2.0 * (b2 + c2) + d2),
    )


def fastest_rk4(joints: int) -> Integrator:
    """Return the step to use for this many joints."""
    return rk4_two_joints if joints == 2 else rk4


def stable_substeps(f: Equations, joints: int, period: float) -> int:
    """Return into how many steps to cut a period, so that friction does not make RK4 unstable.

    With the friction B q̇, the trace of M⁻¹ B at the pose 0 is how fast the joints stop, in 1/s.
    """
    speed, zeros = 1e-6, [0.0] * joints
    at_rest, rate = f(*zeros, *zeros, *zeros), 0.0
    for joint in range(joints):
        moving = f(*zeros, *(speed * (k == joint) for k in range(joints)), *zeros)
        rate += (at_rest[joint] - moving[joint]) / speed
    return min(1 + math.floor(period * abs(rate)), _MOST_SUBSTEPS)
