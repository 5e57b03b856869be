"""A log of a machine's motion, from a CSV file, a MAT file or a bag."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from polestep.lab.identify import mat_file
from polestep.lab.identify.columns import Column
from polestep.lab.identify.csv_file import BLOCK_ROWS, CsvFile
from polestep.numerics.arrays import Array
from polestep.rig.definition import Rig
from polestep.settings.errors import UserError
from polestep.settings.optional import require
from polestep.settings.text_file import open_text

MAX_BYTES = 300_000_000  # of a CSV or MAT file
MOST_BLOCKS = 20  # of a longer file, the liveliest are kept
_LONGEST_PERIOD = 0.2  # s
_TIME_UNITS = {"seconds": 1.0, "milliseconds": 1e-3, "microseconds": 1e-6, "nanoseconds": 1e-9}
_RESTART = 0.5  # s; a clock that steps back by more has been restarted
_LARGEST = 1e9  # a larger position or effort is a logger's mark for "no value"


@dataclass(frozen=True, kw_only=True)
class Log:
    """A row for each sample, with NaN where a value was not logged. Angles may be wrapped."""

    name: str
    time: Array  # s, rising from 0
    position: Array  # (row, joint)
    effort: Array  # (row, joint), in N or N·m; 0 in a joint with no motor
    has_unit: tuple[bool, ...]  # which positions are known to be in metres or radians
    pushes: Array = field(default_factory=lambda: np.empty(0))  # times of known disturbances
    notes: tuple[str, ...] = ()  # what the user should know of how it was read


def needed_columns(rig: Rig, passive: Sequence[str] = ()) -> dict[str, str]:
    """Return the columns that a file must have, with their units. Velocities are not needed."""
    columns = {"time": "s"}
    for joint in rig.joints:
        columns[f"{joint}_position"] = "m" if joint in rig.sliding_joints else "rad"
    for motor in rig.motors:
        if motor not in passive:
            columns[f"{motor}_effort"] = "N" if motor in rig.sliding_joints else "N·m"
    return columns


def read_table(
    path: Path,
    rig: Rig,
    passive: Sequence[str],
    renamed: Mapping[str, str],
    scaled: Mapping[str, float],
) -> Log:
    """Read a CSV or a MAT file, or raise UserError.

    For some of our columns, `renamed` has the file's name, and `scaled` the factor that gives SI.
    """
    if path.stat().st_size > MAX_BYTES:
        raise UserError(
            f"{path}: over the limit of {MAX_BYTES / 1e6:g} MB. Cut it to a few minutes."
        )
    needed = needed_columns(rig, passive)
    columns = [
        Column(ours, renamed.get(ours, ours), unit, scaled.get(ours))
        for ours, unit in needed.items()
    ]
    positions = slice(1, 1 + len(rig.joints))
    if path.suffix.lower() == ".mat":
        table, scales = mat_file.read_columns(path, columns)
        blocks = np.split(table, range(BLOCK_ROWS, len(table), BLOCK_ROWS))
        table, notes = _liveliest(blocks, positions)
    else:
        with open_text(path, expected="".join(renamed.values())) as file:
            csv_file = CsvFile(str(path), file, columns)
            table, notes = _liveliest(csv_file.blocks(), positions)
        scales = csv_file.scales
        if csv_file.lines_of_text:
            notes.append(f"Lines of text among the rows, left out: {csv_file.lines_of_text}.")

    table *= [scale or 1.0 for scale in scales]
    effort = np.zeros((len(table), len(rig.joints)))
    for place, ours in enumerate(needed):
        if not np.isfinite(table[:, place]).any():
            raise UserError(f"{path} has no rows with a number for {ours}.")
        if ours.endswith("_effort"):
            effort[:, rig.joints.index(ours.removesuffix("_effort"))] = table[:, place]
    log = Log(
        name=str(path),
        time=table[:, 0],
        position=table[:, positions],
        effort=effort,
        has_unit=tuple(scale is not None for scale in scales[positions]),
        notes=tuple(notes),
    )
    return _tidied(log, is_in_seconds=scales[0] is not None)


def read_bag(
    path: Path,
    rig: Rig,
    namespace: str | None,
    topic: str | None,
    renamed: Mapping[str, str],
    scaled: Mapping[str, float],
) -> Log:
    """Read a bag's states and pushes, and nothing of its `rig_config`. Raises UserError."""
    require("Reading a bag", "rosbags")
    from polestep.bags.gather import read_recording
    from polestep.bags.reader import Bag

    with Bag(path, namespace, topic, renamed) as bag:
        if bag.rig.name != rig.name:
            raise UserError(f"{path} is a bag of the {bag.rig.name}, and not of the {rig.name}.")
        run = read_recording(bag)
    effort = np.where(np.isin(rig.joints, rig.motors), run.effort, 0.0)
    if np.isnan(effort).all(axis=0).any():
        raise UserError(
            f"{path}: its joint_states have no efforts. Publish them, and record again."
        )
    log = Log(
        name=str(path),
        time=run.time,
        position=run.position * [scaled.get(f"{joint}_position", 1.0) for joint in rig.joints],
        effort=effort * [scaled.get(f"{joint}_effort", 1.0) for joint in rig.joints],
        has_unit=tuple(f"{joint}_position" in scaled for joint in rig.joints),
        pushes=run.rows("disturbance")[:, 0],
    )
    return _tidied(log, is_in_seconds=True)


def liveliness(position: Array) -> float:
    """Return how much the joints move in some rows, as a rank that their units do not change."""
    rank = 0.0
    for column in position.T:
        logged = column[np.abs(column) < _LARGEST]
        if len(logged) < 2:
            return -np.inf
        steps = np.abs(np.diff(logged[:: max(len(logged) // 200, 1)]))
        steps = np.minimum(steps, np.ptp(logged) - steps)  # an angle at rest may flicker by a turn
        rank += np.log(steps.sum() + 1e-12)
    return rank


def _liveliest(blocks: Iterable[Array], positions: slice) -> tuple[Array, list[str]]:
    """Join the blocks that move most, with only those in memory. Also return notes for the user."""
    kept: list[tuple[float, int, Array]] = []
    rows = 0
    for index, block in enumerate(blocks):
        rows += len(block)
        heapq.heappush(kept, (liveliness(block[:, positions]), index, block))
        if len(kept) > MOST_BLOCKS:
            heapq.heappop(kept)
    table = np.vstack([block for _, _, block in sorted(kept, key=lambda each: each[1])])
    if len(table) == rows:
        return table, []
    return table, [f"Of its {rows:,} rows, the {len(table):,} with the most motion are kept."]


def _tidied(log: Log, is_in_seconds: bool) -> Log:
    """Give each row a time of its own, in seconds and in order, and note what that took."""
    notes = list(log.notes)
    has_time = np.isfinite(log.time)
    if not has_time.all():
        notes.append(f"Rows with no time, left out: {np.sum(~has_time)}.")
    start = log.time[has_time][0]
    time = log.time[has_time] - start
    values = np.hstack([log.position, log.effort])[has_time]
    values[~(np.abs(values) < _LARGEST)] = np.nan

    period = _usual_period(time)
    units = {"seconds": 1.0} if is_in_seconds else _TIME_UNITS
    unit = next((name for name in units if 0 < period * units[name] <= _LONGEST_PERIOD), None)
    if unit is None:
        raise UserError(
            f"{log.name}: its time goes on by {period:g} a row. It must rise, "
            f"and have at least {1 / _LONGEST_PERIOD:g} rows a second."
        )
    if unit != "seconds":
        notes.append(f"Its time goes on by {period:.4g} a row, and is read as {unit}.")
    time, period = time * units[unit], period * units[unit]

    steps = np.diff(time, prepend=0.0)
    time += np.cumsum(np.where(steps < -_RESTART, 10 - steps, 0.0))  # which leaves a gap of 10 s
    order = np.argsort(time, kind="stable")
    time, values = _merged(time[order], values[order])
    if repeats := np.sum(np.diff(time) == 0):
        notes.append(f"Rows that repeat a time, spread evenly up to the next: {repeats}.")
        time = _spread(time, period)
    position, effort = np.hsplit(values, 2)
    if np.isnan(position).all(axis=0).any() or np.isnan(effort).all(axis=0).any():
        raise UserError(f"{log.name} has no rows with a time for some position or effort.")
    if missing := np.isnan(effort).any(axis=1).sum():
        notes.append(f"Rows with no effort, in which the last one is held: {missing}.")
    pushes = log.pushes - start
    return replace(
        log, time=time, position=position, effort=effort, pushes=pushes, notes=tuple(notes)
    )


def _usual_period(time: Array) -> float:
    """Return the time from row to row, also where a coarse clock gives several rows one time."""
    firsts = np.flatnonzero(np.diff(time, prepend=np.nan) != 0)
    return float(np.median(np.diff(time[firsts]) / np.diff(firsts))) if len(firsts) > 1 else 0.0


def _merged(time: Array, values: Array) -> tuple[Array, Array]:
    """Make one row of those that share a time, if they agree or fill each other's empty cells."""
    is_first = np.diff(time, prepend=np.nan) != 0
    firsts, group = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    highest, lowest = np.fmax.reduceat(values, firsts), np.fmin.reduceat(values, firsts)
    agrees = ~np.asarray((highest > lowest).any(axis=1))
    values[firsts[agrees]] = highest[agrees]
    is_kept = is_first | ~agrees[group]
    return time[is_kept], values[is_kept]


def _spread(time: Array, period: float) -> Array:
    """Spread the rows that share a time evenly up to the next time, but not into a gap."""
    times, firsts, counts = np.unique(time, return_index=True, return_counts=True)
    periods = np.diff(times, append=np.inf) / counts
    periods = np.where(periods > 2 * period, period, periods)
    place_in_group = np.arange(len(time)) - np.repeat(firsts, counts)
    return np.asarray(time + place_in_group * np.repeat(periods, counts))
