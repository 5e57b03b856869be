"""The cart-pole's controls on the browser page."""

from functools import partial
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # these need viser, which the nodes do without
    from polestep.page.controls import Controls
    from polestep.page.shown_rig import ShownRig


def add_controls(ui: "Controls", rig: "ShownRig") -> None:
    """Push, target, Q and R, reset and pause."""
    link, gains = rig.link, rig.live.parameters
    rig.add_push_buttons(ui, "cart", ("← Push", "Push →"))
    track = round(rig.config.plant_settings().track_limit * 0.75, 2)
    target = ui.slider("Target (m)", (-track, track), 0.01, 0.0)
    ui.bind(
        target,
        partial(link.send_number, "cart_target"),
        partial(rig.live.number, "cartpole_lqr", "target"),
    )
    ui.heading("LQR weights")

    def half_of_q(start: int) -> Any:
        return tuple(gains["q"][start : start + 2])

    def send_q(_: Any) -> None:
        link.configure({"q": [*halves[0].value, *halves[1].value]})

    halves = [
        ui.bind(ui.gui.add_vector2(label, half_of_q(i), step=0.01), send_q, partial(half_of_q, i))
        for i, label in ((0, "Q: x, θ"), (2, "Q: their rates"))
    ]
    rig.bind_parameter(ui, "r", ui.gui.add_number("R", gains["r"], step=0.0001))
    rig.bind_parameter(ui, "swing_up", ui.gui.add_checkbox("Swing up", gains["swing_up"]))
    rig.add_simulation_buttons(ui)
