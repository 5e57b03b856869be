"""The cart-pole's controls on the browser page."""

import math

from polestep.rig.config.loader import Config
from polestep.rig.panel.commands import (
    ActsOn,
    Is,
    LiveParameter,
    OnlyIf,
    Reported,
    SetParameter,
    TopicNumber,
)
from polestep.rig.panel.common_controls import START_AGAIN, push_buttons, simulation_section
from polestep.rig.panel.controls import Button, NumberField, Panel, Section, Switch

_LQR = "cartpole_lqr"
_TARGET_RANGE = 0.75  # of the rail


def panel(config: Config) -> Panel:
    """Swing up, push, the target, Q and R, reset and pause."""
    swing_up = LiveParameter(_LQR, "swing_up")
    again = [Button("Start again", START_AGAIN, look="main")]
    starts_hanging = math.cos(config.plant_settings().initial_state[1]) < 0
    if starts_hanging:
        can_swing_up = ActsOn(_LQR, "swing_up")
        steps = [OnlyIf(Is(swing_up, False), SetParameter(_LQR, "swing_up", True)), *START_AGAIN]
        again = [
            Button("Swing up again", steps, look="main", shown=Is(can_swing_up, True)),
            Button("Start again", START_AGAIN, look="main", shown=Is(can_swing_up, False)),
        ]

    end = round(config.plant_settings().track_limit * _TARGET_RANGE, 2)
    aim = TopicNumber("cart_target", Reported(_LQR, "target"))
    target = NumberField("Target", aim, unit="m", limits=(-end, end))
    x, angle, speed, turn_rate = (
        NumberField(f"Q {name}", LiveParameter(_LQR, "q", index), is_positive=name == "x")
        for index, name in enumerate(("x", "θ", "dx/dt", "dθ/dt"))
    )
    force = NumberField("R", LiveParameter(_LQR, "r"))
    weights = ([x, speed], [angle, turn_rate], (force, Switch("Swing up", swing_up)))
    return Panel(
        [
            Section("", [again]),
            Section("Cart", [push_buttons(config, "cart", "← Push", "Push →"), [target]]),
            Section("LQR weights", weights, hint="Enter sends a value"),
            simulation_section(config),
        ]
    )
