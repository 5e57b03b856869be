"""A motion as a YAML file, in degrees and seconds."""

import itertools
import math
from pathlib import Path

import numpy as np

from polestep.errors import UserError, suggest
from polestep.kondo.storage import read_stored, write_stored
from polestep.player.motion import Motion
from polestep.saving import save
from polestep.settings import SettingError, read_names, read_number
from polestep.yamlfile import Entry, ListIndex

LONGEST = 600.0  # s
_COMMENT = "A motion. Each keyframe has its time in seconds, and an angle for each of the joints."
_KEYFRAME = "- {time: 0.5, degrees: [10, -20]}"


def read_motion(path: Path) -> Motion:
    """Return the motion in a file, or raise a UserError that names the line."""
    entries = read_stored(path, "motion", nested_lists=True)
    keyframes: dict[str, dict[str, Entry]] = {}
    for key, entry in entries.items():
        group, *inner = entry.keys or [""]
        if group == "keyframes" and len(inner) == 2 and isinstance(inner[0], ListIndex):
            if inner[1] not in ("time", "degrees"):
                advice = suggest(inner[1], ("time", "degrees"))
                raise UserError(f"{path}:{entry.line}: unknown key {inner[1][:70]}; {advice}")
            keyframes.setdefault(inner[0], {})[inner[1]] = entry
        elif group == "keyframes":
            raise UserError(f"{path}:{entry.line}: write each keyframe on a line, as {_KEYFRAME}")
        elif key != "joints":
            advice = suggest(group, ("joints", "keyframes"))
            advice = "write them as in joints: [pan, tilt]" if group == "joints" else advice
            raise UserError(f"{path}:{entry.line}: unknown key {key[:70]}; {advice}")
    if "joints" not in entries or not keyframes:
        raise UserError(f"{path}:1: it needs both `joints` and `keyframes`. Add what is missing.")
    joints = _read_joints(path, entries["joints"])
    rows = [_read_keyframe(path, keyframe, len(joints)) for keyframe in keyframes.values()]
    for (_, before, _), (line, time, _) in itertools.pairwise(rows):
        if time < before + 0.001:
            raise UserError(f"{path}:{line}: time is {time:g}, but must come after {before:g}.")
    lines, times, degrees = zip(*rows, strict=True)
    angles = np.radians(degrees)
    return Motion(
        path.stem, joints, np.array(times), angles, str(path), entries["joints"].line, lines
    )


def write_motion(path: Path, motion: Motion) -> None:
    """Write the file in one step, after copying the one that is there to `NAME.previous`."""
    lines = [f"joints: [{', '.join(motion.joints)}]", "keyframes:"]
    for time, angles in zip(motion.times, motion.angles, strict=True):
        degrees = ", ".join(f"{round(math.degrees(angle), 1) + 0.0:6.1f}" for angle in angles)
        lines.append(f"  - {{time: {time:5.2f}, degrees: [{degrees}]}}")
    if path.exists():
        save(Path(f"{path}.previous"), path.read_bytes())
    write_stored(path, _COMMENT, "\n".join([*lines, ""]))


def most_keyframes(joints: int) -> int:
    """Return how many keyframes of this many joints a file has room for."""
    return 90_000 // (32 + 8 * joints)


def _read_joints(path: Path, entry: Entry) -> tuple[str, ...]:
    try:
        if joints := read_names("joints", entry.value):
            return joints
    except SettingError as error:
        raise UserError(f"{path}:{entry.line}: {error}") from None
    raise UserError(f"{path}:{entry.line}: joints is empty. List those that the motion moves.")


def _read_keyframe(
    path: Path, keyframe: dict[str, Entry], joints: int
) -> tuple[int, float, list[float]]:
    """Return its line, its time and its angles in degrees."""
    line = max(entry.line for entry in keyframe.values())
    if len(keyframe) < 2:
        raise UserError(f"{path}:{line}: a keyframe needs both its keys, as in {_KEYFRAME}")
    given = keyframe["degrees"].value
    angles = [given] if isinstance(given, str) else given
    if len(angles) != joints:
        raise UserError(
            f"{path}:{line}: there are {len(angles)} angles for {joints} joints. Give one for "
            "each, with commas between them and a point for decimals."
        )
    try:
        time = read_number("time", keyframe["time"].value, "s", low=0, high=LONGEST)
        return (
            line,
            time,
            [read_number("an angle", a, "degrees", low=-270, high=270) for a in angles],
        )
    except SettingError as error:
        raise UserError(f"{path}:{line}: {error}") from None
