"""Take the energy out of a mechanism that swings about in any way, and bring it near hanging.

Each motor pulls its joint to a set point r, as a stiff spring and a damper would:

    u = G(q₀) − k (q − q₀ − r) − d q̇

With r = 0 that can only lose energy, but slowly, since the free joints hardly feel it. So r is
chosen anew several times a swing, as a hand moves to still a swinging load: each of a few values
is tried in a short simulation, and the one that leaves the least energy is taken.
"""

import math

import numpy as np

from polestep.mechanism.scaled_system import ScaledSystem
from polestep.numerics.arrays import Array, State, clip
from polestep.simulation.plant import without_dry_friction

_SPRING, _DAMPING = 10.0, 6.0  # k and d, in units of ω and of the inertia that the motor feels
_SET_POINTS = (0, -0.4, 0.4, -1, 1, -2, 2)  # in natural units, and less as the swing dies away
_CHOICE_TIME, _STEP_TIME = 0.3, 0.1  # in units of 1 / ω
_STEPS = 13  # of a trial at its set point, and then again at 0
_TRAVEL_SHARE = 0.85  # of a joint's range


class Damper:
    """`state` is the one that it leads to."""

    def __init__(self, system: ScaledSystem) -> None:
        model = system.model
        self._system, self.state = system, model.hanging
        # The motors' dry friction is cancelled, and that of the other joints only helps.
        self._step = without_dry_friction(model).step
        self._motors = np.flatnonzero(system.driven).tolist()
        self._holding = model.gravity_torque(self.state).tolist()
        inertia = 1 / np.linalg.inv(model.mass_matrix(self.state)).diagonal()
        omega = min(system.omega, system.rate / _DAMPING)  # or the sampled damper would chatter
        self._spring = (_SPRING * inertia * omega**2).tolist()
        self._damping = (_DAMPING * inertia * omega).tolist()
        margin = (1 - _TRAVEL_SHARE) / 2 * np.nan_to_num(np.ptp(system.travel, axis=1), posinf=0)
        self._travel = (system.travel + np.outer(margin, (1, -1))).tolist()
        self._least_energy = model.energy(self.state)
        upright = model.energy(model.upright) - self._least_energy
        self._full_swing = upright or float(inertia @ system.state_units[len(inertia) :] ** 2)
        self._set_points, self._chosen_at, self._turn = [0.0] * len(inertia), -math.inf, 0

    def efforts(self, state: State, t: float) -> Array:
        """Return each motor's effort."""
        if not 0 <= (t - self._chosen_at) * self._system.omega < _CHOICE_TIME:
            self._chosen_at = t
            self._choose(state)
        return np.array(self._pull(state, self._centres(state, self._set_points)))

    def restart(self) -> None:
        """Forget the set points."""
        self._set_points, self._chosen_at, self._turn = [0.0] * len(self._spring), -math.inf, 0

    def _choose(self, state: State) -> None:
        """The motors take turns, so that a choice costs the same for any number of them."""
        self._turn += 1
        joint, before = self._motors[self._turn % len(self._motors)], self._set_points
        energy = max(self._system.model.energy(state) - self._least_energy, 0.0)
        size = min(1.0, 3 * math.sqrt(energy / self._full_swing))
        size *= float(self._system.state_units[joint])
        choices = ([*before[:joint], size * r, *before[joint + 1 :]] for r in _SET_POINTS)
        self._set_points = min(choices, key=lambda choice: self._energy_left(state, choice))

    def _energy_left(self, state: State, set_points: list[float]) -> float:
        """Simulate a choice. A joint that comes near a stop counts as much energy."""
        system, overrun = self._system, 0.0
        dt = _STEP_TIME / system.omega
        substeps, at_rest = system.substeps(dt), self._centres(state, [0.0] * len(set_points))
        try:
            for centres in (self._centres(state, set_points), at_rest):
                for _ in range(_STEPS * substeps):
                    state = self._step(state, self._pull(state, centres), dt / substeps)
                    for position, (low, high) in zip(state, self._travel, strict=False):
                        overrun += abs(position - clip(position, low, high))
            energy = system.model.energy(state) + 10 * self._full_swing * overrun
        except (ValueError, OverflowError):  # it whirls too fast for these long steps
            return math.inf
        for joint in self._motors:
            stretch = state[joint] - at_rest[joint]
            energy += self._spring[joint] * stretch * stretch / 2 - self._holding[joint] * stretch
        return energy if math.isfinite(energy) else math.inf

    def _centres(self, state: State, set_points: list[float]) -> list[float]:
        """Return q₀ + r, in the turn that each joint is in."""
        hanging = np.subtract(state, self._system.error(state, self.state))
        centres: list[float] = (hanging[: len(set_points)] + set_points).tolist()
        return centres

    def _pull(self, state: State, centres: list[float]) -> tuple[float, ...]:
        efforts, joints = [], len(centres)
        for joint, limit in zip(self._motors, self._system.effort_limits, strict=True):
            spring = self._spring[joint] * (centres[joint] - state[joint])
            effort = self._holding[joint] + spring - self._damping[joint] * state[joints + joint]
            efforts.append(clip(effort, -limit, limit))
        return tuple(efforts)
