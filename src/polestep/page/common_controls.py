"""The controls that fit any simulated plant, and the panel of a rig that describes none."""

from polestep.config.loader import Config
from polestep.page.commands import (
    CallService,
    Is,
    IsNot,
    LiveParameter,
    Publish,
    Reported,
    SetParameter,
    Step,
)
from polestep.page.controls import Button, Control, NumberField, Panel, Section, Switch
from polestep.settings import specs

START_AGAIN: tuple[Step, ...] = (CallService("reset"), CallService("pause", False))
_PUSH = 0.6  # of a motor's limit


def panel_of(config: Config) -> Panel:
    """Return the rig's own panel, or else one that is made from its motors and its parameters."""
    if own := config.rig.page.panel:
        panel: Panel = own(config)
        return panel
    pushes = [
        Section(f"Push {motor}", [push_buttons(config, motor, "− Push", "Push +")])
        for motor in config.rig.motors
    ]
    parameters = [Section("Controller", rows)] if (rows := _live_parameters(config)) else []
    start = Section("", [[Button("Start again", START_AGAIN, look="main")]])
    return Panel([start, *pushes, *parameters, simulation_section(config)])


def push_buttons(config: Config, motor: str, backward: str, forward: str) -> list[Control]:
    """Return two buttons with these labels, which disturb a joint."""
    effort = _PUSH * config.plant_settings().effort_limits[config.rig.motors.index(motor)]
    return [
        Button(label, [Publish("disturbance", {motor: sign * effort})])
        for label, sign in ((backward, -1), (forward, 1))
    ]


def simulation_section(config: Config) -> Section:
    """Return reset, pause, and the speed for slow motion."""
    plant = config.rig.plant
    speed = NumberField("Speed", LiveParameter(plant, "real_time_factor"), unit="×")
    reset = Button("Reset", [CallService("reset")])
    return Section("Simulation", [[reset, *pause_buttons(plant)], [speed]])


def pause_buttons(node: str) -> list[Control]:
    """Return two buttons, of which one is shown, by whether the node says that it is paused."""
    paused = Reported(node, "paused")
    return [
        Button("Pause", [CallService("pause", True)], shown=IsNot(paused, "True")),
        Button("Resume", [CallService("pause", False)], shown=Is(paused, "True"), look="main"),
    ]


def choice_buttons(parameter: LiveParameter, choices: list[str]) -> list[Control]:
    """Return a button for each value of a parameter. The present one is lit."""
    node, key = parameter.node, parameter.key
    return [
        Button(str(choice).title(), [SetParameter(node, key, choice)], lit=Is(parameter, choice))
        for choice in choices
    ]


def _live_parameters(config: Config) -> list[list[Control]]:
    """Return a row for each of the controller's parameters that can change while it runs."""
    node, rows = config.rig.controller, list[list[Control]]()
    values = config.parameters(node)
    for key, spec in specs(config.rig.nodes[node]).items():
        value, label = values[key], key.replace("_", " ")
        if not spec.live:
            continue
        if spec.choices:
            rows.append(choice_buttons(LiveParameter(node, key), list(spec.choices)))
        elif isinstance(value, bool):
            rows.append([Switch(label, LiveParameter(node, key))])
        elif isinstance(value, int | float):
            rows.append([NumberField(label, LiveParameter(node, key), unit=spec.unit)])
        elif isinstance(value, list):
            items = range(len(value))
            rows += [[NumberField(f"{label} {i + 1}", LiveParameter(node, key, i))] for i in items]
    return rows
