"""The arm's controls on the browser page."""

from collections.abc import Callable

import numpy as np

from polestep.rig.config.loader import Config
from polestep.rig.panel.commands import Is, LiveParameter, Publish, Reported
from polestep.rig.panel.common_controls import choice_button, simulation_section
from polestep.rig.panel.controls import Ball, Drag, Panel, Section
from polestep.rig.panel.live_state import LiveState, Point

_CONTROLLER = "arm_controller"


def panel(config: Config) -> Panel:
    """Return the controls: a ball to drag as the target, the modes, reset and pause."""
    mode = LiveParameter(_CONTROLLER, "mode")
    # A user's controller gets only the target, so it has no modes `gravity` and `off`.
    runs_computed_torque = Is(Reported(_CONTROLLER, "law"), "computed torque")
    buttons = [
        choice_button(mode, "circle"),
        choice_button(mode, "hold"),
        choice_button(mode, "gravity", shown=runs_computed_torque),
        choice_button(mode, "off", shown=runs_computed_torque),
    ]
    sections = [Section("Mode", [buttons], "or drag the blue ball"), simulation_section(config)]
    return Panel(sections, [Ball(radius=1 / 26, place=_target, frame="world", grab=_grab)])


def _target(live: LiveState) -> tuple[str, Point] | None:
    """Return the ball's frame and its place in it, or None to hide it.

    It is at the target that the controller reports. While there is none, it is at the tip.
    """
    if _CONTROLLER in live.nodes and not live.acts_on(_CONTROLLER, "tip_target"):
        return None
    try:
        x = float(live.value(_CONTROLLER, "target_x") or "")
        z = float(live.value(_CONTROLLER, "target_z") or "")
    except ValueError:
        return "tip", (0.0, 0.0, 0.0)
    return "world", (x, 0.0, z)


def _grab(_live: LiveState, _start: Drag) -> Callable[[Drag], Publish | None]:
    return _aim


def _aim(drag: Drag) -> Publish | None:
    """Aim where the line of sight through the pointer meets the arm's plane, y = 0."""
    eye = np.array(drag.eye)
    sight = np.subtract(drag.pointer, drag.eye)
    is_parallel_to_the_plane = abs(sight[1]) < 1e-6
    if is_parallel_to_the_plane:
        return None
    x, _, z = (eye - sight * eye[1] / sight[1]).tolist()
    return Publish("tip_target", (x, 0.0, z), "world")
