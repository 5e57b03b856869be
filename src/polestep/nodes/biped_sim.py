"""MuJoCo behind emulated servos on a pty; `ground_truth` out."""

import math
import time
from typing import Any

from nav_msgs.msg import Odometry
from std_srvs.srv import Trigger

from polestep.biped.messages import odometry_message
from polestep.biped.rig import RIG
from polestep.biped.settings import PhysicsSettings
from polestep.config.loader import load_config
from polestep.config.urdf import build_urdf
from polestep.kondo.emulator import EmulatedBus, PtyServer, servos_for
from polestep.kondo.frames import BAUDS
from polestep.optional import require
from polestep.ros.diagnostics import ERROR, Status
from polestep.ros.messages import to_stamp
from polestep.ros.node import RigNode
from polestep.ros.process import run
from polestep.settings import flatten

_PHYSICS_RATE, _PUBLISH_RATE = 200.0, 50.0  # Hz
_LONGEST_ADVANCE = 0.04  # s; time lost beyond this is not made up for


class _AnyBaudBus(EmulatedBus):
    """Servos that hear every baud rate, so that the bridge's needs no twin here."""

    def receive(self, data: bytes, baud: int, now: float) -> list[tuple[float, bytes]]:
        return super().receive(data, BAUDS[0], now)


class BipedSim(RigNode[PhysicsSettings]):
    """Runs on wall time, as servos do. The robot stands until the bridge takes over."""

    def __init__(self) -> None:
        require("Physics", "mujoco")
        from polestep.biped.physics import Physics

        super().__init__("biped_sim", PhysicsSettings, RIG)
        urdf = build_urdf(load_config(RIG, defaults=flatten(self.settings)))
        self._physics = Physics(urdf, self.settings)
        self._servers = []
        for port, joints in self.settings.joints.by_port(self.settings.port).items():
            servos = servos_for(joints, self._physics.shafts, baud=BAUDS[0])
            self._servers.append(PtyServer(_AnyBaudBus(servos, timed=False), port))
        self._physics.reset()  # since servos start limp
        self._fallen, self._advanced = False, time.monotonic()
        self._truth = self.create_publisher(Odometry, "ground_truth", 10)
        self.create_service(Trigger, "reset", self._on_reset)
        self.diagnostics.expect_rate(_PUBLISH_RATE)
        self.every(1 / _PHYSICS_RATE, self._advance)
        self.every(1 / _PUBLISH_RATE, self._publish)
        for server in self._servers:
            server.start()

    def _advance(self) -> None:
        before, self._advanced = self._advanced, time.monotonic()
        self._physics.advance(min(self._advanced - before, _LONGEST_ADVANCE))

    def _publish(self) -> None:
        self.diagnostics.count_cycle()
        self._truth.publish(odometry_message(self, to_stamp(time.time_ns()), self._physics))
        if self._physics.fallen and not self._fallen:
            self._fallen = True
            self.get_logger().error(self.diagnose().message)
            self.diagnostics.publish()

    def _on_reset(self, _: Any, response: Any) -> Any:
        self._physics.reset()
        self._fallen = False
        self.diagnostics.publish()
        response.success, response.message = True, "Standing at the origin."
        return response

    def diagnose(self) -> Status:
        status = Status(message="upright")
        if self._fallen:
            status = Status(ERROR, "The robot has fallen. Call reset to stand it up.")
        status.values["tilt"] = f"{math.degrees(self._physics.tilt):.1f}"
        status.values["fallen"] = self._fallen
        return status

    def close(self) -> None:
        for server in self._servers:
            server.stop()


def main() -> None:
    run(BipedSim)


if __name__ == "__main__":
    main()
