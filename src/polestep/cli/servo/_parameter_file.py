"""The parameter file that `polestep servo scan --write` starts."""

import json
import re
import statistics
import uuid
from collections.abc import Mapping
from pathlib import Path

from polestep.cli._options import check_output
from polestep.kondo.storage import config_folder
from polestep.kondo.wire.servo_setup import Found
from polestep.settings.errors import UserError
from polestep.settings.saving import save

_TEXT = """\
# Started by `polestep servo scan`. Rename the joints as you like, in both places, and then
# calibrate them. A joint may also have limits: [LOWEST, HIGHEST] in rad, and a stretch.
/**:
  ros__parameters:
    port: {port}
    baud: {baud}
    calibration: {calibration}
    joint_names: [{names}]
    joints:
{joints}
"""


def check_new_file(path: Path) -> None:
    """Refuse a file that cannot be written, before the long scan."""
    check_output(path, ".yaml", ".yml")
    if path.exists():
        raise UserError(f"{path} exists, and --write never replaces a file. Choose another name.")


def write_parameter_file(
    path: Path, found: Mapping[str, list[Found]], known: Mapping[tuple[str, int], str]
) -> None:
    """Write a joint for each ID on each port. `known` has names, by port and ID."""
    ports = [port for port, servos in found.items() if servos]
    if not ports:
        raise UserError(f"No servo was found, so {path} was not written.")
    joints = {}
    for number, port in enumerate(ports, 1):
        prefix = f"bus{number}_" if len(ports) > 1 else ""
        own_port = f", port: {json.dumps(port)}" if number > 1 else ""
        for servo in found[port]:
            name = known.get((port, servo.id), f"{prefix}servo{servo.id}")
            joints[name] = f"      {name}: {{id: {servo.id}{own_port}}}"
    calibration = _new_calibration_path(path)
    bauds = [servo.baud for port in ports for servo in found[port]]
    text = _TEXT.format(
        port=json.dumps(ports[0], ensure_ascii=False),
        baud=statistics.mode(bauds),
        calibration=json.dumps(str(calibration), ensure_ascii=False),
        names=", ".join(joints),
        joints="\n".join(joints.values()),
    )
    save(path, text)


def _new_calibration_path(parameter_file: Path) -> Path:
    """Name a file for this robot alone, so that it keeps its calibration when joints are added."""
    stem = re.sub(r"\W", "_", parameter_file.stem)
    path = config_folder() / "calibrations" / f"{stem}-{uuid.uuid4().hex[:6]}.yaml"
    if path.is_relative_to(Path.home()):
        return "~" / path.relative_to(Path.home())
    return path
