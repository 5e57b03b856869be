"""The rig that the page shows now, as its panel of controls gets to see it."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any

from polestep.config.loader import Config
from polestep.page.controls import Action, Controls
from polestep.page.hold_to_walk import HoldToWalk
from polestep.page.live import Link, Live
from polestep.page.plots import History
from polestep.page.scene import Scene

_PUSH = 0.6  # of a motor's limit


@dataclass(frozen=True)
class ShownRig:
    """`live` is what has been heard of the rig, and `link` sends it commands."""

    config: Config
    scene: Scene
    history: History
    live: Live
    link: Link
    walk: HoldToWalk

    def add_controls(self, ui: Controls) -> None:
        """Add the rig's own panel, or else the controls that fit any simulated plant."""
        if panel := self.config.rig.page.panel:
            panel(ui, self)
            return
        for motor in self.config.rig.motors:
            ui.heading(f"Push {motor}")
            self.add_push_buttons(ui, motor, ("− Push", "Push +"))
        self.add_simulation_buttons(ui)

    def stop(self) -> None:
        """Stop the servos, and end whatever would move them again once they are enabled."""
        self.link.call("stop")
        self.walk.stop(time.monotonic())
        if on_stop := self.config.rig.page.on_stop:
            on_stop(self)

    def add_push_buttons(self, ui: Controls, motor: str, labels: tuple[str, str]) -> None:
        """Add two buttons that disturb a joint, backward and forward."""
        limits = self.config.plant_settings().effort_limits
        effort = _PUSH * limits[self.config.rig.motors.index(motor)]
        push = partial(self.link.send_effort, "disturbance", motor)
        ui.buttons({labels[0]: partial(push, -effort), labels[1]: partial(push, effort)})

    def add_simulation_buttons(self, ui: Controls) -> None:
        """Add reset and pause."""

        def paused() -> bool:
            return self.live.value(self.config.rig.plant, "paused") == "True"

        ui.heading("Simulation")
        actions: dict[str, Action] = {
            "Reset": partial(self.link.call, "reset"),
            "Pause": lambda: self.link.call("pause", not paused()),
        }
        pause = ui.buttons(actions, color="gray")[1]
        ui.each_frame(lambda: setattr(pause, "label", "Resume" if paused() else "Pause"))

    def bind_parameter(self, ui: Controls, key: str, widget: Any, scale: int | None = None) -> None:
        """Tie a widget to a live parameter of the controller. It shows the value times `scale`."""

        def send(value: Any) -> None:
            self.link.configure({key: value / scale if scale else value})

        def read() -> Any:
            value = self.live.parameters[key]
            return round(value * scale, 6) if scale else value

        ui.bind(widget, send, read)
