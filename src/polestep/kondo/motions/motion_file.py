"""A motion as a YAML file, in degrees and seconds."""

import itertools
import math
import re
from pathlib import Path

import numpy as np

from polestep.kondo.motions.motion import Motion
from polestep.kondo.rewriting import on_one_line, save_previous, stored_bytes
from polestep.kondo.storage import FORMAT, read_stored
from polestep.settings.errors import UserError, suggest
from polestep.settings.fields import SettingError, read_names, read_number
from polestep.settings.saving import save, saving
from polestep.settings.yaml_file import Entry, ListIndex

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
        elif key not in ("joints", "robot"):
            advice = suggest(group, ("robot", "joints", "keyframes"))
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
    robot = entries.get("robot", Entry((), "", 0))
    return Motion(
        path.stem,
        joints,
        np.array(times),
        np.radians(degrees),
        source=str(path),
        joints_line=entries["joints"].line,
        lines=lines,
        robots=_read_robots(robot),
        robots_line=robot.line,
    )


def motion_text(motion: Motion) -> str:
    """Return the whole text of a motion's file."""
    lines = [f"# {_COMMENT}", f"format: {FORMAT}"]
    if motion.robots:
        lines.append(f"robot: {', '.join(motion.robots)}")
    lines += [f"joints: {on_one_line(list(motion.joints))}", "keyframes:"]
    for time, angles in zip(motion.times, motion.angles, strict=True):
        degrees = ", ".join(f"{round(math.degrees(angle), 1) + 0.0:6.1f}" for angle in angles)
        lines.append(f"  - {{time: {time:5.2f}, degrees: [{degrees}]}}")
    return "\n".join(lines) + "\n"


def write_motion(path: Path, motion: Motion) -> None:
    """Write the file in one step, after copying the one that is there to `NAME.previous`."""
    save_previous(path)
    save(path, motion_text(motion))


def add_robot(path: Path, robot: str) -> None:
    """Let one more robot play the motion in a file, and leave all else in it as it is."""
    motion = read_motion(path)
    data = stored_bytes(path)
    if motion.robots:
        first = motion.robots[0].encode()
        lines = data.splitlines(keepends=True)
        above, rest = lines[: motion.robots_line - 1], lines[motion.robots_line - 1 :]
        data = b"".join(above) + b"".join(rest).replace(first, first + f", {robot}".encode(), 1)
    else:
        line_break = "\r\n" if b"\r\n" in data else "\n"
        new_line = f"robot: {robot}{line_break}".encode()
        data = re.sub(rb"(?m)^(?=keyframes\b)", new_line, data, count=1)
    with saving(path) as draft:
        draft.write_bytes(data)
        if not _names_robot(draft, robot):
            raise UserError(
                f"{path} has an unusual layout, and was left as it is. Add {robot} to its key "
                "`robot` by hand."
            )


def most_keyframes(joints: int) -> int:
    """Return how many keyframes of this many joints a file has room for."""
    return 90_000 // (32 + 8 * joints)


def _names_robot(path: Path, robot: str) -> bool:
    try:
        return robot in read_motion(path).robots
    except UserError:
        return False


def _read_robots(entry: Entry) -> tuple[str, ...]:
    """Take a list, or names with commas between them."""
    text = entry.value if isinstance(entry.value, str) else ",".join(entry.value)
    return tuple(name.strip() for name in text.split(",") if name.strip())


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
