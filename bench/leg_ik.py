"""`Leg.ik`, with its checks, beside mink solving the same targets on the same leg."""

import time
from collections.abc import Callable, Sequence

import mink
import mujoco
import numpy as np

from _common import row, table
from polestep.biped import Leg
from polestep.biped.legs.rotations import Point

TOLERANCE = 1e-6  # m and rad, at which mink may stop; `Leg.ik` is exact
STANDING = (0.0, 0.0, -0.18)


def mink_solver(leg: Leg) -> Callable[[Point], Sequence[float]]:
    """Return mink's IK for one leg alone, started each time from the standing pose."""
    spec = mujoco.MjSpec()
    body = spec.worldbody
    drop = 0.0
    lengths = (leg.hip_offset, leg.thigh, leg.shank, leg.ankle_offset, leg.sole)
    for axis, length in zip((0, 1, 1, 1, 0), lengths, strict=True):
        body = body.add_body(pos=(0, 0, -drop))
        drop = length
        body.add_joint(axis=np.eye(3)[axis])
        body.add_geom(size=(0.01, 0, 0))
    body.add_site(name="sole", pos=(0, 0, -drop))
    configuration = mink.Configuration(spec.compile())
    start = np.array(leg.ik(STANDING))
    task = mink.FrameTask("sole", "site", position_cost=1.0, orientation_cost=0.1)

    def solve(target: Point) -> Sequence[float]:
        configuration.update(start)
        task.set_target(mink.SE3.from_translation(np.array(target)))
        while np.abs(task.compute_error(configuration)).max() > TOLERANCE:
            velocity = mink.solve_ik(configuration, [task], 1.0, "daqp", limits=[])
            configuration.integrate_inplace(velocity, 1.0)
        return tuple(configuration.q)

    return solve


def seconds_each(solve: Callable[[Point], object], targets: list[Point]) -> float:
    start = time.process_time()
    for target in targets:
        solve(target)
    return (time.process_time() - start) / len(targets)


def main() -> None:
    leg = Leg()
    peer = mink_solver(leg)
    offsets = np.random.default_rng(0).uniform((-0.035, -0.05, 0), (0.035, 0.05, 0.03), (300, 3))
    targets = [(x, y, z) for x, y, z in (offsets + STANDING).tolist()]
    np.testing.assert_allclose([*map(peer, targets)], [*map(leg.ik, targets)], atol=1e-4)
    rounds = [(seconds_each(leg.ik, targets * 100), seconds_each(peer, targets)) for _ in range(5)]
    ours, theirs = np.min(rounds, axis=0) * 1e6
    table("Work", "polestep", "Peer", "Its time", "Ratio", "Target")
    figures = f"{ours:.2f} µs", "mink", f"{theirs:.0f} µs", f"{theirs / ours:.0f}×"
    row("Leg IK with its checks", *figures, "100×")


if __name__ == "__main__":
    main()
