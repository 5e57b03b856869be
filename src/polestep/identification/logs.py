"""A log of a machine's motion, from a CSV file or a bag."""

import csv
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from polestep.errors import UserError, closest, one_line
from polestep.numerics.arrays import Array
from polestep.optional import require
from polestep.rig import Rig

MAX_BYTES = 300_000_000  # of a CSV file
_DELIMITERS = ",;\t"
_HEADER_WITHIN = 30  # lines, since a title may come first
_MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-")
_SLOWEST_RATE, _FASTEST_TURN = 5.0, 150.0  # Hz and rad/s; beyond these the units must be others


class Log(NamedTuple):
    """A row for each sample. Angles are unwrapped, and a joint with no motor has the effort 0."""

    name: str
    time: Array
    position: Array
    effort: Array
    pushes: Array  # the times at which something else pushed the machine, where they are known


def needed_columns(rig: Rig, passive: Sequence[str] = ()) -> list[str]:
    """Return the columns that a CSV must have. Velocities are found from the positions."""
    efforts = [f"{motor}_effort" for motor in rig.motors if motor not in passive]
    return ["time", *(f"{joint}_position" for joint in rig.joints), *efforts]


def read_csv(path: Path, rig: Rig, passive: Sequence[str], renamed: Mapping[str, str]) -> Log:
    """Read a table, or raise UserError. `renamed` has the file's name for some of our columns."""
    if path.stat().st_size > MAX_BYTES:
        raise UserError(
            f"{path}: over the limit of {MAX_BYTES / 1e6:g} MB. Cut it to a few minutes."
        )
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    if "\0" in "".join(lines[:2]):
        raise UserError(f"{path}: this is not UTF-8 text. Save it as CSV in UTF-8.")
    needed = needed_columns(rig, passive)
    start, delimiter, places = _header(
        path, lines, {ours: renamed.get(ours, ours) for ours in needed}
    )
    rows, reader = [], csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
    try:
        width = len(next(csv.reader([lines[start]], delimiter=delimiter)))
        for cells in reader:
            if any(cell.strip() for cell in cells[width:]):
                raise ValueError(
                    "has more cells than the header; is a comma both decimal and separator?"
                )
            if len(cells) > max(places) and not cells[0].startswith("#"):
                rows.append([_number(cells[place]) for place in places])
    except (ValueError, csv.Error) as problem:
        raise UserError(f"{path}:{start + 1 + reader.line_num}: this row {problem}") from None
    columns = dict(zip(needed, np.reshape(rows, (-1, len(needed))).T, strict=True))
    position = [columns[f"{joint}_position"] for joint in rig.joints]
    effort = [columns.get(f"{joint}_effort", 0 * columns["time"]) for joint in rig.joints]
    table = columns["time"], np.transpose(position), np.transpose(effort)
    return _checked(Log(str(path), *table, np.empty(0)), rig)


def read_bag(
    path: Path, rig: Rig, namespace: str | None, topic: str | None, renamed: Mapping[str, str]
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
    return _checked(
        Log(str(path), run.time, run.position, effort, run.rows("disturbance")[:, 0]), rig
    )


def _header(path: Path, lines: list[str], wanted: dict[str, str]) -> tuple[int, str, list[int]]:
    """Return the header's line, the delimiter, and the place of each wanted column."""
    names = [_plain(name) for name in wanted.values()]
    tries = [
        (index, delimiter, next(csv.reader([line[:10_000]], delimiter=delimiter), []))
        for index, line in enumerate(lines[:_HEADER_WITHIN])
        for delimiter in _DELIMITERS
    ]
    if not tries:
        raise UserError(f"{path} is empty.")
    index, delimiter, cells = max(
        tries, key=lambda each: (len({*map(_plain, each[2])} & {*names}), len(each[2]))
    )
    found = [_plain(cell) for cell in cells]
    for (ours, theirs), name in zip(wanted.items(), names, strict=True):
        if found.count(name) > 1:
            raise UserError(f"{path}:{index + 1}: two columns are called {theirs}. Rename one.")
        if name not in found:
            header = one_line(", ".join(cells))[:300]
            raise UserError(
                f"{path}: there is no column {theirs} among: {header}. Name yours, as in "
                f"--column {ours}={closest(name, found) or 'NAME'}"
            )
    return index, delimiter, [found.index(name) for name in names]


def _plain(name: str) -> str:
    return "_".join(name.strip(" #'\"").lower().split())


def _number(cell: str) -> float:
    """Take a decimal point or a decimal comma."""
    text = cell.strip().replace("−", "-")
    if text.lower() in _MISSING:
        return np.nan
    if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", text, re.IGNORECASE | re.ASCII):
        raise ValueError(f"has {text[:30]!r}. Write plain numbers, with no units or grouping")
    return float(text.replace(",", "."))


def _checked(log: Log, rig: Rig) -> Log:
    """Drop the rows with a gap or a repeated time, unwrap the angles, and check the units."""
    whole = np.isfinite(np.column_stack([log.time, log.position, log.effort])).all(axis=1)
    rows = np.flatnonzero(whole)
    rows = rows[np.diff(log.time[rows], prepend=-np.inf) != 0]
    if len(rows) < 2:
        raise UserError(f"{log.name} has no rows with a time, every position and every effort.")
    time, position = log.time[rows], log.position[rows]
    turning = np.isin(rig.joints, rig.turning_joints)
    position = np.where(turning, np.unwrap(position, axis=0), position)
    period = float(np.median(np.diff(time)))
    if not 0 < period < 1 / _SLOWEST_RATE:
        raise UserError(
            f"{log.name}: its time goes on by {period:g} a row. It must rise, be in seconds, "
            f"and have at least {_SLOWEST_RATE:g} rows a second."
        )
    if np.quantile(np.abs(np.diff(position, axis=0)), 0.99) > min(_FASTEST_TURN * period, 2.5):
        raise UserError(f"{log.name}: its joints move too fast. Give radians and metres.")
    return log._replace(time=time, position=position, effort=log.effort[rows])
