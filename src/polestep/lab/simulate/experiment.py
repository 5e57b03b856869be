"""Describe a run: its rig, settings, length and events. All is checked before it is simulated."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from polestep.rig.config.items import GivenValue
from polestep.rig.config.loader import Config, load_config
from polestep.rig.definition import Rig
from polestep.rig.dry_run import try_out
from polestep.rig.registry import find_rig
from polestep.settings.conversion import read_number
from polestep.settings.errors import UserError, suggest

MAX_PERIODS = 1_000_000
MAX_STEPS = 20_000_000  # of the integrator

Events = Iterable[tuple[float, Mapping[str, float]]]  # each is a time, and a value for some joints
Schedule = dict[int, dict[str, float]]  # for some periods, a value for some joints


@dataclass(frozen=True)
class Experiment:
    """All that decides a run, apart from its controller."""

    config: Config
    periods: int  # of the plant
    pushes: Schedule  # N or N·m
    targets: Schedule  # m or rad


def simulated_config(
    rig: Rig | str,
    params: str | os.PathLike[str] | None,
    overrides: Sequence[str] = (),
    settings: object = None,
    plant: object = None,
) -> Config:
    """Load the settings of a rig that is driven by efforts, or raise UserError.

    Args:
        rig: A Rig, a shipped rig's name, or `module:NAME`.
        params: A parameter file.
        overrides: Texts of the form KEY=VALUE, as `--set` takes them.
        settings: A dictionary of parameters for every node.
        plant: A dictionary of parameters for the plant alone.
    """
    found = rig if isinstance(rig, Rig) else find_rig(str(rig))
    found.require_efforts()
    if found.address:
        try_out(found)
    if isinstance(params, Mapping):
        raise UserError("params is the path of a YAML file; give a dictionary as settings")
    path = None if params is None else Path(params).expanduser()
    return load_config(found, path, overrides, values=_given_values(found, settings, plant))


def with_settings(config: Config, settings: object = None, plant: object = None) -> Config:
    """Return a Config with more parameters: `settings` for every node, `plant` for the plant."""
    values = _given_values(config.rig, settings, plant)
    return config.with_values(values) if values else config


def make_experiment(config: Config, seconds: object, pushes: object, targets: object) -> Experiment:
    """Check a run's length and its events, as the user gave them, or raise UserError.

    Args:
        config: The rig and its settings.
        seconds: The simulated time.
        pushes: Pairs of a time in seconds and an effort for some joints, or None.
        targets: Pairs of a time in seconds and a position for some joints, or None.
    """
    rig = config.rig
    plant = config.plant_settings()
    duration = read_number("seconds", seconds, low=2 / plant.rate)
    longest = min(MAX_PERIODS / plant.rate, MAX_STEPS * plant.physics_step)
    if duration > longest:
        raise UserError(
            f"seconds is {duration:g}, but at this rate and physics_step the limit is {longest:g}"
        )
    periods = round(duration * plant.rate)

    def schedule_of(
        kind: str, events: object, check: Callable[[Mapping[str, float]], object]
    ) -> Schedule:
        schedule: Schedule = {}
        try:
            for time, values in _read_events(events, rig.joints):
                period = round(time * plant.rate)
                if period >= periods:
                    raise UserError(f"{time:g} s is not before the run's end, at {duration:g} s")
                check(values)
                schedule.setdefault(period, {}).update(values)
        except UserError as error:
            raise UserError(f"{kind}: {error}") from None
        return schedule

    # These two serve only to refuse events that the run's own simulator and target would refuse.
    simulator = rig.make_simulator(plant)
    target = rig.make_target(config.controller_settings())
    return Experiment(
        config=config,
        periods=periods,
        pushes=schedule_of("pushes", pushes, simulator.disturb),
        targets=schedule_of("targets", targets, target.check),
    )


def _given_values(rig: Rig, settings: object, plant: object) -> list[GivenValue]:
    values: list[GivenValue] = []
    if settings is not None:
        values += _flattened("settings", settings, prefix="")
    if plant is not None:
        values += _flattened("plant", plant, prefix=f"{rig.plant}.")
    return values


def _flattened(origin: str, values: object, prefix: str) -> Iterator[GivenValue]:
    """Yield each value of nested dictionaries under its dotted key."""
    if not isinstance(values, Mapping):
        raise UserError(f"{origin} must give keys their values, as in {{'rate': 100}}")
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from _flattened(origin, value, f"{prefix}{key}.")
        else:
            plain = os.fspath(value) if isinstance(value, os.PathLike) else value
            yield GivenValue("", f"{prefix}{key}", plain, origin)


def _read_events(events: Any, joints: Sequence[str]) -> Iterator[tuple[float, dict[str, float]]]:
    """Yield each time with its values by joint. `events` holds pairs, or maps times to values."""
    form = f"give a list of times with values by joint, as in [[3.0, {{{joints[0]!r}: 0.5}}]]"
    try:
        if not events:
            return
        if isinstance(events, Mapping):
            events = events.items()
        pairs = [(time, dict(values.items())) for time, values in events]
    except (TypeError, ValueError, AttributeError):
        raise UserError(form) from None
    for time, values in pairs:
        if not values:
            raise UserError(form)
        for name in map(str, values):
            if name not in joints:
                raise UserError(f"{name[:40]!r} is not a joint; {suggest(name, joints)}")
        numbers = {name: read_number(name, value) for name, value in values.items()}
        yield read_number("the time", time, low=0, high=MAX_PERIODS), numbers
