"""The cart-pole's controller: balance while that can work, and otherwise swing up or let go."""

import math

from polestep.cartpole.balance import CATCH_ANGLE, LOST_ANGLE, Balance
from polestep.cartpole.settings import LqrSettings
from polestep.cartpole.swing_up import SwingUp
from polestep.errors import UserError
from polestep.numerics.feedback import Feedback
from polestep.numerics.plant import Pair, State, clip, wrap

BALANCING, SWINGING, LOST = "balancing", "swinging up", "lost"


class CartPoleController(Feedback):
    """`phase` says which law gave the last force."""

    def __init__(self, settings: LqrSettings) -> None:
        self.configure(settings)
        super().__init__(settings.model, settings.model.linearize()[0], settings)
        self._swing = SwingUp(settings)
        self.phase, self.target = BALANCING, 0.0

    def configure(self, settings: LqrSettings) -> None:
        """Take new weights, or raise UserError and keep the old gain."""
        self.balance, self._swings = Balance(settings), settings.swing_up

    def aim(self, target: float) -> None:
        """Send the cart to a position, or as near to it as is safe."""
        if not math.isfinite(target):
            raise UserError(f"the target is {target}; send a position in metres")
        self.target = clip(target, -self.balance.reach, self.balance.reach)

    def _restart(self, state: State) -> None:
        up = abs(wrap(state[1])) < (CATCH_ANGLE if self._swings else LOST_ANGLE)
        self.phase = BALANCING if up else LOST

    def _law(self, state: State, elapsed: float) -> Pair:
        lean = abs(wrap(state[1]))
        if self.phase == BALANCING:
            up = lean < LOST_ANGLE and not (self._swings and self._swing.must_brake(state))
        elif self._swings:
            up = self.balance.can_catch(state) and not self._swing.must_brake(state)
        else:  # only a pole that someone has stood up again, not one that whirls past
            up = lean < 0.1 and abs(state[3]) < 0.1
        self.phase = BALANCING if up else SWINGING if self._swings else LOST
        if up:
            return self.balance.force(state, self.target), 0.0
        return self._swing.force(state) if self._swings else 0.0, 0.0
