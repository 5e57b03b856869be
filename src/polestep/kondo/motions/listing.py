"""The motion files that get a button on the page, and why some of them cannot be played."""

import contextlib
import functools
from collections.abc import Mapping
from pathlib import Path

from polestep.kondo.joints import Joint
from polestep.kondo.motions.library import check_name, motions_for, saved_motions, users_folder
from polestep.kondo.motions.motion import Motion
from polestep.kondo.motions.motion_file import read_motion
from polestep.settings.errors import UserError


def motions_to_offer(joints: Mapping[str, Joint]) -> dict[str, Path]:
    """Return the files for these joints by name, and also the user's files that have a fault."""
    saved = saved_motions()
    offered = {name: saved[name] for name in motions_for(joints)}
    for path in sorted(users_folder().glob("[!.]*")):
        is_yaml = path.suffix in (".yaml", ".yml")
        if is_yaml and motion_fault(path, joints) and not _is_for_other_joints(path, joints):
            offered.setdefault(path.stem, path)
    return offered


def motion_fault(path: Path, joints: Mapping[str, Joint]) -> str:
    """Return why a file cannot be played as it is now. The text is empty if it can be."""
    try:
        if path.suffix != ".yaml":
            return f"{path} is not found by its name. Rename it to {path.stem}.yaml."
        check_name(path.stem)
        _read(path).check_joints(joints)
    except UserError as error:
        return str(error)
    return ""


def _is_for_other_joints(path: Path, joints: Mapping[str, Joint]) -> bool:
    """Return whether it has none of these joints. If it has some, the rest may be misspelt."""
    with contextlib.suppress(UserError):
        return set(joints).isdisjoint(_read(path).joints)
    return False


def _read(path: Path) -> Motion:
    """Return the motion, or raise UserError. A file is read again only when it has changed."""
    try:
        changed = path.stat().st_mtime_ns
    except OSError:
        changed = None
    result = _read_version(path, changed)
    if isinstance(result, str):
        raise UserError(result)
    return result


@functools.lru_cache(maxsize=1000)
def _read_version(path: Path, _changed: int | None) -> Motion | str:
    """Return the motion, or the error's text, since the cache does not keep exceptions."""
    try:
        return read_motion(path)
    except UserError as error:
        return str(error)
