"""Swing the pole up by shaping its energy.

The force sets the acceleration a of the whole machine's centre of mass. With J = I + m lg²,
ω² = m g lg / J, s = θ̇ / ω and μ = (m lg)² / (M + m) J, the energy about that centre is

    E = (1 − μ cos² θ) s² / 2 + cos θ − 1

in units of m g lg. It is zero upright, and changes at Ė = −ω (a / g) s cos θ, less friction. So
an a with the sign of E s cos θ drives it to zero. On its way over the last angle φ to the top, a
pivot with the damping ratio ζ takes 8 ζ (1 − cos φ/2), and Coulomb friction c takes c φ / m g lg,
so the law aims that much higher.

The constants have no units: ω, the track and the force limit scale them to any cart.
"""

import math

from polestep.cartpole.model import centre_of_mass, masses, swing_frequency
from polestep.cartpole.settings import LqrSettings
from polestep.numerics.arrays import State, clip

PUMP = 2.5  # the rate at which the error in E decays, as a multiple of ω
PUMP_PER_PERIOD = 0.6  # and the largest share of that error to remove in one period
WEAK_LEVER = 0.3  # below this (s cos θ)² a push does little, so the law eases off
CENTRE, DAMP = 0.06, 0.6  # the pull to the middle of the track, in ω² and ω
OVERDRIVE = 1.5  # asks more than a weak motor has, so that centring does not weaken the swing
KICK = 0.2  # a pole that hangs still is treated as moving at this s
LEARN = 0.1  # added to ζ for each unit of E by which a swing keeps falling short
STALLED = 0.03  # a swing that gains less E than this has stopped growing
MOST_LEARNT = 0.15


class SwingUp:
    """The force while the pole is too far down for LQR. `RailGuard` then limits it."""

    def __init__(self, settings: LqrSettings) -> None:
        model = self._model = settings.model
        self._mass, self._period = model.cart_mass + model.pole_mass, 1 / settings.rate
        omega = self._omega = swing_frequency(model)
        self._pump = min(PUMP, PUMP_PER_PERIOD / (omega * self._period))
        # In m/s², what the motor can give, and what the rail has room for in half a swing.
        self.motor, self.rail = settings.force_limit / self._mass, omega**2 * settings.track_limit
        _, moment, inertia = masses(model)
        self._mu = moment**2 / (self._mass * inertia)
        self._coulomb = model.pole_coulomb / (moment * model.gravity)
        self._damping = model.pole_friction / (2 * omega * inertia)
        self.restart()

    def restart(self) -> None:
        """Forget the swings so far."""
        self._learnt_damping, self._last_height = 0.0, -2.0
        self._last_theta = self._last_w = 0.0

    def force(self, state: State) -> float:
        """Return the force to hold for the coming period."""
        self._learn(state)
        omega = self._omega
        _, theta, v, w = self._model.step(state, 0.0, self._period / 2)  # the middle of the period
        swing, cosine = w / omega, math.cos(theta)
        if abs(swing) < KICK and cosine < -0.9:
            swing = math.copysign(KICK, swing)
        lever = swing * cosine
        push = self._pump * self._excess_energy(state) * lever / (lever**2 + WEAK_LEVER)
        most = min(OVERDRIVE * self.motor, self.rail)
        position, velocity = centre_of_mass(self._model, state)
        centring = CENTRE * omega**2 * position + DAMP * omega * velocity
        acceleration = clip(self._model.gravity * push, -most, most) - centring
        return self._mass * acceleration + self._model.cart_friction * v

    def _excess_energy(self, state: State) -> float:
        """Return E, less what friction will take on the way to the top."""
        _, theta, _, w = state
        mu, cosine = self._mu, math.cos(theta)
        energy = (1 - mu * cosine**2) * (w / self._omega) ** 2 / 2 + cosine - 1
        angle_to_top = (-theta if w > 0 else theta) % math.tau
        damping = self._damping + self._learnt_damping
        return (
            energy - 8 * damping * (1 - math.cos(angle_to_top / 2)) - self._coulomb * angle_to_top
        )

    def _learn(self, state: State) -> None:
        """Allow for friction that the model lacks, by how high the swings go."""
        _, theta, _, w = state
        height = math.cos(theta) - 1
        if w * self._last_w < 0:  # the pole turns back
            if -1.5 < height < self._last_height + STALLED:
                self._learnt_damping = min(self._learnt_damping - LEARN * height, MOST_LEARNT)
            self._last_height = height
        elif height > -1 and math.sin(theta) * math.sin(self._last_theta) < 0:  # it passes the top
            self._learnt_damping *= 0.7
        self._last_theta, self._last_w = theta, w
