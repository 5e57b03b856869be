"""From a log's rows to a smooth motion at even times, with its velocities and accelerations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import splev, splrep
from scipy.ndimage import gaussian_filter1d

from polestep.lab.identify.logs import Log, liveliness
from polestep.numerics.arrays import Array, Mask

STEP = 0.004  # s between the points of a motion
SHORTEST = 0.5  # s, of a piece between two gaps
_LONGEST = 10.0  # s; a longer piece is cut, so that the liveliest parts of a log can be chosen
_GAP = 8  # usual periods with no position, from which the motion in between is unknown
_LEAST_GAP = 0.04  # s
_PUSH_LASTS = 0.3  # s
_MOST_SMOOTHING = 0.012  # s, of the velocity that says which way a joint slides
_SPEED_NOISE = 0.01  # of the mean speed; no more smoothing is done than gives this
_KNOT_SPACING = 1.7  # of the spline through the positions, in widths of the smoothing
_NEAR_THE_END = 0.05  # of a joint's travel
_JOLT_LASTS = 0.032  # s, once it is smoothed
_LEAST_JOLT = 0.05  # of a joint's top speed
_CREEP = 0.04  # of a joint's top speed; under that it may be stuck


@dataclass(frozen=True)
class LogPiece:
    """A part of a log with no gap and no known push."""

    log: int  # its place among the logs
    rows: slice


@dataclass(frozen=True, kw_only=True)
class SmoothMotion:
    """The pieces of one log, end to end. Arrays are (point) or (joint, point), in SI units."""

    time: Array
    position: Array
    velocity: Array
    acceleration: Array
    slow_velocity: Array  # smoothed further, to tell which way a joint slides
    velocity_noise: Array  # the standard deviation of that
    hits_a_stop: Mask
    effort: Array  # the mean around each point, with each logged value held until the next
    effort_period: float  # s between the logged efforts
    effort_noise: list[float]  # the standard deviation in each joint's

    @property
    def is_driven(self) -> Mask:
        """Which joints have any effort."""
        return np.asarray(self.effort.any(axis=1))

    @property
    def may_be_stuck(self) -> Mask:
        """Where a joint is too slow to be sure that it moves."""
        speed = np.abs(self.slow_velocity)
        top_speed = np.quantile(speed[:, ::5], 0.98, axis=1, keepdims=True)
        return np.asarray(speed <= np.maximum(_CREEP * top_speed, 2.5 * self.velocity_noise))

    @property
    def direction(self) -> Array:
        """The sign of each velocity, as a mean over the step around each point."""
        change = np.abs(np.gradient(self.slow_velocity, axis=1))
        return np.asarray(np.clip(self.slow_velocity / (change / 2 + 1e-12), -1, 1))

    def transformed(self, mixing: Array, zeros: Array) -> "SmoothMotion":
        """Return the motion of the positions mixing @ q + zeros."""
        return replace(
            self,
            position=mixing @ self.position + zeros[:, None],
            velocity=mixing @ self.velocity,
            acceleration=mixing @ self.acceleration,
            slow_velocity=mixing @ self.slow_velocity,
            velocity_noise=np.sqrt(mixing**2 @ self.velocity_noise**2),
        )

    def spans(self, points: int, hop: int) -> NDArray[np.intp]:
        """Return the points of spans that start `hop` apart within a piece, as (span, point)."""
        breaks = np.flatnonzero(np.abs(np.diff(self.time) - STEP) > STEP / 2) + 1
        edges = [0, *breaks, len(self.time)]
        firsts = [np.arange(a, b - points + 1, hop) for a, b in pairwise(edges)]
        return np.asarray(np.concatenate(firsts)[:, None] + np.arange(points))

    def acting_effort(self, delay: float, limits: Sequence[float] = (math.inf,)) -> Array:
        """Return the efforts, `delay` seconds later than they were logged and within the limits."""
        most = np.abs(limits)[:, None]
        points = np.arange(len(self.time))
        return np.array(
            [np.interp(points - delay / STEP, points, row) for row in self.effort.clip(-most, most)]
        )


def pieces_of(logs: Sequence[Log]) -> list[LogPiece]:
    """Return the usable pieces: each log's liveliest, and then the others, liveliest first."""
    firsts, others = [], []
    for index, log in enumerate(logs):
        ranked = [(liveliness(log.position[rows]), LogPiece(index, rows)) for rows in _cut(log)]
        ranked.sort(key=lambda pair: -pair[0])
        firsts += ranked[:1]
        others += ranked[1:]
    others.sort(key=lambda pair: -pair[0])
    return [piece for _, piece in firsts + others]


def first_seconds(
    pieces: Sequence[LogPiece], logs: Sequence[Log], seconds: float
) -> list[list[slice]]:
    """Take pieces until they last that long, and one of each log. Return each log's, in order."""
    chosen: list[list[slice]] = [[] for _ in logs]
    for piece in pieces:
        if seconds > 0 or not chosen[piece.log]:
            chosen[piece.log].append(piece.rows)
            seconds -= np.ptp(logs[piece.log].time[piece.rows])
    return [sorted(rows, key=lambda each: each.start) for rows in chosen]


def smooth(log: Log, pieces: Sequence[slice], scales: Array, turns: Sequence[bool]) -> SmoothMotion:
    """Return the motion in some pieces of a log.

    `scales` has the metres or radians in one unit of each position, and `turns` says which of them
    are angles, and so may be wrapped.
    """
    times, joints, efforts = [], [], []
    for rows in _joined(pieces):
        time = log.time[rows]
        grid = np.arange(time[0] + STEP, time[-1] - STEP, STEP)
        positions = log.position[rows].T * scales[:, None]
        times.append(grid)
        joints.append(
            [_follow(time, q, grid, turn) for q, turn in zip(positions, turns, strict=True)]
        )
        efforts.append([_mean_effort(log.time, effort, grid) for effort in log.effort.T])
    by_quantity = np.concatenate(joints, axis=2).swapaxes(0, 1)
    position, velocity, acceleration, slow_velocity, noise = by_quantity
    is_logged = np.isfinite(log.effort).all(axis=1)
    return SmoothMotion(
        time=np.concatenate(times),
        position=position,
        velocity=velocity,
        acceleration=acceleration,
        slow_velocity=slow_velocity,
        velocity_noise=noise,
        hits_a_stop=_hits(position, slow_velocity, noise),
        effort=np.concatenate(efforts, axis=1),
        effort_noise=[_noise(each) if len(each) > 6 else 0.0 for each in log.effort[is_logged].T],
        effort_period=float(np.median(np.diff(log.time[is_logged]))) if is_logged.sum() > 1 else 0,
    )


def _cut(log: Log) -> list[slice]:
    """Cut at each gap and known push, and then into even parts."""
    is_break = np.zeros(len(log.time) - 1, bool)  # between a row and the next
    for column in log.position.T:
        rows = np.flatnonzero(np.isfinite(column))
        steps = np.diff(log.time[rows])
        for gap in np.flatnonzero(steps > max(_GAP * np.median(steps), _LEAST_GAP)):
            is_break[rows[gap] : rows[gap + 1]] = True
        is_break[: rows[0]] = is_break[rows[-1] :] = True
    is_break[: np.isfinite(log.effort).argmax(axis=0).max()] = True  # before the first effort
    for push in log.pushes:
        first, last = np.searchsorted(log.time, [push, push + _PUSH_LASTS])
        is_break[max(first - 1, 0) : last] = True
    edges = [0, *(np.flatnonzero(is_break) + 1), len(log.time)]
    pieces = []
    for first, end in pairwise(edges):
        seconds = log.time[end - 1] - log.time[first]
        if seconds >= SHORTEST:
            cuts = np.linspace(first, end - 1, math.ceil(seconds / _LONGEST) + 1).astype(int)
            pieces += [slice(a, b + 1) for a, b in pairwise(cuts)]
    return [rows for rows in pieces if np.isfinite(log.position[rows]).sum(axis=0).min() >= 8]


def _joined(pieces: Sequence[slice]) -> list[slice]:
    """Join the neighbours that share a row, since only their length parted them."""
    joined = [pieces[0]]
    for rows in pieces[1:]:
        if rows.start < joined[-1].stop:
            joined[-1] = slice(joined[-1].start, rows.stop)
        else:
            joined.append(rows)
    return joined


def _follow(time: Array, position: Array, grid: Array, turns: bool) -> list[Array]:
    """Return one joint's position, velocity, acceleration, smoother velocity, and its noise."""
    is_logged = np.isfinite(position)
    time, position = time[is_logged], position[is_logged]
    if turns:
        position = np.unwrap(position)
    period = (time[-1] - time[0]) / (len(time) - 1)
    noise = _noise(position)

    # Smoothing over a width leaves noise × √(period / (4 √π width³)) in the velocity. It also
    # shifts each reversal, so the width is only as large as the noise calls for.
    noise_density = noise**2 * period / (4 * math.sqrt(math.pi))
    mean_speed = np.abs(np.diff(position[:: math.ceil(0.1 / period)])).sum() / (time[-1] - time[0])
    wanted = (noise_density / (_SPEED_NOISE * mean_speed + 1e-12) ** 2) ** (1 / 3)
    width = min(max(wanted, STEP / 4), _MOST_SMOOTHING)
    is_noisy = wanted > period / 2 and period < 0.03
    stride = max(round(_KNOT_SPACING * width / period), 2 if is_noisy else 1)  # rows a knot

    spline = splrep(time, position, t=time[1 + stride : -1 - stride : stride])
    before, now, after = (splev(grid + shift, spline) for shift in (-STEP, 0, STEP))
    velocity = (after - before) / (2 * STEP)
    acceleration = (after - 2 * now + before) / STEP**2
    slow_velocity = gaussian_filter1d(velocity, width / STEP, mode="nearest")
    velocity_noise = math.sqrt(noise_density / math.hypot(width, stride * period / 3) ** 3)
    return [now, velocity, acceleration, slow_velocity, np.full_like(grid, velocity_noise + 1e-9)]


def _hits(position: Array, velocity: Array, noise: Array) -> Mask:
    """Return where a joint is jolted at an end of its travel."""
    margin = _NEAR_THE_END * np.ptp(position, axis=1, keepdims=True)
    is_highest = position > position.max(axis=1, keepdims=True) - margin
    is_lowest = position < position.min(axis=1, keepdims=True) + margin
    points = round(_JOLT_LASTS / STEP)
    before, after = np.roll(velocity, points // 2, axis=1), np.roll(velocity, -points // 2, axis=1)
    change = np.abs(after - before)
    nearby = np.maximum(np.roll(change, 2 * points, axis=1), np.roll(change, -2 * points, axis=1))
    least = np.maximum(4 * noise, _LEAST_JOLT * np.abs(velocity).max(axis=1, keepdims=True))
    return np.asarray((is_highest | is_lowest) & (change > 2 * nearby + least))


def _noise(readings: Array) -> float:
    """Return the standard deviation of a sensor's noise, or of the steps in which it counts."""
    sixth = np.abs(np.diff(readings, 6)) / math.sqrt(924)  # little of a motion is left in this
    steps = np.abs(np.diff(readings))
    count = steps[steps > 0].min() if steps.any() and not steps.all() else 0.0
    return max(float(np.quantile(sixth, 0.25)) / 0.32, count / math.sqrt(12))  # as if Gaussian


def _mean_effort(time: Array, effort: Array, grid: Array) -> Array:
    """Return the mean over one step around each point. A value holds until the next."""
    is_logged = np.isfinite(effort)
    time, effort = time[is_logged], effort[is_logged]
    first, end = np.searchsorted(time, [grid[0] - STEP, grid[-1] + STEP], side="right")
    rows = slice(max(first - 1, 0), end)
    edges = np.append(time[rows], grid[-1] + STEP)
    impulse = np.append(0.0, np.cumsum(effort[rows] * np.diff(edges)))
    before, after = (np.interp(grid + shift, edges, impulse) for shift in (-STEP / 2, STEP / 2))
    return np.asarray((after - before) / STEP)
