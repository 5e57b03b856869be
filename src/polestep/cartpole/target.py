"""Where the cart should be, with the pole upright."""

import math
from collections.abc import Mapping

from polestep.cartpole.balance import furthest_target
from polestep.cartpole.settings import LqrSettings
from polestep.control.target import Target
from polestep.numerics.arrays import clip
from polestep.settings.errors import UserError


class CartTarget(Target):
    """Stays far enough from the rail's ends for the cart to lean the pole."""

    def __init__(self, settings: LqrSettings) -> None:
        super().__init__(settings)
        self._reach = furthest_target(settings.track_limit, settings.model)

    @property
    def cart(self) -> float:
        """The cart's position, in metres."""
        return self.positions[0]

    def go_near(self, cart: float) -> None:
        """Send the cart to a position, or as near to it as is safe."""
        if not math.isfinite(cart):
            raise UserError(f"the target is {cart}; send a position in metres")
        self.aim({"cart": clip(cart, -self._reach, self._reach)})

    def check(self, positions: Mapping[str, float]) -> None:
        """Raise UserError for a cart that is too near an end, or a pole that is not upright."""
        if abs(cart := positions.get("cart", 0.0)) > self._reach + 1e-9:
            raise UserError(f"{cart:g} m is too near an end; keep within ±{self._reach:.3g} m")
        if positions.get("pole"):
            raise UserError("the pole's target is always 0, which is upright; move only the cart")

    def as_message(self) -> tuple[str, tuple[float]]:
        """Return what `cart_target` would hold."""
        return "cart_target", (self.cart,)
