"""The biped's controls on the browser page."""

import time
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from polestep.biped.settings import MOTIONS
from polestep.numerics.arrays import Array

if TYPE_CHECKING:  # these need viser, which the nodes do without
    from polestep.page.controls import Action, Controls
    from polestep.page.shown_rig import ShownRig

_WALK = 2 / 3  # of the gait's fastest
_SLIDERS = {  # by parameter, the label and the largest value in mm
    "sway_amplitude": ("Sway", 50),
    "squat_depth": ("Squat", 30),
    "foot_reach": ("Foot reach", 35),
    "foot_lift": ("Foot lift", 30),
}


def add_controls(ui: "Controls", rig: "ShownRig") -> None:
    """Enable, hold-to-walk, the motions and their sizes, and a ball on each foot."""
    link, gait = rig.link, rig.config.parameters("biped_motion")
    ahead, aside = _WALK * gait["gait.max_speed"], _WALK * gait["gait.max_side_speed"]
    ways = {
        "Left": (0.0, aside),
        "Forward": (ahead, 0.0),
        "Back": (-ahead, 0.0),
        "Right": (0.0, -aside),
    }

    def beat(way: str) -> None:
        rig.walk.beat(ways[way], time.monotonic())

    power: dict[str, Action] = {"Enable": partial(link.call, "enable", True)}
    if rig.config.parameters("krs3301_bridge")["emulated"]:  # physics, where it can fall
        power["Reset"] = partial(link.call, "reset")
    ui.buttons(power, color="green")
    ui.heading("Hold to walk")
    ui.buttons({way: partial(beat, way) for way in ways}, hold=True)
    ui.heading("Motions, in mm. Or drag a foot by its ball")
    ui.choice(
        MOTIONS,
        partial(link.send_text, "motion"),
        partial(rig.live.value, "biped_motion", "motion"),
    )
    for key, (label, most) in _SLIDERS.items():
        slider = ui.slider(label, (0, most), 1.0, round(1000 * rig.live.parameters[key]))
        rig.bind_parameter(ui, key, slider, scale=1000)
    for side in range(2):
        _foot(ui, rig, side)


def stand(rig: "ShownRig") -> None:
    """End the motion, so that it does not start again with the next enable."""
    rig.link.send_text("motion", "stand")


def _foot(ui: "Controls", rig: "ShownRig", side: int) -> None:
    """Add a ball at the toe of the left foot (side 0) or the right, which drags that foot."""
    scene = rig.scene
    toe = np.array([scene.size / 6, 0, scene.size / 20, 1])
    start_pointer, start_soles = np.zeros(3), np.empty((0, 3))

    def place() -> Array:
        return scene.on_screen((scene.robot.locate(f"{'lr'[side]}_sole") @ toe)[:3])

    def drag(event: Any) -> None:
        nonlocal start_pointer, start_soles
        pointer = scene.robot.locate("base_link")[:3, :3].T @ event.end_position
        if event.phase == "start":
            start_pointer, start_soles = pointer, np.array(rig.live.poses.get("foot_targets", []))
        elif len(start_soles) == 2:
            soles = start_soles.copy()
            soles[side] += pointer - start_pointer
            rig.link.send_poses("foot_goals", "base_link", soles.tolist())

    ui.ball(scene.size / 18, place, drag)
