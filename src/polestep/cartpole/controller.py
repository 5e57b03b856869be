"""The cart-pole's controller: balance while that can work, and otherwise swing up or let go."""

from dataclasses import replace

from polestep.cartpole.balance import LOST_ANGLE, Balance
from polestep.cartpole.progress import Progress
from polestep.cartpole.rail import RailGuard
from polestep.cartpole.settings import LqrSettings
from polestep.cartpole.swing_up import SwingUp
from polestep.cartpole.target import CartTarget
from polestep.numerics.arrays import State, wrap
from polestep.simulation.compensation import FrictionCompensation

BALANCING, CATCHING, SWINGING, LOST = "balancing", "catching the pole", "swinging up", "lost"
CATCH_ANGLE = 0.6  # rad


class CartPoleController:
    """Swings the pole up by energy shaping, catches it, and then balances it by LQR.

    The catch is an LQR too. Its weights come from the rig's limits (Bryson's rule), since the
    user's weights may suit small errors alone.
    """

    def __init__(self, settings: LqrSettings) -> None:
        self.configure(settings)
        self._compensation = FrictionCompensation(settings.model, settings.rate)
        self._swing, self._rail = SwingUp(settings), RailGuard(settings)
        self._progress = Progress(settings, self._swing)
        weights = (1 / settings.track_limit**2, 1.0, 0.0, 0.0)
        self._catch = Balance(replace(settings, q=weights, r=1 / settings.force_limit**2))
        self.phase, self.target = BALANCING, CartTarget(settings)
        self._time = 0.0

    def control(self, state: State, t: float) -> float:
        """Return the force on the cart."""
        if t == 0:
            self._restart(state)
        elapsed, self._time = t - self._time, t
        lean = abs(wrap(state[1]))
        self.phase = self._next_phase(state, lean)
        if self._may_swing_up:
            self._progress.update(lean, self.phase == BALANCING, elapsed)
        if self.phase == LOST:
            return 0.0
        if self.phase == BALANCING:
            return self._against_friction(float(self.balance.force(state, self.target.cart)), state)
        law = self._catch if self.phase == CATCHING else self._swing
        return self._against_friction(self._rail.limit(law.force(state), state), state)

    @property
    def trouble(self) -> str:
        """Why the swing-up does not succeed, or nothing."""
        return self._progress.trouble if self._may_swing_up else ""

    def configure(self, settings: LqrSettings) -> None:
        """Take new weights, or raise UserError and keep the old gain."""
        self.balance, self._may_swing_up = Balance(settings), settings.swing_up

    def _against_friction(self, force: float, state: State) -> float:
        """Add the rail's dry friction."""
        return self._compensation.added_to((force,), state)[0]

    def _restart(self, state: State) -> None:
        up = abs(wrap(state[1])) < (CATCH_ANGLE if self._may_swing_up else LOST_ANGLE)
        self.phase = BALANCING if up else LOST
        self._swing.restart()
        self._progress.restart()
        self._time = 0.0

    def _next_phase(self, state: State, lean: float) -> str:
        if not self._may_swing_up:
            stood_up = lean < 0.1 and abs(state[3]) < 0.1  # by hand, and not passing at speed
            still_up = self.phase == BALANCING and lean < LOST_ANGLE
            return BALANCING if still_up or stood_up else LOST
        if lean > LOST_ANGLE:
            return SWINGING
        if self.phase == BALANCING:
            return SWINGING if self._rail.must_brake(state) else BALANCING
        if self.phase == CATCHING:
            calm = self.balance.can_hold(state, lean=0.1, force_share=0.7, track_share=0.7)
            return BALANCING if calm and not self._rail.must_brake(state) else CATCHING
        caught = self._catch.can_hold(state, lean=CATCH_ANGLE, force_share=2.0, track_share=0.9)
        return CATCHING if caught else SWINGING
