"""Pushes, slopes, heading and turns, on varied robots with realistic servos, in simulated time.

`balance=pushes` runs one part: pushes, slopes, heading, turns, squares, builds or extremes.
"""

import math
import multiprocessing
import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

import numpy as np

from _common import row, table
from polestep.biped.physics.world import PUSH_TIME
from polestep.biped.walking.navigation import FloorPose
from support.biped import WITH_HIP_YAW, varied_robot, wander
from support.busy import on_a_busy_computer

T = TypeVar("T")
Case = TypeVar("Case")
Overrides = tuple[str, ...]

ROBOTS = 40
WALK = (0.08, 0.0)
NO_IMU = ("use_imu=false",)
FORE_AFT = [(1, 0), (-1, 0)]
SIDEWAYS = [(0, 1), (0, -1)]
SLOPES = {"up": (15, 0), "down": (-15, 0), "across": (0, 15)}  # degrees
SMALLEST_SOLES = ("body.sole_length=0.05", "body.sole_width=0.03")
HEAVIEST_BODY = ("body.mass=0.4", "body.mass_height=0.1")
BUILDS = {
    "Soles of 50 × 30 mm": SMALLEST_SOLES,
    "Soles of 60 × 35 mm": ("body.sole_length=0.06", "body.sole_width=0.035"),
    "A body of 400 g at 0.10 m": HEAVIEST_BODY,
    "That body on soles of 50 × 30 mm": HEAVIEST_BODY + SMALLEST_SOLES,
}


def on_robots(trial: Callable[..., T], cases: Iterable[Case], robots: int = ROBOTS) -> list[T]:
    """Run `trial(seed, case)` for each robot and each case."""
    with multiprocessing.Pool() as pool:
        return pool.starmap(trial, [(seed, case) for case in cases for seed in range(robots)], 4)


def share(passes: Iterable[bool]) -> str:
    passes = list(passes)
    return f"{sum(passes)} of {len(passes)} ({np.mean(passes):.0%})"


def withstands(
    seed: int, way: tuple[int, int], impulse: float, walks: bool, overrides: Overrides
) -> bool:
    """Each robot is pushed at another moment of its stride, and watched for 4 s."""
    robot = varied_robot(seed, *overrides)
    velocity = WALK if walks else None
    robot.run(2 + 0.02 * (7 * seed % 30), velocity)
    robot.physics.push(np.array([*way, 0]) * impulse / PUSH_TIME)
    return not robot.run(4, velocity).fell


def pushes() -> None:
    for name, ways, impulse, walks, target in [
        ("standing, four directions", FORE_AFT + SIDEWAYS, 0.2, False, "90 %"),
        ("walking, fore-aft", FORE_AFT, 0.2, True, "60 %"),
        ("walking, sideways", SIDEWAYS, 0.16, True, "no worse than without"),
    ]:
        trials = (
            partial(withstands, impulse=impulse, walks=walks, overrides=o) for o in ((), NO_IMU)
        )
        row(f"{impulse:.2f} N·s {name}", *(share(on_robots(t, ways)) for t in trials), target)


def climbs(seed: int, degrees: tuple[int, int], overrides: Overrides) -> bool:
    slope = np.radians(degrees) * (1, (-1) ** seed)
    robot = varied_robot(seed, f"floor_slope={slope.tolist()}", *overrides).run(1)
    start = robot.physics.position
    return not robot.run(10, WALK).fell and (robot.physics.position - start)[0] >= 0.4


def slopes() -> None:
    for name, degrees in SLOPES.items():
        results = (on_robots(partial(climbs, overrides=o), [degrees]) for o in ((), NO_IMU))
        row(f"15° {name}: 0.4 m in 10 s", *map(share, results), "85 %")


def drift(seed: int, overrides: Overrides) -> float:
    robot = varied_robot(seed, *overrides)
    start = robot.heading
    return math.inf if robot.run(30, WALK).fell else abs(math.degrees(robot.heading - start))


def heading() -> None:
    cells = []
    for overrides in ((), NO_IMU):
        drifts = np.array(on_robots(drift, [overrides]))
        falls = np.isinf(drifts).sum()
        cells.append(f"median {np.median(drifts):.1f}°; {share(drifts <= 10)}; {falls} fall")
    row("Heading within 10° after 30 s", *cells, "median 5°; 90 %")


def turn_error(seed: int, overrides: Overrides, rate: float) -> float:
    """Return the share by which the mean rate over 9 s is off. Odd robots turn to the right."""
    robot = varied_robot(seed, *overrides)
    velocity = (0, 0, rate * (-1) ** seed)
    start = robot.run(1.8, velocity).heading
    robot.run(9, velocity)
    return math.inf if robot.fell else abs((robot.heading - start) / (9 * velocity[2]) - 1)


def turns() -> None:
    for name, legs, rate, within in [
        ("by sliding", (), 0.3, 0.15),
        ("with hip yaw", (WITH_HIP_YAW,), 1.0, 0.10),
    ]:
        errors = (on_robots(partial(turn_error, rate=rate), [legs + o]) for o in ((), NO_IMU))
        cells = (share(np.less_equal(each, within)) for each in errors)
        row(f"{rate:g} rad/s {name}, within {within:.0%}", *cells, "90 %")


def square_miss(seed: int, overrides: Overrides, by_goals: bool) -> float:
    """Return how far from its start the robot truly ends."""
    robot = varied_robot(seed, *overrides)
    start = robot.physics.position
    corner = FloorPose(0, 0, 0)
    side = 21 * 0.3  # s, in whole steps, since each step takes one command
    turn = 17 * 0.3
    for _ in range(4):
        if by_goals:
            corner = corner.moved(0.5, 0, math.pi / 2)
            robot.walk_to(corner)
        else:
            robot.run(side, (0.5 / side, 0)).run(turn, (0, 0, math.pi / 2 / turn))
    return math.inf if robot.run(2.5).fell else math.dist(robot.physics.position[:2], start[:2])


def squares() -> None:
    for name, legs, by_goals in [
        ("timed `cmd_vel`", (), False),
        ("`goal_pose`", (), True),
        ("`goal_pose`, with hip yaw", (WITH_HIP_YAW,), True),
    ]:
        cells = []
        for overrides in ((), NO_IMU):
            misses = np.array(
                on_robots(partial(square_miss, by_goals=by_goals), [legs + overrides], 20)
            )
            cells.append(f"{share(misses <= 0.1)}; median {1000 * np.median(misses):.0f} mm")
        row(f"A 0.5 m square by {name}, within 0.10 m", *cells, "90 %")


def stays_up(seed: int, overrides: Overrides, speed: float | None, is_busy: bool = False) -> bool:
    robot = varied_robot(seed, *overrides)
    if is_busy:
        on_a_busy_computer(robot, seed)
    if speed is None:
        wander(robot, 20, seed)
    else:
        robot.run(10, (speed, 0))
    return not robot.fell


def walks_and_stops(seed: int, overrides: Overrides, speed: float) -> bool:
    return not varied_robot(seed, *overrides).run(8, (speed, 0)).run(2, (0, 0)).fell


def builds() -> None:
    """Robots that tip more easily than the shipped one."""
    for name, build in BUILDS.items():
        for speed in (0.06, 0.15):
            trial = partial(walks_and_stops, speed=speed)
            cells = (share(on_robots(trial, [build + o], 10)) for o in ((), NO_IMU))
            row(f"{name}, 8 s at {speed:g} m/s: stays up", *cells, "no worse than without")


def extremes() -> None:
    """Runs in which the feedback could do harm."""
    for name, speed, is_busy in [
        ("10 s at 0.15 m/s", 0.15, False),
        ("20 s of random `cmd_vel`", None, False),
        ("10 s with 0.15 m/s asked, and half the bridge's cycles missed", 0.15, True),
    ]:
        trial = partial(stays_up, speed=speed, is_busy=is_busy)
        cells = (share(on_robots(trial, [o])) for o in ((), NO_IMU))
        row(f"{name}: stays up", *cells, "no worse than without")
    turned = [(f"biped_sim.imu.mounting=[0, 0, {yaw}]",) for yaw in (1.57, 3.14)]
    results = on_robots(partial(stays_up, speed=WALK[0]), turned, 20)
    row("IMU turned by 90° or 180°, 10 s: stays up", share(results), "", "all")


def main() -> None:
    table("Test", "With the IMU", "Without", "Target")
    for part in (pushes, slopes, heading, turns, squares, builds, extremes):
        if sys.argv[1:] in ([], [part.__name__]):
            part()


if __name__ == "__main__":
    main()
