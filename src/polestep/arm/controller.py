"""Computed torque: cancel the arm's dynamics, and let the error decay as ë + kd ė + kp e = 0.

With the reference r and the error e = r − q, the torque is

    τ = M (r̈ + kd ė + kp e + ki ∫ e dt) + C q̇ + G + B (ṙ + e kp / kd)

The integral, which is off by default, takes up a load that the model lacks.

The friction B, both viscous and dry, is met at the speed that the joint should have, not at
the measured one. In a small arm friction outweighs inertia, and a measured speed only repeats the
last torque.
"""

import numpy as np

from polestep.arm.model import motor_torques
from polestep.arm.settings import ArmControllerSettings
from polestep.arm.target import ArmTarget
from polestep.numerics.arrays import Pair, State, clip, wrap
from polestep.simulation.plant import dry_friction

STILL = (0.0, 0.0)


def sampled_gains(kp: float, kd: float, dt: float) -> Pair:
    """Return the gains that give the same poles when the torque is held for `dt`."""
    z1, z2 = np.exp(np.roots([1.0, kd, kp]) * dt)
    return float(((1 - z1) * (1 - z2)).real / dt**2), float((3 - z1 - z2 - z1 * z2).real / (2 * dt))


class ArmController:
    """Makes the arm follow the smooth path of its `target`."""

    def __init__(self, settings: ArmControllerSettings) -> None:
        self.target = ArmTarget(settings)
        self.saturated, self._time = False, 0.0
        self._integral = STILL  # ki ∫ e dt of each joint, in rad/s²
        self.configure(settings)

    def configure(self, settings: ArmControllerSettings) -> None:
        """Take new gains, a new circle or a new mode."""
        self.target.configure(settings)
        kp, kd = sampled_gains(settings.kp, settings.kd, 1 / settings.rate)
        self._gains = kp, kd, settings.ki * kp / settings.kp
        self._closing_rate = min(kp / kd, settings.rate) if kd > 0 else 0.0  # 1/s

    def control(self, state: State, t: float) -> Pair:
        """Return the two torques."""
        self.target.advance(state, t)
        settings, reference = self.target.settings, self.target.reference
        arm, half, (kp, kd, ki) = settings.model, 0.5 / settings.rate, self._gains
        if t == 0 or not ki or not reference.now:
            self._integral, self._time = STILL, t
        q1, q2, v1, v2 = state
        midway = q1 + half * v1, q2 + half * v2  # the torque is held, so aim at mid-period
        if not (now := reference.now):
            weight = motor_torques(arm, midway, STILL, STILL)
            return self._limit(*weight) if settings.mode == "gravity" else self._limit(0.0, 0.0)
        soon = reference.ahead(half)
        f1, f2 = soon.acceleration
        e1, e2 = wrap(now.position[0] - q1), wrap(now.position[1] - q2)
        (i1, i2), elapsed, self._time = self._integral, t - self._time, t
        if not self.saturated:  # or the integral would wind up, and overshoot afterwards
            self._integral = i1 + ki * e1 * elapsed, i2 + ki * e2 * elapsed
        a1 = f1 + kd * (now.velocity[0] - v1) + kp * e1 + i1
        a2 = f2 + kd * (now.velocity[1] - v2) + kp * e2 + i2
        w1, w2 = v1 + half * f1, v2 + half * f2
        u1, u2 = motor_torques(arm, midway, (w1, w2), (a1, a2))
        (r1, r2), closing = soon.velocity, self._closing_rate
        drag1, drag2 = self._friction((v1, v2), (r1 + closing * e1, r2 + closing * e2))
        return self._limit(u1 + drag1, u2 + drag2)

    def _friction(self, speeds: Pair, wanted: Pair) -> Pair:
        """Return the torques that overcome viscous and dry friction at the wanted speeds."""
        arm, period = self.target.settings.model, 1 / self.target.settings.rate
        torques = [arm.friction1 * wanted[0], arm.friction2 * wanted[1]]
        for joint, friction in enumerate(dry_friction(arm)):
            torques[joint] += friction.to_overcome(speeds[joint], wanted[joint], period)
        return torques[0], torques[1]

    def _limit(self, u1: float, u2: float) -> Pair:
        most1, most2 = self.target.settings.torque_limit
        self.saturated = abs(u1) > most1 > 0 or abs(u2) > most2 > 0  # a passive joint is not
        return clip(u1, -most1, most1), clip(u2, -most2, most2)
