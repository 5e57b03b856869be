"""The simulated cart-pole: `joint_commands` and `disturbance` in, `joint_states` out."""

from geometry_msgs.msg import PointStamped
from std_msgs.msg import Float64
from visualization_msgs.msg import Marker

from polestep.cartpole.rig import RIG
from polestep.cartpole.settings import CartPoleSimSettings
from polestep.ros.diagnostics import Status
from polestep.ros.joint_channel import JointChannel
from polestep.ros.main_loop import MainLoop
from polestep.ros.markers import ORANGE, marker, to_point
from polestep.ros.messages import read_point
from polestep.ros.node import RigNode
from polestep.ros.plant import Displays, PlantClock, PlantHealth
from polestep.ros.process import run
from polestep.ros.recorder_wait import RecorderWait
from polestep.simulation.sensor import Reading
from polestep.simulation.stops import SimulatorWithStops
from polestep.simulation.timeline import Timeline

FULL_FORCE = 0.6  # m of arrow at the force limit


class CartPoleSim(RigNode[CartPoleSimSettings]):
    """Each tick of the timeline simulates one period, and publishes the new state."""

    def __init__(self) -> None:
        super().__init__("cartpole_sim", CartPoleSimSettings, RIG)
        self._simulator = SimulatorWithStops(self.settings)
        self._joints = JointChannel(self, publishes="joint_states")
        self._stamps = PlantClock(self)
        self._displays = Displays(self, self._simulator, self._force_arrow)
        recorder = RecorderWait(self, self._joints.publisher)
        timeline = Timeline(self._simulator, self._stamps.now, self._publish, recorder.is_over)
        self._timeline = timeline
        self._health = PlantHealth(self.diagnostics, timeline)

        self._joints.subscribe_to_commands("joint_commands", timeline.command)
        self._joints.subscribe_to_pushes("disturbance", timeline.disturb)
        self._targets = self.create_publisher(Float64, "cart_target", 1)
        self.subscribe(PointStamped, "clicked_point", self._on_click, qos=1)
        self.serve_trigger("reset", timeline.reset)
        self.serve_trigger("step", timeline.step)
        self.serve_switch("pause", timeline.pause)
        self.main_loop = MainLoop(timeline.period, timeline.tick)

    def reconfigure(self, settings: CartPoleSimSettings) -> None:
        """Run at a new `real_time_factor`."""
        self._timeline.configure(settings)
        self.main_loop = MainLoop(self._timeline.period, self._timeline.tick)

    def diagnose(self) -> Status:
        """Say whether the plant runs, or what it waits for."""
        return self._health.status()

    def _publish(self, stamp: int, reading: Reading) -> None:
        self._stamps.publish(stamp)
        self._joints.publish_state(stamp, reading, self._simulator.effort)
        self.diagnostics.count_cycle()
        self._displays.update()

    def _on_click(self, message: PointStamped) -> None:
        """Pass a click in RViz on as `cart_target`, for whichever controller runs."""
        x, _, _ = read_point(message, self.frame("world"))
        self._targets.publish(Float64(data=x))

    def _force_arrow(self) -> list[Marker]:
        """Draw the force on the cart, pointing away from the cart's side."""
        force = self._simulator.effort[0] + self._simulator.push[0]
        length = FULL_FORCE * force / self.settings.force_limit
        side = self._simulator.state[0] + (0.11 if force > 0 else -0.11)
        ends = [(side, 0.07, 0.0), (side + length, 0.07, 0.0)] if abs(length) > 0.01 else []
        scale = (0.03, 0.06, min(0.07, abs(length) / 2))  # the shaft's width, and the head's size
        frame = self.frame("world")
        return [marker("force", Marker.ARROW, frame, ORANGE, scale, map(to_point, ends))]


def main() -> None:
    """Run the node."""
    run(CartPoleSim)


if __name__ == "__main__":
    main()
