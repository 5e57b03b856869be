"""The cart-pole's controller: `joint_states` and `cart_target` in, `joint_commands` out."""

from std_msgs.msg import Float64

from polestep.cartpole.controller import LOST, CartPoleController
from polestep.cartpole.rig import RIG
from polestep.cartpole.settings import LqrSettings
from polestep.control.feedback import Feedback
from polestep.ros.controller import ControllerHealth
from polestep.ros.controller_file import ControllerFile
from polestep.ros.diagnostics import OK, WARN, Status
from polestep.ros.joint_channel import JointChannel
from polestep.ros.node import RigNode
from polestep.ros.process import run
from polestep.simulation.sensor import Reading

_LOST = "lost the pole, so the force is zero; call reset, or set swing_up"


class CartPoleLqr(RigNode[LqrSettings]):
    """Has no timer: it answers each state at once, under that state's stamp.

    With `--controller FILE`, that file takes the place of the LQR and the swing-up.
    """

    def __init__(self) -> None:
        super().__init__("cartpole_lqr", LqrSettings, RIG)
        self._controller = CartPoleController(self.settings)
        self._target = self._controller.target
        self._file = ControllerFile.if_named(
            self, self._target, law_keys=("q", "r", "swing_up"), target_inputs=("cart_target",)
        )
        self._feedback = Feedback(self._file or self._controller, self.settings)
        self._health = ControllerHealth(self.diagnostics, self._feedback, self.settings.rate)
        self._phase = self._trouble = ""

        self._joints = JointChannel(self, publishes="joint_commands")
        self._joints.subscribe_to_states("joint_states", self._on_state)
        self.subscribe(Float64, "cart_target", self._on_target, qos=1)

    def reconfigure(self, settings: LqrSettings) -> None:
        """Design the gain for a new `q` or `r`."""
        if self._file:
            self._file.refuse_changes(settings)
        self._controller.configure(settings)

    def diagnose(self) -> Status:
        """Give the phase, the gain and the target."""
        if self._file:
            return self._health.status(self._file.status({"target": self._target.cart}))
        controller = self._controller
        gain = ", ".join(f"{k:.6g}" for k in controller.balance.design.gain[0])
        values: dict[str, object] = {"gain": f"[{gain}]", "target": self._target.cart}
        problem = _LOST if controller.phase == LOST else controller.trouble
        status = Status(WARN if problem else OK, problem or controller.phase, values)
        return self._health.status(status)

    def _on_state(self, stamp: int, reading: Reading) -> None:
        efforts = self._feedback.answer(stamp or self.now(), reading)
        self._joints.publish_command(stamp, efforts)
        self._health.note_answer()
        self._announce_changes()

    def _on_target(self, message: Float64) -> None:
        self._target.go_near(message.data)
        if (target := self._target.cart) != message.data:
            self.warn(
                "cart_target", f"{message.data:g} m is too near an end; going to {target:g} m"
            )
        self.diagnostics.announce(target)

    def _announce_changes(self) -> None:
        """Publish a new phase or target at once, and log why the pole stays down."""
        phase, trouble = self._controller.phase, self._controller.trouble
        if trouble and not self._trouble:
            self.get_logger().warning(trouble)
        if phase != self._phase:
            if phase == LOST:
                self.get_logger().warning(_LOST)
            self.diagnostics.publish()
        self._phase, self._trouble = phase, trouble
        self.diagnostics.announce(self._target.cart)


def main() -> None:
    """Run the node."""
    run(CartPoleLqr)
