"""The text of a calibration file, with the user's comments."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from polestep.kondo.rewriting import on_one_line, stored_bytes
from polestep.kondo.storage import FORMAT, read_stored
from polestep.settings.errors import UserError, suggest
from polestep.settings.yaml_file import Entry

ITEMS = ("id", "direction", "zero", "limits", "outward")  # what the file may have for a joint
ROBOT_NAME = r"[A-Za-z0-9_][A-Za-z0-9_-]{0,63}"
_HEADING = b"# Written by `polestep servo calibrate`. zero is in counts, and limits are in radians."


class Comments(NamedTuple):
    """The user's comments, in whatever encoding the file has."""

    at_the_top: Sequence[bytes] = ()
    by_joint: Mapping[str, Sequence[bytes]] = {}
    at_the_end: Sequence[bytes] = ()

    @property
    def are_utf8(self) -> bool:
        """Whether text in UTF-8 may stand beside them."""
        groups = (self.at_the_top, *self.by_joint.values(), self.at_the_end)
        data = b"\n".join(comment for group in groups for comment in group)
        return data.decode(errors="ignore").encode() == data


class CalibrationFile(NamedTuple):
    """What a file holds. `entries` are the joints' values, by keys such as `l_knee.zero`."""

    robot: str
    entries: dict[str, Entry]
    fingerprints: dict[str, str]
    comments: Comments


def read_calibration(path: Path) -> CalibrationFile:
    """Return what a file holds, or raise a UserError that names the line."""
    robot = ""
    entries: dict[str, Entry] = {}
    fingerprints: dict[str, str] = {}
    for key, entry in read_stored(path, "calibration").items():
        group, *inner = key.split(".")
        if key == "robot":
            robot = _read_robot(path, entry)
        elif group == "fingerprints" and len(inner) == 1:
            fingerprints[inner[0]] = str(entry.value)
        elif group == "joints" and len(inner) == 2 and inner[1] in ITEMS:
            entries[".".join(inner)] = entry
        elif entry.value or group not in ("joints", "fingerprints") or len(inner) > 1:
            name = inner[0] if group == "joints" and inner else key.split(".")[-2:][0]
            known = [*(f"joints.{name}.{item}" for item in ITEMS), "robot"]
            raise UserError(f"{path}:{entry.line}: unknown key {key}; {suggest(key, known)}")
    for key, entry in entries.items():
        name, item = key.split(".")
        partner = {"zero": "direction", "direction": "zero", "outward": "direction"}.get(item, item)
        if f"{name}.{partner}" not in entries:
            raise UserError(f"{path}:{entry.line}: {name}.{partner} is missing. Add it.")
    return CalibrationFile(robot, entries, fingerprints, _read_comments(path, entries))


def calibration_bytes(
    robot: str,
    joints: Mapping[str, Mapping[str, object]],
    fingerprints: Mapping[str, str],
    comments: Comments,
) -> bytes:
    """Return a whole file. Beside comments that are not UTF-8, names are written in ASCII."""
    only_ascii = not comments.are_utf8
    lines = [_HEADING, *comments.at_the_top, f"format: {FORMAT}".encode()]
    lines += [f"robot: {robot}".encode(), b"joints:"]
    for name, values in joints.items():
        lines += [b"  " + comment for comment in comments.by_joint.get(name, ())]
        lines.append(joint_line(name, values, only_ascii).encode())
    lines += comments.at_the_end
    if fingerprints:
        lines.append(f"fingerprints: {on_one_line(dict(fingerprints), only_ascii)}".encode())
    return b"\n".join(lines) + b"\n"


def joint_line(name: str, values: Mapping[str, object], only_ascii: bool = False) -> str:
    """Return a joint's line, as in `  l_knee: {id: 3, direction: 1, zero: 7020}`."""
    key = on_one_line([name], only_ascii).removeprefix("[").removesuffix("]")
    return f"  {key}: {on_one_line(dict(values))}"


def _read_robot(path: Path, entry: Entry) -> str:
    if isinstance(entry.value, str) and re.fullmatch(ROBOT_NAME, entry.value):
        return entry.value
    raise UserError(
        f"{path}:{entry.line}: robot must be one name, of up to 64 of A-Z, a-z, 0-9, _ and -."
    )


def _read_comments(path: Path, entries: Mapping[str, Entry]) -> Comments:
    """Give each comment to the joint on its line or the next one. No name has a `#` in it."""
    at_the_top: list[bytes] = []
    by_joint: dict[str, list[bytes]] = {}
    at_the_end: list[bytes] = []
    is_above_the_joints = True
    text = stored_bytes(path).rstrip(b"\x1a")  # with which some editors end a file
    for number, line in enumerate(text.splitlines(), 1):
        code, mark, remark = line.partition(b"#")
        comment = (mark + remark).rstrip()
        keys_below = [key for key, entry in entries.items() if entry.line >= number]
        if b"joints" in code:
            is_above_the_joints = False
        if comment in (b"", _HEADING):
            continue
        if is_above_the_joints:
            at_the_top.append(comment)
        elif keys_below:
            by_joint.setdefault(keys_below[0].partition(".")[0], []).append(comment)
        else:
            at_the_end.append(comment)
    return Comments(at_the_top, by_joint, at_the_end)
