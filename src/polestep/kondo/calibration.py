"""The calibration file: where each joint's zero is on its servo, and which way it turns."""

import re
import zlib
from collections.abc import Container
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from polestep.errors import UserError, closest, listing, suggest
from polestep.kondo.eeprom import Eeprom
from polestep.kondo.joints import Joints
from polestep.kondo.mounting import count_limits
from polestep.kondo.settings import BridgeSettings
from polestep.kondo.storage import config_folder, read_stored, write_stored
from polestep.saving import save
from polestep.settings import SettingError, build, flatten
from polestep.textfile import read_text
from polestep.yamlfile import MAX_BYTES, Entry

_COMMENT = "Written by `polestep servo calibrate`. zero is in counts, and limits are in radians."
_ITEMS = ("id", "direction", "zero", "limits")


@dataclass(frozen=True)
class Calibration:
    """The settings, with the file's values on top.

    The file may hold joints that the settings lack, as when one leg is on the bench. They are kept.
    """

    path: Path
    settings: BridgeSettings
    stored: dict[str, Any]  # all that the file has for its joints, by keys such as `l_knee.zero`
    fingerprints: dict[str, str] = field(default_factory=dict)  # of each joint's servo
    comments: dict[str, list[str]] = field(default_factory=dict)  # the user's, by joint

    @classmethod
    def load(cls, settings: BridgeSettings) -> "Calibration":
        """Read the file that the settings name, or raise UserError. There need not be one."""
        path = Path(settings.calibration or _usual_path(settings)).expanduser()
        if not _present(path):
            checked(settings.joints)
            return cls(path, settings, {})
        entries, fingerprints = _read(path)
        lines = {key: entry.line for key, entry in entries.items()}
        try:
            every = flatten(Joints({}).updated({key: e.value for key, e in entries.items()}))
            stored = {key: value for key, value in every.items() if key in entries}
            loaded = cls(path, settings, {}, fingerprints, _comments(path, lines))._with(stored)
        except SettingError as error:
            line = max((line for key, line in lines.items() if key in str(error)), default=1)
            raise UserError(f"{path}:{line}: {str(error).removeprefix('joints.')}") from None
        loaded._refuse_misspelt_joints(lines)
        return loaded

    @property
    def joints(self) -> Joints:
        """The robot's joints, as they are mounted."""
        return self.settings.joints

    @property
    def missing(self) -> list[str]:
        """The joints that have not been calibrated."""
        return [name for name in self.joints if f"{name}.zero" not in self.stored]

    @property
    def refusal(self) -> str:
        """Why real servos may not be driven, or nothing."""
        return self.refusal_for(self.joints)

    def refusal_for(self, joints: Container[str]) -> str:
        """Return why the angles of some joints cannot be trusted, or nothing."""
        missing = [name for name in self.missing if name in joints]
        if not missing or self.settings.allow_uncalibrated:
            return ""
        return (
            f"{self.path} has no calibration for {listing(missing)}. "
            "Run `polestep servo calibrate`, or set allow_uncalibrated."
        )

    @property
    def required_fingerprints(self) -> dict[str, str]:
        """Those that the calibrated joints' servos must have, to be driven."""
        if self.settings.allow_uncalibrated:
            return {}
        return {name: mark for name, mark in self.fingerprints.items() if name not in self.missing}

    def is_for_another_servo(self, name: str, image: Eeprom | None) -> bool:
        """Say whether a joint was calibrated with a servo other than the one with this EEPROM."""
        known = self.fingerprints.get(name)
        return bool(known and image and name not in self.missing and known != image.fingerprint)

    def with_joint(
        self, name: str, zero: int, direction: int, image: Eeprom | None = None
    ) -> "Calibration":
        """Return a copy with one joint's result. `image` is its servo's EEPROM."""
        servo = self.joints[name].id
        values = {f"{name}.id": servo, f"{name}.direction": direction, f"{name}.zero": zero}
        fingerprints = self.fingerprints | ({name: image.fingerprint} if image else {})
        return replace(self._with(values), fingerprints=fingerprints)

    def save(self, keep_previous: bool = True) -> None:
        """Write the file in one step, after copying the one that is there to `NAME.previous`."""
        if keep_previous and self.path.exists():
            save(Path(f"{self.path}.previous"), self.path.read_bytes())
        lines = ["joints:"]
        for name in dict.fromkeys([*self.joints, *(key.partition(".")[0] for key in self.stored)]):
            keys = {item: f"{name}.{item}" for item in _ITEMS}
            if values := {i: self.stored[key] for i, key in keys.items() if key in self.stored}:
                lines += [f"  {comment}" for comment in self.comments.get(name, [])]
                lines.append(f"  {name}: {_on_one_line(values)}")
        lines += self.comments.get("", [])
        if self.fingerprints:
            lines.append(f"fingerprints: {_on_one_line(self.fingerprints)}")
        write_stored(self.path, _COMMENT, "\n".join([*lines, ""]))

    def _with(self, values: dict[str, Any]) -> "Calibration":
        ours = {f"joints.{k}": v for k, v in values.items() if k.partition(".")[0] in self.joints}
        settings = build(type(self.settings), ours, self.settings)
        checked(settings.joints)
        return replace(self, settings=settings, stored=self.stored | values)

    def _refuse_misspelt_joints(self, lines: dict[str, int]) -> None:
        """A joint that this robot lacks is a slip, unless it is known or clearly another one."""
        known = {*self.joints, *self.fingerprints, *type(self.settings).joints}
        for key, line in lines.items():
            name = key.partition(".")[0]
            if name not in known and (closest(name, self.missing) or f"{name}.zero" not in lines):
                advice = suggest(f"joints.{key}", (f"joints.{k}" for k in flatten(self.joints)))
                raise UserError(f"{self.path}:{line}: unknown key joints.{key}; {advice}")


def checked(joints: Joints) -> Joints:
    """Return the joints, or raise UserError if a servo can reach no angle within its limits."""
    for name, joint in joints.items():
        low, high = count_limits(joint)
        if low > high:
            raise UserError(
                f"With its zero at {joint.zero}, the limits of {name} lie outside its servo's "
                "range. Refit the horn and calibrate it again, or correct the limits."
            )
    return joints


def _usual_path(settings: BridgeSettings) -> Path:
    """Each set of joints has a file of its own, so that a second robot leaves the first's alone."""
    names = sorted(settings.joint_names)
    if names == sorted(type(settings).joint_names):
        return config_folder() / "calibration.yaml"
    checksum = zlib.crc32(" ".join(names).encode())
    return config_folder() / "calibrations" / f"{names[0]}-{len(names)}-{checksum:08x}.yaml"


def _read(path: Path) -> tuple[dict[str, Entry], dict[str, str]]:
    """Return the joints' entries by keys such as `l_knee.zero`, and the fingerprints."""
    entries, fingerprints = {}, {}
    for key, entry in read_stored(path, "calibration").items():
        group, *inner = key.split(".")
        if group == "fingerprints" and len(inner) == 1:
            fingerprints[inner[0]] = str(entry.value)
        elif group == "joints" and len(inner) == 2 and inner[1] in _ITEMS:
            entries[".".join(inner)] = entry
        elif entry.value or group not in ("joints", "fingerprints") or len(inner) > 1:
            name = inner[0] if group == "joints" and inner else key.split(".")[-2:][0]
            known = [f"joints.{name}.{item}" for item in _ITEMS]
            raise UserError(f"{path}:{entry.line}: unknown key {key}; {suggest(key, known)}")
    for key, entry in entries.items():
        name, item = key.split(".")
        partner = {"zero": "direction", "direction": "zero"}.get(item, item)
        if f"{name}.{partner}" not in entries:
            raise UserError(f"{path}:{entry.line}: {name}.{partner} is missing. Add it.")
    return entries, fingerprints


def _on_one_line(values: dict[str, Any]) -> str:
    return yaml.safe_dump(values, sort_keys=False, default_flow_style=True, width=10_000).strip()


def _comments(path: Path, key_lines: dict[str, int]) -> dict[str, list[str]]:
    """Return each comment under the joint on its line or the next one, or else under no name."""
    found: dict[str, list[str]] = {}
    for number, line in enumerate(read_text(path, MAX_BYTES).splitlines(), 1):
        if (comment := re.search("#.*", line)) and _COMMENT not in line:
            below = [key for key, at in key_lines.items() if at >= number]
            joint = below[0].partition(".")[0] if below else ""
            found.setdefault(joint, []).append(comment[0].rstrip())
    return found


def _present(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:  # reading it will say why
        return True
