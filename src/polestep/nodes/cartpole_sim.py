"""The simulated cart-pole."""

from visualization_msgs.msg import Marker

from polestep.cartpole.settings import CartPoleSimSettings
from polestep.cartpole.simulator import CartPoleSimulator
from polestep.nodes._markers import ORANGE, marker, point
from polestep.nodes._plant import PlantNode
from polestep.nodes._process import run

FULL_FORCE = 0.6  # m of arrow at the force limit


class CartPoleSim(PlantNode[CartPoleSimSettings]):
    """Draws the force on the cart as an arrow."""

    def __init__(self) -> None:
        super().__init__("cartpole_sim", CartPoleSimSettings, CartPoleSimulator)

    def markers(self) -> list[Marker]:
        """Return the arrow, which points away from the cart's side."""
        force = self.simulator.effort[0] + self.simulator.push[0]
        length = FULL_FORCE * force / self.settings.force_limit
        side = self.simulator.state[0] + (0.11 if force > 0 else -0.11)
        ends = [point((x, 0.07, 0.0)) for x in (side, side + length)] if abs(length) > 0.01 else []
        head = min(0.07, abs(length) / 2)
        return [
            marker("force", Marker.ARROW, self.frame("world"), ORANGE, (0.03, 0.06, head), ends)
        ]


def main() -> None:
    """Run the node."""
    run(CartPoleSim)


if __name__ == "__main__":
    main()
