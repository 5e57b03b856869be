"""Write a fit as a parameter file and as a plot, and tell those files from a user's own."""

import math
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml

from polestep.lab.identify.identify import Identified
from polestep.lab.identify.logs import Log
from polestep.lab.identify.motion import STEP
from polestep.numerics.arrays import Array
from polestep.rig.config.loader import Config
from polestep.rig.config.sections import SECTION
from polestep.rig.figures.colours import LINES
from polestep.settings.errors import UserError, one_line
from polestep.settings.fields import derived_keys, flatten
from polestep.settings.saving import saving
from polestep.settings.text_file import read_text

_MARK = "Fitted by polestep identify."
_CHECKSUM = "# It replaces this file only while the rest has the checksum "
_LOGS_DRAWN, _SECONDS_DRAWN = 3, 6.0
# The pictures of polestep 0.1 have no mark. This is their height, in a PNG, an SVG and a PDF.
_UNMARKED_HEIGHTS = ((715).to_bytes(4, "big") + b"\x08\x06", b'height="468pt"', b" 468 ]")
_LARGEST_FILE = 20_000_000  # bytes


def parameter_file(config: Config, result: Identified, comments: Sequence[str]) -> str:
    """Return the fitted model, with all else that the user's start had for our nodes."""
    derived = derived_keys(result.model)
    model = {name: value for name, value in flatten(result.model).items() if name not in derived}
    sections: dict[str, dict[str, object]] = {"/**": {"model": model}}
    for item in config.users_items():
        nodes = [node for node in config.rig.nodes if item.node in ("", node)]
        typed = (config.parameters(node).get(item.key) for node in nodes)
        if not item.key.startswith("model."):
            value = next((value for value in typed if value is not None), item.value)
            sections.setdefault(f"/**/{item.node}".rstrip("/"), {})[item.key] = value
    document = {address: {SECTION: values} for address, values in sections.items()}
    body = "".join(f"# {line}\n" for line in comments) + yaml.safe_dump(document, sort_keys=False)
    return f"# {_MARK}\n{_checksum_line(body.splitlines())}\n{body}"


def check_replaceable(parameters: Path, picture: Path) -> None:
    """Raise UserError if writing either would lose something that `identify` did not write."""
    lines = read_text(parameters, _LARGEST_FILE).splitlines() if _contents(parameters) else []
    has_checksum = len(lines) > 1 and lines[1].startswith(_CHECKSUM)
    if lines and lines[0] != f"# {_MARK}":
        raise UserError(f"{parameters}: that would replace your own file. Give another name.")
    if has_checksum and lines[1] != _checksum_line(lines[2:]):
        raise UserError(
            f"{parameters} was edited after it was fitted, and that would be lost. "
            "Give another name, or delete it."
        )
    drawing = _contents(picture)
    has_our_shape = b"Matplotlib" in drawing and any(h in drawing for h in _UNMARKED_HEIGHTS)
    if drawing and _MARK.encode() not in drawing and not (lines and has_our_shape):
        raise UserError(
            f"{picture}: that would replace your own picture. Give another name with --plot."
        )


def draw_fit(logs: Sequence[Log], result: Identified, path: Path) -> None:
    """Save a few seconds of the first logs, with the prediction through each window."""
    from matplotlib.figure import Figure

    from polestep.rig.figures.lettering import choose_fonts, literal

    model, count = result.model, min(len(logs), _LOGS_DRAWN)
    figure = Figure(figsize=(5 + 4 * count, 6.5), dpi=110, constrained_layout=True)
    grid = figure.subplots(len(model.joints), count, sharex="col", squeeze=False)
    for log, column in enumerate(grid.T):
        fitted, at_first = result.predictions[log], result.predictions_at_first[log]
        in_view = _liveliest_windows(fitted.time, fitted.measured)
        time, motion = _broken(fitted.time[in_view]), result.motions[log]
        is_shown = motion.time >= fitted.time[in_view].min(initial=np.inf)
        is_shown &= motion.time <= fitted.time[in_view].max(initial=0.0)
        follows_a_gap = np.diff(motion.time, prepend=0.0) > 2 * STEP
        measured = np.where(follows_a_gap, np.nan, motion.position)
        for j, (joint, axes) in enumerate(zip(model.joints, column, strict=True)):
            scale, unit = (1.0, "m") if joint in model.sliding_joints else (180 / math.pi, "°")
            first = scale * _broken(at_first.predicted[in_view, :, j])
            last = scale * _broken(fitted.predicted[in_view, :, j])
            axes.plot(
                motion.time[is_shown],
                scale * measured[j, is_shown],
                c="#dee2e6",
                lw=5,
                label="measured",
            )
            axes.set_ylim(axes.get_ylim())  # which a poor prediction may not widen
            axes.plot(time, first, c=LINES[4], lw=0.8, label="start")
            axes.plot(time, last, c=LINES[0], lw=1.3, label="fitted")
            axes.set_ylabel(f"{joint} ({unit})")
        column[0].set_title(literal(one_line(Path(logs[log].name).name)))
        column[-1].set_xlabel("time (s)")
    grid[0, 0].legend(fontsize=9, loc="best")  # by default, it warns on a busy computer
    choose_fonts(figure)
    with saving(path) as draft:
        figure.savefig(draft, metadata={"Title": _MARK})


def _checksum_line(lines: Sequence[str]) -> str:
    return f"{_CHECKSUM}{zlib.crc32(chr(10).join(lines).encode()):08x}."


def _contents(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(_LARGEST_FILE)


def _liveliest_windows(time: Array, positions: Array) -> slice:
    """Return the windows of the few seconds in which the last joint moves most."""
    if not len(time):
        return slice(0)
    ends = np.searchsorted(time[:, 0], time[:, 0] + _SECONDS_DRAWN)
    travel = np.append(0.0, np.cumsum(np.ptp(positions[..., -1], axis=1)))
    first = int(np.argmax(travel[ends] - travel[:-1]))
    return slice(first, ends[first])


def _broken(by_window: Array) -> Array:
    """Join windows into one line, with a break after each."""
    return np.column_stack([by_window, np.full(len(by_window), np.nan)]).ravel()
