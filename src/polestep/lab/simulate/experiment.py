"""All that decides a run apart from its controller, checked before anything is simulated."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from polestep.rig.config.items import GivenValue
from polestep.rig.config.loader import Config, load_config
from polestep.rig.definition import Rig
from polestep.rig.dry_run import try_out
from polestep.rig.registry import find_rig
from polestep.settings.errors import UserError, suggest
from polestep.settings.fields import read_number

MAX_PERIODS = 1_000_000
MAX_STEPS = 20_000_000  # of the integrator

Events = Iterable[tuple[float, Mapping[str, float]]]  # each is a time, and a value for some joints
Schedule = dict[int, dict[str, float]]  # the same by period


@dataclass(frozen=True)
class Experiment:
    """A rig with its settings, for some periods, with pushes and targets on the way."""

    config: Config
    periods: int
    pushes: Schedule
    targets: Schedule


def simulated_config(
    rig: Rig | str,
    params: str | os.PathLike[str] | None,
    overrides: Sequence[str] = (),
    settings: Any = None,
    plant: Any = None,
) -> Config:
    """Load the settings of a rig that is driven by efforts, or raise UserError.

    `settings` and `plant` are those of `with_settings`.
    """
    found = rig if isinstance(rig, Rig) else find_rig(str(rig))
    found.require_efforts()
    if found.address:
        try_out(found)
    if isinstance(params, Mapping):
        raise UserError("params is the path of a YAML file; give a dictionary as settings")
    path = None if params is None else Path(params).expanduser()
    return load_config(found, path, overrides, values=_given_values(found, settings, plant))


def with_settings(config: Config, settings: Any, plant: Any = None) -> Config:
    """Put `settings` on top for every node, and then `plant` for the plant alone."""
    values = _given_values(config.rig, settings, plant)
    return config.with_values(values) if values else config


def make_experiment(config: Config, seconds: Any, pushes: Any, targets: Any) -> Experiment:
    """Check a run's length and its events, or raise UserError."""
    rig, plant = config.rig, config.plant_settings()
    seconds = read_number("seconds", seconds, low=2 / plant.rate)
    longest = min(MAX_PERIODS / plant.rate, MAX_STEPS * plant.physics_step)
    if seconds > longest:
        raise UserError(
            f"seconds is {seconds:g}, but at this rate and physics_step the limit is {longest:g}"
        )
    periods = round(seconds * plant.rate)
    checks = {
        "pushes": rig.make_simulator(plant).disturb,
        "targets": rig.make_target(config.controller_settings()).check,
    }
    schedules: dict[str, Schedule] = {"pushes": {}, "targets": {}}
    for kind, events in (("pushes", pushes), ("targets", targets)):
        try:
            for time, values in _events(events, rig.joints):
                if (period := round(time * plant.rate)) >= periods:
                    raise UserError(f"{time:g} s is not before the run's end, at {seconds:g} s")
                checks[kind](values)
                schedules[kind].setdefault(period, {}).update(values)
        except UserError as error:
            raise UserError(f"{kind}: {error}") from None
    return Experiment(config, periods, **schedules)


def _given_values(rig: Rig, settings: Any, plant: Any) -> list[GivenValue]:
    shared = _given("settings", {} if settings is None else settings, "")
    hidden = _given("plant", {} if plant is None else plant, f"{rig.plant}.")
    return [*shared, *hidden]


def _given(origin: str, values: Any, prefix: str) -> Iterator[GivenValue]:
    """Take dotted keys and nested dictionaries alike."""
    if not isinstance(values, Mapping):
        raise UserError(f"{origin} must give keys their values, as in {{'rate': 100}}")
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from _given(origin, value, f"{prefix}{key}.")
        else:
            plain = os.fspath(value) if isinstance(value, os.PathLike) else value
            yield GivenValue("", f"{prefix}{key}", plain, origin)


def _events(events: Any, joints: Sequence[str]) -> Iterator[tuple[float, dict[str, float]]]:
    form = f"give a list of times with values by joint, as in [[3.0, {{{joints[0]!r}: 0.5}}]]"
    try:
        listed = events.items() if isinstance(events, Mapping) else events or ()
        pairs = [(time, dict(values.items())) for time, values in listed]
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
