"""Hold some joints still while the others move, as an end stop or static friction does.

With W = M⁻¹, a push p on joint j alone changes the accelerations by p Wⱼ, where Wⱼ is that column.
So the push that holds the joint is −aⱼ / Wⱼⱼ, and it leaves a ← a − Wⱼ aⱼ / Wⱼⱼ. An impact does the
same to the velocities. Several joints are held one after the other, by Gaussian elimination.

All of it is arithmetic with no branch, so it serves floats, arrays and traced numbers.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from polestep.numerics.arrays import State
from polestep.numerics.runge_kutta import Equations, rk4


class Response(NamedTuple):
    """The motion of each joint, and the pushes that go with it."""

    rates: list[Any]  # accelerations, or velocities
    pushes: list[Any]  # efforts, or impulses


def held_accelerations(
    equations: Equations, held: Mapping[int, Any], arguments: Sequence[Any]
) -> Response:
    """Return the accelerations while joints are held, and the effort that holds each.

    `held` has 1 for a joint that is held, and 0 or nothing for a free one. `arguments` are those
    of `equations`: the positions, the velocities and the efforts.
    """
    joints = len(arguments) // 3
    response = Response(list(equations(*arguments)), [0.0] * joints)
    for joint, column in columns(equations, held, arguments[:joints]):
        response = stopped(response, joint, column, held[joint])
    return response


def held_step(
    equations: Equations, state: Any, efforts: Any, dt: Any, held: Mapping[int, Any]
) -> State:
    """Take an RK4 step in which the held joints, which must be at rest, stay still."""

    def while_held(*arguments: Any) -> tuple[Any, ...]:
        return tuple(held_accelerations(equations, held, arguments).rates)

    return rk4(while_held, state, efforts, dt)


def columns(
    equations: Equations, held: Mapping[int, Any], pose: Sequence[Any]
) -> Iterator[tuple[int, Response]]:
    """Yield each joint of `held` with its Wⱼ, as that is while the earlier ones are held."""
    zeros = [0.0] * len(pose)
    idle = equations(*pose, *zeros, *zeros)
    earlier: dict[int, Response] = {}
    for joint in held:
        unit_push = [float(k == joint) for k in range(len(pose))]
        pushed = equations(*pose, *zeros, *unit_push)
        column = Response([a - b for a, b in zip(pushed, idle, strict=True)], unit_push)
        for other, its_column in earlier.items():
            column = stopped(column, other, its_column, held[other])
        earlier[joint] = column
        yield joint, column


def stopped(response: Response, joint: int, column: Response, is_held: Any = 1.0) -> Response:
    """Return the response after the push that takes one joint's rate to exactly 0."""
    removed = is_held * response.rates[joint]
    push = removed / column.rates[joint]
    rates = [a - push * b for a, b in zip(response.rates, column.rates, strict=True)]
    rates[joint] = response.rates[joint] - removed
    pushes = [a - push * b for a, b in zip(response.pushes, column.pushes, strict=True)]
    return Response(rates, pushes)
