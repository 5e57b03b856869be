"""The machine that a fit has found, to compare the user's function with in examples and plots."""

import itertools

import numpy as np

from polestep.lab.base_parameters.terms import INERTIA, Constants
from polestep.lab.check.errors import CannotRun
from polestep.lab.check.judging.energy_runs import energy_runs
from polestep.lab.check.judging.examples import first_clear, relative_gaps
from polestep.lab.check.judging.own_constants.fitting import TOLERANCE
from polestep.lab.check.judging.own_constants.friction import FoundFriction
from polestep.lab.check.judging.own_constants.readings import FunctionReading, steady_effort
from polestep.lab.check.judging.sampling import (
    TrialStates,
    split_friction,
    times_masses,
    without_friction,
)
from polestep.lab.check.reporting.energy_plot import EnergyCurves
from polestep.lab.check.reporting.report import Example
from polestep.numerics.arrays import Array, Vector


class FittedMachine:
    """The fitted machine with each constant made positive, and with no friction.

    Its methods take q, v and u in the function's own coordinates, with a column for each pose.
    """

    def __init__(self, reading: FunctionReading, constants: Constants) -> None:
        self._reading = reading
        self._constants = constants
        self._positive = {name: abs(value) for name, value in constants.items()}
        steady = [[constants.get(steady_effort(joint), 0.0)] for joint in (0, 1)]
        self._steady_forces = np.transpose(reading.form.joints) @ steady

    def example(self, friction: FoundFriction, is_exact: bool) -> Example | None:
        """Return a call that shows the function's fault, with as many zeros as possible.

        `is_exact` says that all but the friction fits.
        """
        reading = self._reading
        sampled = reading.sampled
        if any(each.part == INERTIA for each in reading.family.impossible(self._positive)):
            return None  # there is no machine to compare with
        q, v, u = self._simple_states()
        try:
            frictionless, by_friction = split_friction(sampled.accelerations, q, v, u)
        except CannotRun:
            return None
        by_friction = reading.accelerations(by_friction)
        theirs = reading.accelerations(frictionless) + by_friction
        right = self._accelerations(q, v, u)
        if not friction.faulty_rows:
            right += by_friction

        gaps = relative_gaps(theirs, right)
        if is_exact and friction.adds_energy:  # so choose a state at which it does
            masses = reading.form.mass_matrices(self._constants, reading.positions(q))
            power = (reading.rates(v) * times_masses(masses, by_friction)).sum(axis=0)
            gaps = np.where(power > 1e-9, gaps, 0.0)
        if gaps.max() < TOLERANCE:
            return None
        pose = first_clear(gaps)
        return Example(
            arguments=sampled.as_python(q[:, pose], v[:, pose], u[:, pose]),
            theirs=(theirs * reading.signs)[:, pose].tolist(),
            right=(right * reading.signs)[:, pose].tolist(),
        )

    def swings(self) -> list[EnergyCurves]:
        """Simulate the function, without its friction, beside this machine."""
        reading = self._reading
        sampled = reading.sampled
        if sampled.has_a_stepper:  # which puts in whatever work it takes
            return []
        frictionless = without_friction(sampled.accelerations)
        to_their_order = np.argsort(reading.order)

        def theirs(q: Array, v: Array, u: Array) -> Array:
            in_the_form = reading.accelerations(frictionless(q, v, u))
            return (in_the_form * reading.signs)[to_their_order]

        def right(q: Array, v: Array, u: Array) -> Array:
            return (self._accelerations(q, v, u) * reading.signs)[to_their_order]

        # Each effort gives its joint an acceleration of about 1, so a light machine does not spin.
        inertias = reading.form.mass_matrices(self._positive, np.ones((2, 1)))[0].diagonal()
        effort = []
        for joint, effort_range in zip(reading.drives, sampled.efforts, strict=True):
            effort.append(min(inertias[joint], effort_range.clamp / 2))
        return energy_runs(theirs, right, self._energy_less_work, 2, effort)

    def _accelerations(self, q: Array, v: Array, u: Array) -> Array:
        """Return the accelerations in the form's coordinates."""
        reading = self._reading
        forces = reading.forces(u) + self._steady_forces
        return reading.form.accelerations(
            self._positive, reading.positions(q), reading.rates(v), forces
        )

    def _energy_less_work(self, q: Array, v: Array, u: Array) -> Array:
        reading = self._reading
        energy = reading.form.energies(self._positive, reading.positions(q), reading.rates(v))
        forces = reading.forces(u) + self._steady_forces
        return np.asarray(energy - (forces * reading.rates(q)).sum(axis=0))

    def _simple_states(self) -> TrialStates:
        """Return every state of a few small whole numbers, those with the most zeros first."""
        positions = [(0, 1, 2)] * 2
        velocities = [(0, 1, -2)] * 2
        efforts = [(0, min(1, each.clamp / 2)) for each in self._reading.sampled.efforts]
        tries = sorted(itertools.product(*positions, *velocities, *efforts), key=_complexity)
        return TrialStates(*np.split(np.transpose(tries).astype(float), [2, 4]))


def _complexity(numbers: Vector) -> tuple[int, float]:
    sizes = [abs(number) for number in numbers if number != 0]
    return len(sizes), sum(sizes)
