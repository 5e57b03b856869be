"""`polestep.simulate`: a rig and a controller in this process, on simulated time."""

import logging
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from polestep.control.closed_loop import ClosedLoop
from polestep.control.feedback import read_efforts
from polestep.control.target import Target
from polestep.control.user_code.controller import (
    ControllerError,
    Source,
    UserController,
    controller_file,
)
from polestep.lab.simulate.experiment import Events, Experiment, make_experiment, simulated_config
from polestep.lab.simulate.result import SimulatedRun
from polestep.numerics.arrays import Efforts, State, Vector
from polestep.rig.definition import Rig
from polestep.settings.errors import UserError
from polestep.settings.fields import read_number
from polestep.simulation.linear import LinearSimulator
from polestep.simulation.simulator import Diverged, Simulator

OURS = "polestep"  # the name of the rig's own controller

Control = Callable[[State, float], Efforts]  # from a state and a time to checked efforts


def simulate(
    rig: str | Rig,
    controller: Source = None,
    *,
    seconds: float = 10.0,
    params: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    plant: Mapping[str, Any] | None = None,
    pushes: Events = (),
    targets: Events = (),
    linear: bool | Vector = False,
) -> SimulatedRun:
    """Run a rig under a controller, with the limits, sensors, delay and estimator of its nodes.

    Args:
        rig: A shipped rig's name, or your own as `module:NAME`.
        controller: A file, a function `control(state, t)` or a class. None is the rig's own.
        seconds: The simulated time.
        params: A parameter file, as the nodes take it.
        settings: Parameters on top of that file, such as `{"model.gravity": 1.62}`.
        plant: Parameters for the plant alone, which the controller is not told.
        pushes: Pairs of a time and an effort for some joints. A push lasts `command_timeout`.
        targets: Pairs of a time and a position for some joints.
        linear: True simulates the plant's linearisation about upright, and a state about that.

    Bad input raises ValueError. So does a controller that fails, with its line and the time.
    """
    config = simulated_config(rig, params, settings=settings, plant=plant)
    experiment = make_experiment(config, seconds, pushes, targets)
    if isinstance(controller, str | os.PathLike):
        controller = controller_file(controller)
    run = run_experiment(experiment, controller, linear)
    if run.cut_short:
        logging.getLogger("polestep").warning(f"The run {run.cut_short}.")
    return run


def run_experiment(
    experiment: Experiment, source: Source, linear: bool | Vector = False
) -> SimulatedRun:
    """Simulate under a user's controller, or with None the rig's own. Raises ControllerError."""
    if source is None:
        return _run_our_controller(experiment, linear)
    settings = experiment.config.controller_settings()
    target = experiment.config.rig.make_target(settings)
    users = UserController(source, settings, target)
    control = following(target, users.control) if users.reads_target else users.control
    with users.imports:
        return run_loop(experiment, control, target, _name_of(source), linear)


def following(target: Target, control: Control) -> Control:
    """Return a control law that first brings the target up to date."""

    def advance_and_control(state: State, t: float) -> Efforts:
        target.advance(state, t)
        return control(state, t)

    return advance_and_control


def run_loop(
    experiment: Experiment,
    control: Control,
    target: Target,
    name: str,
    linear: bool | Vector = False,
) -> SimulatedRun:
    """Close the loop through `control`, and aim `target` as the experiment says."""
    config, pushes, targets = experiment.config, experiment.pushes, experiment.targets
    simulator = _simulator(experiment, linear)
    loop = ClosedLoop(simulator, config.controller_settings())
    is_linear = isinstance(simulator, LinearSimulator)
    table: list[float] = []
    estimate, cut_short = simulator.state, ""
    try:
        for period in range(experiment.periods):
            if period in pushes:
                simulator.disturb(pushes[period])
            if period in targets:
                target.aim(targets[period])
            state, energy, time = simulator.state, simulator.expected_energy, loop.time
            efforts = None
            if loop.estimate:
                estimate = loop.estimate
                efforts = control(estimate, time)
            loop.advance(efforts)
            table += (*state, *estimate, *simulator.effort, time, energy)
    except ControllerError as error:
        raise ControllerError(f"at {loop.time:.3f} s, {error}") from error.__cause__
    except Diverged as error:
        reason = "the linear plant has run away" if is_linear else error
        cut_short = f"stops at {period / simulator.settings.rate:.3f} s; {reason}"
        if period < 2:
            raise UserError(f"The run {cut_short}") from None
    label = f"{name}, linear" if is_linear else name
    rows = np.array(table).reshape(-1, 5 * len(config.rig.joints) + 2)
    return SimulatedRun(label, experiment, rows, is_linear, cut_short)


def _run_our_controller(experiment: Experiment, linear: bool | Vector) -> SimulatedRun:
    rig, settings = experiment.config.rig, experiment.config.controller_settings()
    assert rig.make_controller
    ours = rig.make_controller(settings)
    followed = getattr(ours, "target", None)
    target = followed if isinstance(followed, Target) else rig.make_target(settings)

    def control(state: State, t: float) -> Efforts:
        return read_efforts(ours.control(state, t), rig.motors)

    run = run_loop(experiment, control, target, OURS, linear)
    trouble = getattr(ours, "trouble", "")
    if trouble:
        logging.getLogger("polestep").warning(f"{rig.controller}: {trouble}.")
    return run


def _simulator(experiment: Experiment, linear: bool | Vector) -> Simulator:
    plant = experiment.config.plant_settings()
    if np.ndim(linear) == 0:
        if not linear:
            return experiment.config.rig.make_simulator(plant)
        return LinearSimulator(plant, plant.model.upright)
    about = [read_number("linear", value) for value in np.ravel(linear).tolist()]
    if len(about) != len(plant.initial_state):
        raise UserError(f"linear must be True, or a state of {len(plant.initial_state)} numbers")
    return LinearSimulator(plant, about)


def _name_of(source: Source) -> str:
    if isinstance(source, Path):
        return source.name
    return str(getattr(source, "__name__", type(source).__name__))
