"""The controls that fit any servos: going limp, a slider for each joint, and the saved motions."""

import math
from collections.abc import Mapping
from functools import partial

from polestep.kondo.calibration.mounting import reach
from polestep.kondo.joints import Joint
from polestep.kondo.motions.listing import motion_fault, motions_to_offer
from polestep.rig.panel.commands import CallService, Is, JointAngle, Publish, Reported
from polestep.rig.panel.controls import Button, Control, NumberField

GO_LIMP = Button(
    "Go limp", [CallService("enable", False)], confirm="Hold it, then press again", halts=True
)
_IN_A_ROW = 2  # buttons
_ROUNDING = 0.05  # degrees by which a limit may miss a whole number, and still count as it


def joint_sliders(joints: Mapping[str, Joint]) -> list[list[Control]]:
    """Return a row for each joint, whose slider shows its angle and sends it elsewhere."""
    rows: list[list[Control]] = []
    for name, joint in joints.items():
        low, high = map(math.degrees, reach(joint))
        ends = math.ceil(low - _ROUNDING), math.floor(high + _ROUNDING)
        slider = NumberField(
            name, JointAngle(name), moves=True, unit="°", scale=math.degrees(1), limits=ends, step=1
        )
        rows.append([slider])
    return rows


def motion_buttons(joints: Mapping[str, Joint], player: str) -> list[list[Control]]:
    """Return rows of buttons, for the motions of these joints and for faulty motion files."""
    playing = Reported(player, "motion")
    buttons: list[Control] = []
    for name, path in motions_to_offer(joints).items():
        fault = partial(motion_fault, path, joints)
        action = [Publish("motion", name)]
        buttons.append(Button(name, action, lit=Is(playing, name), moves=True, fault=fault))
    return [buttons[first : first + _IN_A_ROW] for first in range(0, len(buttons), _IN_A_ROW)]
