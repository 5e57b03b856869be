"""The controls that fit any simulated plant, and the panel of a rig that describes none."""

from polestep.rig.config.loader import Config
from polestep.rig.config.machine_description import DescribedPlant
from polestep.rig.panel.commands import (
    ActsOn,
    CallService,
    Is,
    IsNot,
    LiveParameter,
    Publish,
    Reported,
    SetParameter,
    Step,
)
from polestep.rig.panel.controls import Button, Control, NumberField, Panel, Section, Switch
from polestep.settings.fields import specs
from polestep.simulation.pushes import push_efforts

START_AGAIN: tuple[Step, ...] = (CallService("reset"), CallService("pause", False))


def panel_of(config: Config) -> Panel:
    """Return the rig's own panel, or else one that is made from its joints and its parameters."""
    if config.rig.page.panel:
        panel: Panel = config.rig.page.panel(config)
        return panel
    sections = [Section("", [[Button("Start again", START_AGAIN, look="main")]])]
    for joint in _pushes(config):
        sections.append(Section(f"Push {joint}", [push_buttons(config, joint, "− Push", "Push +")]))
    parameters = _live_parameters(config)
    if parameters:
        sections.append(Section("Controller", parameters))
    return Panel([*sections, simulation_section(config)])


def push_buttons(config: Config, joint: str, backward: str, forward: str) -> list[Control]:
    """Return two buttons with these labels, which disturb a joint."""
    effort = _pushes(config)[joint]
    return [
        Button(label, [Publish("disturbance", {joint: sign * effort})], moves=True)
        for label, sign in ((backward, -1), (forward, 1))
    ]


def _pushes(config: Config) -> dict[str, float]:
    """Return the effort of a push on each joint. A description has them in place of a model."""
    settings = config.plant_settings()
    is_described = isinstance(settings, DescribedPlant)
    efforts = settings.push_efforts if is_described else push_efforts(settings)
    return dict(zip(config.rig.joints, efforts, strict=False))


def simulation_section(config: Config) -> Section:
    """Return reset, pause, and the speed for slow motion."""
    plant = config.rig.plant
    source = LiveParameter(plant, "real_time_factor")
    is_in_lock_step = config.plant_settings().lockstep  # where 0 means as fast as it goes
    speed = NumberField("Speed", source, unit="×", is_positive=not is_in_lock_step)
    reset = Button("Reset", [CallService("reset")])
    return Section("Simulation", [[reset, *pause_buttons(plant)], [speed]])


def pause_buttons(node: str) -> list[Control]:
    """Return two buttons, of which one is shown, by whether the node says that it is paused."""
    paused = Reported(node, "paused")
    return [
        Button("Pause", [CallService("pause", True)], shown=IsNot(paused, "True")),
        Button("Resume", [CallService("pause", False)], shown=Is(paused, "True"), look="main"),
    ]


def choice_button(parameter: LiveParameter, choice: str, shown: Is | None = None) -> Button:
    """Return a button that gives a parameter one of its values, and is lit while it has that."""
    node, key = parameter.node, parameter.key
    return Button(
        str(choice).title(),
        [SetParameter(node, key, choice)],
        lit=Is(parameter, choice),
        shown=shown or Is(ActsOn(node, key), True),
    )


def _live_parameters(config: Config) -> list[list[Control]]:
    """Return a row for each of the controller's parameters that can change while it runs."""
    node, rows = config.rig.controller, list[list[Control]]()
    values = config.parameters(node)
    for key, spec in specs(config.rig.nodes[node]).items():
        value, label = values[key], key.replace("_", " ")
        if not spec.live:
            continue
        if spec.choices:
            rows.append([choice_button(LiveParameter(node, key), each) for each in spec.choices])
        elif isinstance(value, bool):
            rows.append([Switch(label, LiveParameter(node, key))])
        elif isinstance(value, int | float):
            rows.append([NumberField(label, LiveParameter(node, key), unit=spec.unit)])
        elif isinstance(value, list):
            items = range(len(value))
            rows += [[NumberField(f"{label} {i + 1}", LiveParameter(node, key, i))] for i in items]
    return rows
