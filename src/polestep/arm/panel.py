"""The arm's controls on the browser page."""

from collections.abc import Callable

import numpy as np

from polestep.rig.config.loader import Config
from polestep.rig.panel.commands import Is, LiveParameter, Publish, Reported
from polestep.rig.panel.common_controls import choice_button, simulation_section
from polestep.rig.panel.controls import Ball, Drag, Panel, Section
from polestep.rig.panel.live_state import Live, Point

_CONTROLLER = "arm_controller"


def panel(config: Config) -> Panel:
    """Drag the target, choose the mode, reset and pause."""
    mode = LiveParameter(_CONTROLLER, "mode")
    # A user's file is handed the target alone, so it cannot be told to let go.
    has_own_law = Is(Reported(_CONTROLLER, "law"), "computed torque")
    buttons = [
        choice_button(mode, "circle"),
        choice_button(mode, "hold"),
        choice_button(mode, "gravity", shown=has_own_law),
        choice_button(mode, "off", shown=has_own_law),
    ]
    sections = [Section("Mode", [buttons], "or drag the blue ball"), simulation_section(config)]
    return Panel(sections, [Ball(radius=1 / 26, place=_target, frame="world", grab=_grab)])


def _target(live: Live) -> tuple[str, Point] | None:
    """Return the target that the controller reports. While it has none, the ball is at the tip."""
    if _CONTROLLER in live.nodes and not live.acts_on(_CONTROLLER, "tip_target"):
        return None
    try:
        x, z = (float(live.value(_CONTROLLER, key) or "") for key in ("target_x", "target_z"))
    except ValueError:
        return "tip", (0.0, 0.0, 0.0)
    return "world", (x, 0.0, z)


def _grab(_live: Live, _start: Drag) -> Callable[[Drag], Publish | None]:
    return _aim


def _aim(drag: Drag) -> Publish | None:
    """Aim where the line of sight through the pointer meets the arm's plane, y = 0."""
    eye, sight = np.array(drag.eye), np.subtract(drag.pointer, drag.eye)
    if abs(sight[1]) < 1e-6:
        return None
    x, _, z = (eye - sight * eye[1] / sight[1]).tolist()
    return Publish("tip_target", (x, 0.0, z), "world")
