"""The arm's controls on the browser page."""

from typing import TYPE_CHECKING, Any

import numpy as np

from polestep.arm.settings import ArmControllerSettings
from polestep.settings import specs

if TYPE_CHECKING:  # these need viser, which the nodes do without
    from polestep.page.controls import Controls
    from polestep.page.shown_rig import ShownRig


def add_controls(ui: "Controls", rig: "ShownRig") -> None:
    """Drag the target, choose the mode, reset and pause."""
    x, z = rig.live.parameters["circle_centre"]
    target = np.array([x, 0.0, z])

    def drag(event: Any) -> None:
        # The target is where the line of sight through the pointer meets the arm's plane.
        eye = ui.client.camera.position
        sight = np.array(event.end_position) - eye
        if abs(sight[1]) > 1e-6 and np.isfinite(point := eye - sight * eye[1] / sight[1]).all():
            target[:] = point.clip(-rig.scene.size / 2, rig.scene.size / 2)
            rig.link.send_point("tip_target", "world", (target[0], 0.0, target[2]))

    ui.heading("Choose a mode, or drag the blue ball")
    ui.ball(rig.scene.size / 36, target.copy, drag)
    ui.choice(
        specs(ArmControllerSettings)["mode"].choices,
        lambda mode: rig.link.configure({"mode": mode}),
        lambda: rig.live.parameters["mode"],
    )
    rig.add_simulation_buttons(ui)
