"""The motion files that get a button, and what is wrong with those that cannot be played."""

import contextlib
import functools
from collections.abc import Mapping
from pathlib import Path

from polestep.kondo.joints import Joint
from polestep.kondo.motions.library import motions_for, path_to_save, saved_motions
from polestep.kondo.motions.motion import Motion
from polestep.kondo.motions.motion_file import read_motion
from polestep.kondo.storage import config_folder
from polestep.settings.errors import UserError


def motions_to_offer(joints: Mapping[str, Joint]) -> dict[str, Path]:
    """Return by name the files for these joints, and those of the user's that need mending."""
    saved = saved_motions()
    offered = {name: saved[name] for name in motions_for(joints)}
    for path in sorted((config_folder() / "motions").glob("[!.]*")):
        is_yaml = path.suffix in (".yaml", ".yml")
        if is_yaml and motion_fault(path, joints) and not _is_for_other_joints(path, joints):
            offered.setdefault(path.stem, path)
    return offered


def motion_fault(path: Path, joints: Mapping[str, Joint]) -> str:
    """Return why a file cannot be played as it is now, or nothing."""
    try:
        if path.suffix != ".yaml":
            return f"{path} is not found by its name. Rename it to {path.stem}.yaml."
        path_to_save(path.stem)  # which refuses a name that no motion can have
        _read(path).check_joints(joints)
    except UserError as error:
        return str(error)
    return ""


def _is_for_other_joints(path: Path, joints: Mapping[str, Joint]) -> bool:
    """A motion that has some of these joints is taken to have misspelt the others."""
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
    try:
        return read_motion(path)
    except UserError as error:
        return str(error)
