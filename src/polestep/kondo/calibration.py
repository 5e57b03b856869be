"""The calibration file: where each joint's zero is on its servo, and which way it turns."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import yaml

from polestep.errors import UserError, suggest
from polestep.kondo.joints import Joints
from polestep.kondo.mounting import count_limits
from polestep.kondo.settings import BridgeSettings
from polestep.kondo.storage import config_folder, read_stored, write_atomically, write_stored
from polestep.settings import SettingError, flatten
from polestep.yamlfile import read_text

_COMMENT = "Written by `polestep servo calibrate`. zero is in counts, and limits are in radians."


@dataclass(frozen=True)
class Calibration:
    """The joints of the settings, with the file's values on top."""

    path: Path
    joints: Joints
    stored: frozenset[str]  # the keys that the file holds, such as `l_knee.zero`
    comments: dict[str, list[str]] = field(default_factory=dict)  # the user's, by joint

    @classmethod
    def load(cls, settings: BridgeSettings) -> "Calibration":
        """Read the file that the settings name, or raise UserError. There need not be one."""
        path = Path(settings.calibration or config_folder() / "calibration.yaml").expanduser()
        entries = read_stored(path, "calibration") if _present(path) else {}
        known = [f"joints.{key}" for key in flatten(settings.joints)]
        values, lines = {}, {}
        for key, entry in entries.items():
            if key in known:
                short = key.removeprefix("joints.")
                values[short], lines[short] = entry.value, entry.line
            elif entry.value or not any(other.startswith(f"{key}.") for other in known):
                raise UserError(f"{path}:{entry.line}: unknown key {key}; {suggest(key, known)}")
        for name in settings.joints:
            pair = [f"{name}.zero", f"{name}.direction"]
            for present, absent in (pair, pair[::-1]):
                if present in values and absent not in values:
                    raise UserError(f"{path}:{lines[present]}: {absent} is missing. Add it.")
        try:
            joints = settings.joints.updated(values)
        except SettingError as error:
            line = max((line for key, line in lines.items() if key in str(error)), default=1)
            raise UserError(f"{path}:{line}: {error}") from None
        comments = _comments(path, lines) if _present(path) else {}
        return cls(path, checked(joints), frozenset(values), comments)

    @property
    def missing(self) -> list[str]:
        """The joints that have not been calibrated."""
        return [name for name in self.joints if f"{name}.zero" not in self.stored]

    def with_joint(self, name: str, zero: int, direction: int) -> "Calibration":
        """Return a copy with one joint's result."""
        servo = self.joints[name].id
        values = {f"{name}.id": servo, f"{name}.zero": zero, f"{name}.direction": direction}
        joints = checked(self.joints.updated(values))
        return replace(self, joints=joints, stored=self.stored | values.keys())

    def save(self, keep_previous: bool = True) -> None:
        """Write the file in one step, after copying the one that is there to `NAME.previous`."""
        joints: dict[str, dict[str, object]] = {}
        for key, value in flatten(self.joints).items():
            if key in self.stored:
                name, item = key.split(".")
                joints.setdefault(name, {})[item] = value
        if keep_previous and self.path.exists():
            write_atomically(Path(f"{self.path}.previous"), self.path.read_bytes())
        lines = ["joints:"]
        for name, values in joints.items():
            lines += [f"  {comment}" for comment in self.comments.get(name, [])]
            flow = yaml.safe_dump(values, sort_keys=False, default_flow_style=True, width=1000)
            lines.append(f"  {name}: {flow.strip()}")
        write_stored(self.path, _COMMENT, "\n".join([*lines, *self.comments.get("", []), ""]))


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


def _comments(path: Path, key_lines: dict[str, int]) -> dict[str, list[str]]:
    """Return each comment under the joint on its line or the next one, or else under no name."""
    found: dict[str, list[str]] = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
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
