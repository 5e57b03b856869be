"""Swings the pole up, balances it, and takes the cart to `cart_target`."""

from std_msgs.msg import Float64

from polestep.cartpole.controller import LOST, CartPoleController
from polestep.cartpole.settings import LqrSettings
from polestep.nodes._base import OK, WARN, Status
from polestep.nodes._controller import ControllerNode
from polestep.nodes._process import run

_LOST = "lost the pole, so the force is zero; call reset, or set swing_up"


class CartPoleLqr(ControllerNode[LqrSettings, CartPoleController]):
    """`q`, `r` and `swing_up` change live."""

    def __init__(self) -> None:
        super().__init__("cartpole_lqr", LqrSettings, CartPoleController)
        self._phase = self._trouble = ""
        self.subscribe(Float64, "cart_target", self._on_target, qos=1)

    def reconfigure(self, settings: LqrSettings) -> None:
        """Design the new gain."""
        self.controller.configure(settings)

    def describe(self) -> Status:
        """Give the phase, the gain and the target."""
        controller = self.controller
        gain = ", ".join(f"{k:.6g}" for k in controller.balance.design.gain[0])
        values: dict[str, object] = {"gain": f"[{gain}]", "target": controller.target}
        problem = _LOST if controller.phase == LOST else controller.trouble
        return Status(WARN if problem else OK, problem or controller.phase, values)

    def on_answer(self, stamp: int) -> None:
        """Announce a change of phase at once, and log why the pole stays down."""
        if self._trouble != self.controller.trouble:
            if not self._trouble:
                self.get_logger().warning(self.controller.trouble)
            self._trouble = self.controller.trouble
        if self._phase != self.controller.phase:
            self._phase = self.controller.phase
            if self._phase == LOST:
                self.get_logger().warning(_LOST)
            self.report()

    def _on_target(self, message: Float64) -> None:
        self.controller.aim(message.data)
        if (target := self.controller.target) != message.data:
            self.warn(
                "cart_target", f"{message.data:g} m is too near an end; going to {target:g} m"
            )


def main() -> None:
    """Run the node."""
    run(CartPoleLqr)


if __name__ == "__main__":
    main()
