"""Read a file of scenarios, and check all of it before any controller runs."""

import dataclasses
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from polestep.lab.simulate.experiment import Experiment, Schedule, make_experiment, with_settings
from polestep.lab.simulate.run import run_experiment
from polestep.rig.config.items import GivenValue
from polestep.rig.config.loader import Config
from polestep.rig.definition import Rig
from polestep.settings.errors import UserError, suggest
from polestep.settings.fields import read_number
from polestep.settings.yaml_file import Entry, as_tree, read_yaml

MAX_SCENARIOS = MAX_SEEDS = 100
# For one controller, over all scenarios and seeds. Either takes the cart-pole about half an hour.
MAX_TOTAL_PERIODS = 20_000_000
MAX_TOTAL_STEPS = 200_000_000  # of the integrator
_KEYS = ("seconds", "settings", "plant", "pushes", "targets", "seeds", "limits")
_FORM = "start it with `scenarios:`, and below that, indented, `NAME: {seconds: 6}`"


class Scenario(NamedTuple):
    """An experiment with its pass mark. It holds no Rig, so that it can be pickled."""

    name: str
    items: tuple[GivenValue, ...]
    periods: int
    steps: int  # of the integrator, in one run
    pushes: Schedule
    targets: Schedule
    seeds: list[int]  # of the sensor's noise
    limits: dict[str, float]  # the largest size of some figures

    def experiments(self, rig: Rig) -> Iterator[tuple[int, Experiment]]:
        """Yield each seed with its experiment."""
        for seed in self.seeds:
            config = with_settings(Config(rig, self.items), {}, {"sensor.seed": seed})
            yield seed, Experiment(config, self.periods, self.pushes, self.targets)


def read_scenarios(path: Path, config: Config) -> list[Scenario]:
    """Return the scenarios, each on top of `config`, or raise UserError."""
    by_name: dict[str, list[Entry]] = {}
    for entry in read_yaml(path, nested_lists=True):
        if len(entry.keys) < 2 or entry.keys[0] != "scenarios" or type(entry.keys[1]) is not str:
            raise UserError(f"{path}:{entry.line}: this is no file of scenarios; {_FORM}.")
        by_name.setdefault(entry.keys[1], []).append(entry)
    if not 0 < len(by_name) <= MAX_SCENARIOS:
        raise UserError(f"{path}: it must hold 1 to {MAX_SCENARIOS} scenarios; {_FORM}.")
    scenarios = []
    for name, entries in by_name.items():
        try:
            scenarios.append(_scenario(name, as_tree(entries, depth=2) or {}, config))
            _check_total_length(scenarios)
        except UserError as error:
            raise UserError(f"{path}:{entries[0].line}: in {name}, {error}") from None
    return scenarios


def _check_total_length(scenarios: list[Scenario]) -> None:
    periods = sum(len(each.seeds) * each.periods for each in scenarios)
    steps = sum(len(each.seeds) * each.steps for each in scenarios)
    for total, limit, what, remedy in (
        (periods, MAX_TOTAL_PERIODS, "periods", "lower rate"),
        (steps, MAX_TOTAL_STEPS, "steps of the integrator", "raise physics_step"),
    ):
        if total > limit:
            raise UserError(
                f"the scenarios so far come to {total:,} {what} for each controller, and the "
                f"limit is {limit:,}; use fewer seconds or seeds, {remedy}, or split the file"
            )


def _scenario(name: str, given: Any, config: Config) -> Scenario:
    if not isinstance(given, Mapping):
        raise UserError(f"give keys and values; {suggest('', _KEYS)}")
    for key in given:
        if key not in _KEYS:
            raise UserError(f"the key {key} is unknown; {suggest(key, _KEYS)}")
    config = with_settings(config, given.get("settings") or {}, given.get("plant") or {})
    pushes, targets = given.get("pushes"), given.get("targets")
    experiment = make_experiment(config, given.get("seconds", 10), pushes, targets)
    plant = config.plant_settings()
    return Scenario(
        name,
        config.items,
        experiment.periods,
        round(experiment.periods / plant.rate / plant.physics_step),
        experiment.pushes,
        experiment.targets,
        _seeds(given.get("seeds")) or [plant.sensor.seed],
        _limits(given.get("limits") or {}, experiment),
    )


def _seeds(given: Any) -> list[int]:
    """Take a list, or a count for the seeds from 0 up."""
    if not given:
        return []
    if isinstance(given, list):
        seeds = [read_number("a seed", seed, low=0, high=2**31) for seed in given]
    else:
        count = read_number("seeds, as a count,", given, low=1, high=MAX_SEEDS)
        seeds = [*range(int(count) - 1), count - 1]
    if len(seeds) > MAX_SEEDS or any(seed % 1 for seed in seeds):
        raise UserError(f"seeds must be a count, or a list of up to {MAX_SEEDS} whole numbers")
    return [int(seed) for seed in seeds]


def _limits(given: Any, experiment: Experiment) -> dict[str, float]:
    if not isinstance(given, Mapping):
        raise UserError("limits must give figures their largest values, as in {settled_at: 3}")
    known = _figure_names(experiment) if given else []
    for name in given:
        if name not in known:
            raise UserError(f"this run has no figure {name}; {suggest(name, known)}")
    return {name: read_number(f"the limit on {name}", given[name], low=0) for name in given}


def _figure_names(experiment: Experiment) -> list[str]:
    """Find them from a very short run with no effort."""
    no_effort = (0.0,) * len(experiment.config.rig.motors)
    trial = run_experiment(dataclasses.replace(experiment, periods=2), lambda: no_effort)
    has_later_events = any({*experiment.pushes, *experiment.targets} - {0})
    return [*trial.figures, *(["slowest_recovery"] if has_later_events else [])]
