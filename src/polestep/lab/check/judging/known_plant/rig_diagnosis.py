"""Find what is wrong with equations, from their answers alone."""

import dataclasses
import functools

import numpy as np

from polestep.lab.check.errors import CannotRun
from polestep.lab.check.judging.known_plant import trials
from polestep.lab.check.judging.known_plant.conventions import Interpretation
from polestep.lab.check.judging.known_plant.trials import (
    GRAVITY,
    INPUT,
    VELOCITY,
    WHOLE,
    Accel,
    Call,
)
from polestep.lab.check.machines.spec import CheckSpec
from polestep.numerics.arrays import Array
from polestep.settings.fields import SettingError

CLEAR = 0.01  # a relative difference that shows at a glance


@functools.cache
def _mass_matrices(spec: CheckSpec, interpretation: Interpretation) -> Array:
    calls = [trial[WHOLE] for trial in trials.trials(spec)]
    return np.array([interpretation.mass_matrix(call.state, call.model) for call in calls])


class Diagnosis:
    """A function's answers beside those of one interpretation."""

    def __init__(
        self, spec: CheckSpec, interpretation: Interpretation, accel: Accel, theirs: Array
    ) -> None:
        self._spec, self._interpretation, self._accel = spec, interpretation, accel
        self._calls = trials.trials(spec)
        right = trials.right_answers(spec, interpretation)
        self._theirs, self._right = trials.parts(theirs), trials.parts(right)
        self._slack = trials.slack(right)
        self._answers, self._error = theirs, theirs - right
        self._off = trials.differs(theirs, right)
        self._parts_off = np.abs(self._theirs - self._right) > self._slack
        # M is symmetric, so accelerations @ M is a force.
        self._mass = _mass_matrices(spec, interpretation)
        self._efforts = np.array([trial[WHOLE].effort for trial in self._calls])[:, :, None]

    def accelerations(self) -> list[int]:
        """Return which accelerations are wrong."""
        return np.flatnonzero(self._off.any(axis=(0, 1))).tolist()

    def conserves_energy(self, *, driven: bool) -> bool:
        """Whether the rig's energy changes at the rate of the effort's power, and at no other.

        An error e in the accelerations adds q̇ᵀ M e to that rate, so no integrator is needed.
        """
        way = WHOLE if driven else VELOCITY
        velocities = np.array([[trial[way].state[2:]] for trial in self._calls])
        momenta = velocities @ self._mass
        power = (momenta * self._error[:, [way]]).sum(axis=(1, 2))
        return bool((np.abs(power) <= (np.abs(momenta) * self._slack).sum(axis=(1, 2))).all())

    def parts(self) -> list[str]:
        """Return which of inertia, gravity, velocity terms and input are wrong."""
        off = np.asarray(self._parts_off.any(axis=(0, 2)))
        gravity, velocity, effort = off[GRAVITY], off[VELOCITY], bool(off[INPUT:].any())
        inertia = False
        if effort and velocity:  # a wrong inertia spoils both, and gravity too as a rule
            own_gravity, own_velocity = not self._follows(GRAVITY), not self._follows(VELOCITY)
            alike = gravity and not (own_gravity or own_velocity)
            inertia = alike or self._input_varies()
            if inertia:  # so the other parts are named only for faults of their own
                gravity = gravity and own_gravity
                velocity = own_velocity
                effort = False
        found = {"inertia": inertia, "gravity": gravity, "velocity terms": velocity}
        names = [name for name, wrong in (found | {"input": effort}).items() if wrong]
        return names or ["velocity terms", "input"]  # they are wrong only when both act

    def _follows(self, way: int) -> bool:
        """Whether a part is off by the same matrix as the input, as a wrong M makes it."""
        ways = [way, *range(INPUT, self._right.shape[1])]
        right, theirs = self._right[:, ways], self._theirs[:, ways]
        fitted = right @ np.linalg.pinv(right, 1e-9) @ theirs
        return bool((np.abs(fitted - theirs) <= 10 * self._slack).all())

    def _input_varies(self) -> bool:
        """Whether the force that an effort seems to make depends on the pose."""
        forces = self._theirs[:, INPUT:] @ self._mass / self._efforts
        by_model = forces.reshape(len(self._spec.models), -1, *forces.shape[1:])
        return bool(np.ptp(by_model, axis=1).max() > CLEAR / 10)

    def example(self) -> Call:
        """Return a call that shows the fault, with as many zeros and round numbers as will do."""
        size = np.abs(self._error).max(axis=2) / self._slack[:, 0]
        clear = size >= min(CLEAR / trials.TOLERANCE, size.max() / 2)
        ways = [GRAVITY, *range(INPUT, size.shape[1]), VELOCITY, WHOLE]
        way = next(way for way in ways if clear[:, way].any())
        call = self._calls[int(clear[:, way].argmax())][way]
        enough = min(CLEAR, self._gap(call) / 2)

        def first(*candidates: Call) -> Call:
            return next((other for other in candidates if self._gap(other) >= enough), call)

        call = first(call._replace(model=type(call.model)()))
        for k in (*range(len(call.state) + len(call.effort)),) * 2:
            values = [*call.state, *call.effort]
            simpler = (0, 1, 2, round(values[k]), round(values[k], 1))
            changed = [(*values[:k], float(value), *values[k + 1 :]) for value in simpler]
            call = first(*(Call(new[:4], new[4:], call.model) for new in changed))
        return call

    def _gap(self, call: Call) -> float:
        try:
            right = self._interpretation.accel(*call)
            return float((np.abs(self._accel(*call) - right) / (1 + np.abs(right))).max())
        except (SettingError, CannotRun):  # one of the two has no answer here
            return 0.0

    def hints(self) -> list[str]:
        """Return what else the answers give away."""
        call, hints = self._calls[trials.REPEATS][WHOLE], []
        if not np.array_equal(self._accel(*call), self._accel(*call)):
            return ["The same arguments give different answers. Keep nothing between calls."]
        if self._is_swapped():
            return ["These are right accelerations, returned in the wrong order. Swap the two."]
        belt_hints = [c.belt_hint for c in self._interpretation.conventions if c.belt_hint]
        if belt_hints and self._is_belt():
            hints += belt_hints
        unused = [name for name in self._spec.fields if self._ignores(call, name)]
        if unused:
            names = ", ".join(f"model.{name}" for name in unused)
            hints += [
                f"The answers do not depend on {names}. The check varies every field, so a "
                "number written in its place fails."
            ]
        rows = np.abs(self._error @ self._mass) > self._slack * np.abs(self._mass).max() / 10
        wrong = rows.any(axis=(0, 1))
        if len(self.accelerations()) == 2 and wrong.sum() == 1:
            hints += [f"Of M q̈ + C q̇ + G = Q, only row {wrong.argmax() + 1} is wrong."]
        if (np.abs(self._error) < self._slack * CLEAR / trials.TOLERANCE).all():
            hints += ["The differences are small. Look for a rounded number, like 1.333 for 4/3."]
        return hints

    def _is_swapped(self) -> bool:
        interpretations = (
            r for r in self._spec.interpretations if r.order == self._interpretation.order
        )
        tables = (
            trials.right_answers(self._spec, interpretation) for interpretation in interpretations
        )
        return any(not trials.differs(self._answers[..., ::-1], right).any() for right in tables)

    def _is_belt(self) -> bool:
        """Whether motor 2 alone does what both should do together."""
        per_unit = self._right[:, INPUT:] / self._efforts
        belt = per_unit.cumsum(axis=1) * self._efforts
        return bool((np.abs(self._theirs[:, INPUT:] - belt) <= self._slack).all())

    def _ignores(self, call: Call, name: str) -> bool:
        model = dataclasses.replace(call.model, **{name: 1.1 * getattr(call.model, name)})
        theirs, right = (
            np.allclose(accel(*call), accel(call.state, call.effort, model), rtol=1e-12, atol=0)
            for accel in (self._accel, self._interpretation.accel)
        )
        return theirs and not right
