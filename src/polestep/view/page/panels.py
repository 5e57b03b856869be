"""The controls of each rig."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from polestep.arm.settings import ArmControllerSettings
from polestep.biped.settings import MOTIONS
from polestep.config.loader import Config
from polestep.numerics.plant import Array
from polestep.settings import specs
from polestep.view.page.controls import Action, Controls
from polestep.view.page.live import Link, Live
from polestep.view.page.plots import History
from polestep.view.page.scene import Scene
from polestep.view.page.walk import Walk

_PUSH = 0.6  # of the force limit
_WALK = 2 / 3  # of the gait's fastest
_SLIDERS = {
    "sway_amplitude": ("Sway", 50),
    "squat_depth": ("Squat", 30),
    "foot_reach": ("Foot reach", 35),
    "foot_lift": ("Foot lift", 30),
}


@dataclass(frozen=True)
class Rig:
    """What a panel works with."""

    config: Config
    scene: Scene
    history: History
    live: Live
    link: Link
    walk: Walk


def cartpole(ui: Controls, rig: Rig) -> None:
    """Push, target, Q and R, reset and pause."""
    plant, link, gains = rig.config.parameters("cartpole_sim"), rig.link, rig.live.parameters
    push, track = _PUSH * plant["force_limit"], round(plant["track_limit"] * 0.75, 2)
    ui.buttons(
        {
            "← Push": partial(link.push, "cart", -push),
            "Push →": partial(link.push, "cart", push),
        }
    )
    target = ui.slider("Target (m)", (-track, track), 0.01, 0.0)
    ui.bind(target, link.aim_cart, partial(rig.live.number, "cartpole_lqr", "target"))
    ui.heading("LQR weights")

    def half_of_q(start: int) -> Any:
        return tuple(gains["q"][start : start + 2])

    def send_q(_: Any) -> None:
        link.configure({"q": [*halves[0].value, *halves[1].value]})

    halves = [
        ui.bind(ui.gui.add_vector2(label, half_of_q(i), step=0.01), send_q, partial(half_of_q, i))
        for i, label in ((0, "Q: x, θ"), (2, "Q: their rates"))
    ]
    _parameter(ui, rig, "r", ui.gui.add_number("R", gains["r"], step=0.0001))
    _parameter(ui, rig, "swing_up", ui.gui.add_checkbox("Swing up", gains["swing_up"]))
    _simulation(ui, rig, "cartpole_sim")


def arm(ui: Controls, rig: Rig) -> None:
    """Drag the target, choose the mode, reset and pause."""
    x, z = rig.live.parameters["circle_centre"]
    target = np.array([x, 0.0, z])

    def drag(event: Any) -> None:
        # The target is where the line of sight through the pointer meets the arm's plane.
        eye = ui.client.camera.position
        sight = np.array(event.end_position) - eye
        if abs(sight[1]) > 1e-6 and np.isfinite(point := eye - sight * eye[1] / sight[1]).all():
            target[:] = point.clip(-rig.scene.size / 2, rig.scene.size / 2)
            rig.link.aim_tip(target[0], target[2])

    ui.heading("Choose a mode, or drag the blue ball")
    ui.ball(rig.scene.size / 36, target.copy, drag)
    ui.choice(
        specs(ArmControllerSettings)["mode"].choices,
        lambda mode: rig.link.configure({"mode": mode}),
        lambda: rig.live.parameters["mode"],
    )
    _simulation(ui, rig, "arm_dynamics")


def biped(ui: Controls, rig: Rig) -> None:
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
    ui.choice(MOTIONS, link.start_motion, partial(rig.live.value, "biped_motion", "motion"))
    for key, (label, most) in _SLIDERS.items():
        slider = ui.slider(label, (0, most), 1.0, round(1000 * rig.live.parameters[key]))
        _parameter(ui, rig, key, slider, scale=1000)
    for side in range(2):
        _foot(ui, rig, side)


def stop(rig: Rig) -> None:
    """Stop the servos, and end whatever would move them again once they are enabled."""
    rig.link.call("stop")
    rig.walk.stop(time.monotonic())
    rig.link.start_motion("stand")


PANELS = {"cartpole": cartpole, "arm": arm, "biped": biped}


def _foot(ui: Controls, rig: Rig, side: int) -> None:
    scene, grabbed = rig.scene, list[Array]()  # where the pointer and the soles were at the start
    toe = np.array([scene.size / 6, 0, scene.size / 20, 1])

    def place() -> Array:
        return scene.on_screen((scene.robot.locate(f"{'lr'[side]}_sole") @ toe)[:3])

    def drag(event: Any) -> None:
        pointer = scene.robot.locate("base_link")[:3, :3].T @ event.end_position
        if event.phase == "start":
            grabbed[:] = [pointer, np.array(rig.live.soles)] if len(rig.live.soles) == 2 else []
        elif grabbed:
            soles = grabbed[1].copy()
            soles[side] += pointer - grabbed[0]
            rig.link.place_feet(soles.tolist())

    ui.ball(scene.size / 18, place, drag)


def _parameter(ui: Controls, rig: Rig, key: str, widget: Any, scale: int | None = None) -> None:
    def send(value: Any) -> None:
        rig.link.configure({key: value / scale if scale else value})

    def read() -> Any:
        value = rig.live.parameters[key]
        return round(value * scale, 6) if scale else value

    ui.bind(widget, send, read)


def _simulation(ui: Controls, rig: Rig, plant: str) -> None:
    def paused() -> bool:
        return rig.live.value(plant, "paused") == "True"

    ui.heading("Simulation")
    actions: dict[str, Action] = {
        "Reset": partial(rig.link.call, "reset"),
        "Pause": lambda: rig.link.call("pause", not paused()),
    }
    pause = ui.buttons(actions, color="gray")[1]
    ui.each_frame(lambda: setattr(pause, "label", "Resume" if paused() else "Pause"))
