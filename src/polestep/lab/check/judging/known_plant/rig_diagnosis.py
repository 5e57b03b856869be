"""Find what is wrong with a function accel(state, effort, model), from its answers alone."""

import dataclasses

import numpy as np

from polestep.lab.base_parameters.terms import GRAVITY, INERTIA, INPUT, VELOCITY
from polestep.lab.check.judging import examples
from polestep.lab.check.judging.examples import CLEAR_GAP
from polestep.lab.check.judging.known_plant import rig_samples
from polestep.lab.check.judging.known_plant.comparison import Comparison
from polestep.lab.check.judging.known_plant.conventions import Interpretation
from polestep.lab.check.judging.known_plant.rig_samples import TOLERANCE, ModelFunction
from polestep.lab.check.judging.sampling import COMBINATION, FRICTION, Samples, times_masses
from polestep.lab.check.machines.spec import CheckSpec
from polestep.lab.check.reporting.report import Example
from polestep.numerics.arrays import Array
from polestep.settings.conversion import SettingError
from polestep.simulation.plant import Plant

# The model gives the friction, so here it is judged as one of the velocity terms.
_MOTION = (VELOCITY, FRICTION)
_WITH_NO_EFFORT = (GRAVITY, *_MOTION)
_EVERY_PART = (*_WITH_NO_EFFORT, INPUT, COMBINATION)


class Diagnosis:
    """A wrong function beside the right equations of the nearest interpretation."""

    def __init__(
        self,
        spec: CheckSpec,
        function: ModelFunction,
        interpretation: Interpretation,
        comparison: Comparison,
    ) -> None:
        self._spec = spec
        self._function = function
        self._interpretation = interpretation
        self._comparison = comparison
        self._masses = rig_samples.mass_matrices(spec, interpretation)
        self._allowed = TOLERANCE.share * comparison.scales[GRAVITY]  # the error at each pose

    def wrong_accelerations(self) -> list[int]:
        """Return the joints whose acceleration is wrong."""
        return self._comparison.wrong_joints(_EVERY_PART)

    def conserves_energy(self, *, driven: bool) -> bool:
        """Return whether the rig's energy changes only by the efforts' work and by friction."""
        parts = _EVERY_PART if driven else _WITH_NO_EFFORT
        return not self._comparison.changes_the_energy(parts, self._masses)

    def faulty_parts(self) -> list[str]:
        """Return which of the inertia, gravity, the velocity terms and the input are wrong."""
        differing = self._comparison.faulty_parts
        is_wrong = {
            INERTIA: False,
            GRAVITY: GRAVITY in differing,
            VELOCITY: VELOCITY in differing or FRICTION in differing,
            INPUT: INPUT in differing,
        }
        # A wrong inertia spoils both of these, and usually gravity too.
        if is_wrong[INPUT] and is_wrong[VELOCITY]:
            gravity_follows = self._is_distorted_like_the_input((GRAVITY,))
            velocity_follows = self._is_distorted_like_the_input(_MOTION)
            all_follow = is_wrong[GRAVITY] and gravity_follows and velocity_follows
            if all_follow or self._input_depends_on_the_pose():
                # The other parts are then named only for faults of their own.
                is_wrong[INERTIA] = True
                is_wrong[GRAVITY] = is_wrong[GRAVITY] and not gravity_follows
                is_wrong[VELOCITY] = not velocity_follows
                is_wrong[INPUT] = False
        faulty = [part for part in is_wrong if is_wrong[part]]
        if not faulty:  # the answers are wrong only when both of these act
            return [VELOCITY, INPUT]
        return faulty

    def example(self) -> Example | None:
        """Return a call that shows the fault, with the default model and 0s and 1s if possible."""
        spec = self._spec
        simple = examples.simple_states(spec.size.joints, (1.0,) * spec.size.motors)
        default_model = type(spec.models[0])()
        searches = [(model, simple) for model in (default_model, *spec.models)]
        searches += zip(spec.models, rig_samples.trial_states(spec), strict=True)

        order = self._interpretation.state_order
        found: list[tuple[Plant, examples.Mismatch]] = []
        for model, states in searches:
            try:
                right = rig_samples.right_equations(spec, self._interpretation, model)
            except SettingError:  # no real machine has this model under these conventions
                continue
            theirs = rig_samples.their_equations(self._function, model, order)
            mismatch = examples.find_mismatch(theirs, right.accelerations, states)
            if mismatch is None:
                continue
            found.append((model, mismatch))
            if mismatch.gap >= CLEAR_GAP:
                break
        if not found:
            return None

        gaps = np.array([mismatch.gap for _, mismatch in found])
        model, best = found[examples.first_clear(gaps)]
        state = rig_samples.their_state(best.q, best.v, order)
        return Example(
            arguments=spec.arguments(state, best.u, model),
            theirs=best.theirs.tolist(),
            right=best.right.tolist(),
        )

    def hints(self) -> list[str]:
        """Return what else the answers show about the fault."""
        call = rig_samples.probe(self._spec)
        if not np.array_equal(self._function(*call), self._function(*call)):
            return ["The same arguments give different answers. Keep nothing between calls."]
        if self._is_swapped():
            return ["These are right accelerations, returned in the wrong order. Swap the two."]

        hints = []
        for convention in self._interpretation.conventions:
            if convention.belt_hint and self._is_a_belt_drive():
                hints.append(convention.belt_hint)

        unused = [f"model.{name}" for name in self._spec.fields if self._ignores(name)]
        if unused:
            hints.append(
                f"The answers do not depend on {', '.join(unused)}. The check varies every field, "
                "so a number written in its place fails."
            )

        wrong_rows = self._wrong_rows()
        if len(self.wrong_accelerations()) == 2 and len(wrong_rows) == 1:
            hints.append(f"Of M q̈ + C q̇ + G = Q, only row {wrong_rows[0] + 1} is wrong.")

        largest_error = max(errors.max() for errors in self._comparison.errors.values())
        if largest_error < CLEAR_GAP:
            hints.append(
                "The differences are small. Look for a rounded number, like 1.333 for 4/3."
            )
        return hints

    def _is_distorted_like_the_input(self, parts: tuple[str, ...]) -> bool:
        """Return whether one matrix turns both these parts and the input from right into theirs.

        A wrong mass matrix does that.
        """

        def with_the_input(samples: Samples) -> Array:
            stacked = np.array([samples.total(parts), *samples.by_effort])
            return stacked.transpose(2, 0, 1)  # (poses, 1 + efforts, joints)

        right = with_the_input(self._comparison.right)
        theirs = with_the_input(self._comparison.theirs)
        fitted = right @ np.linalg.pinv(right, 1e-9) @ theirs
        errors = np.abs(fitted - theirs).max(axis=(1, 2))
        return bool((errors <= 10 * self._allowed).all())

    def _input_depends_on_the_pose(self) -> bool:
        """Return whether the force that an effort seems to make changes from pose to pose."""
        theirs = self._comparison.theirs
        for added, effort in zip(theirs.by_effort, theirs.u, strict=True):
            force_per_effort = times_masses(self._masses, added) / effort
            by_model = force_per_effort.reshape(len(added), len(self._spec.models), -1)
            if np.ptp(by_model, axis=2).max() > CLEAR_GAP / 10:
                return True
        return False

    def _wrong_rows(self) -> list[int]:
        """Return the rows of M q̈ + C q̇ + G = Q whose forces differ from the right ones."""
        allowed_force = self._allowed * np.abs(self._masses).max() / 10
        is_wrong = np.zeros(self._spec.size.joints, dtype=bool)
        for part in _EVERY_PART:
            forces = times_masses(self._masses, self._comparison.difference(part))
            is_wrong |= (np.abs(forces) > allowed_force).any(axis=1)
        return list(np.flatnonzero(is_wrong).tolist())

    def _is_swapped(self) -> bool:
        """Return whether the two answers would be right in the other order."""
        swapped = self._comparison.theirs.reordered([1, 0])
        for interpretation in self._spec.interpretations:
            if interpretation.state_order != self._interpretation.state_order:
                continue
            right = rig_samples.right_samples(self._spec, interpretation)
            if not Comparison(swapped, right, TOLERANCE).faulty_parts:
                return True
        return False

    def _is_a_belt_drive(self) -> bool:
        """Return whether motor 2 alone does what both motors should do together."""
        right = self._comparison.right
        efforts = right.u[:, None]
        with_a_belt = (right.by_effort / efforts).cumsum(axis=0) * efforts
        errors = np.abs(self._comparison.theirs.by_effort - with_a_belt)
        return bool((errors <= self._allowed).all())

    def _ignores(self, field: str) -> bool:
        """Return whether a field of the model changes the right answer, but not theirs."""
        state, effort, model = rig_samples.probe(self._spec)
        changed = dataclasses.replace(model, **{field: 1.1 * getattr(model, field)})
        q, v, u = np.split(np.array([*state, *effort])[:, None], [2, 4])

        def theirs(model: Plant) -> Array:
            order = self._interpretation.state_order
            return rig_samples.their_equations(self._function, model, order)(q, v, u)

        def right(model: Plant) -> Array:
            equations = rig_samples.right_equations(self._spec, self._interpretation, model)
            return equations.accelerations(q, v, u)

        if not np.allclose(theirs(model), theirs(changed), rtol=1e-12, atol=0):
            return False
        return not np.allclose(right(model), right(changed), rtol=1e-12, atol=0)
