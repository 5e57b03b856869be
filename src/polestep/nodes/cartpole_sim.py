"""The simulated cart-pole: `joint_commands` and `disturbance` in, `joint_states` out."""

from geometry_msgs.msg import PointStamped
from std_msgs.msg import Float64
from visualization_msgs.msg import Marker

from polestep.cartpole.rig import RIG
from polestep.cartpole.settings import CartPoleSimSettings
from polestep.ros.main_loop import MainLoop
from polestep.ros.markers import ORANGE, marker, to_point
from polestep.ros.messages import read_point
from polestep.ros.plant import PlantNode
from polestep.ros.process import run

# The arrow that shows the force, in metres.
_LENGTH_AT_FORCE_LIMIT = 0.6
_SHORTEST_ARROW = 0.01
_CART_SIDE = 0.11  # from the cart's centre
_BEHIND_THE_RAIL = 0.07
_SHAFT_WIDTH = 0.03
_HEAD_WIDTH = 0.06
_HEAD_LENGTH = 0.07


class CartPoleSim(PlantNode[CartPoleSimSettings]):
    """Simulates the cart-pole at `rate`, under the newest command.

    `PlantNode` adds what every simulated plant has: the topics `energy/*` and `markers`, and the
    services `reset`, `step` and `pause`.
    """

    def __init__(self) -> None:
        super().__init__(RIG, publishes="joint_states")
        self.joints.subscribe_to_commands("joint_commands", self.timeline.command)
        self.joints.subscribe_to_pushes("disturbance", self.timeline.disturb)

        self.subscribe(PointStamped, "clicked_point", self._on_click, qos=1)
        self._target_publisher = self.create_publisher(Float64, "cart_target", 1)

        # Each tick simulates one period, reads the sensor, and publishes `joint_states`.
        self.main_loop = MainLoop(self.timeline.period, self.timeline.tick)

    def draw_markers(self) -> list[Marker]:
        """Draw the force on the cart as an arrow that starts at the cart's side."""
        force = self.simulator.effort[0] + self.simulator.push[0]
        length = _LENGTH_AT_FORCE_LIMIT * force / self.settings.force_limit
        cart = self.simulator.state[0]
        tail = cart + _CART_SIDE if force > 0 else cart - _CART_SIDE
        points = []
        if abs(length) > _SHORTEST_ARROW:
            points = [to_point((x, _BEHIND_THE_RAIL, 0.0)) for x in (tail, tail + length)]
        scale = (_SHAFT_WIDTH, _HEAD_WIDTH, min(_HEAD_LENGTH, abs(length) / 2))
        return [marker("force", Marker.ARROW, self.frame("world"), ORANGE, scale, points)]

    def _on_click(self, message: PointStamped) -> None:
        """Pass a click in RViz on as `cart_target`, for whichever controller runs."""
        x, _, _ = read_point(message, self.frame("world"))
        self._target_publisher.publish(Float64(data=x))


def main() -> None:
    """Run the node."""
    run(CartPoleSim)
