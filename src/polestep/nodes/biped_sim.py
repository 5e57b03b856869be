"""MuJoCo behind emulated servos on a pty; `push` in, and `imu` and `ground_truth` out."""

import math
import time

from geometry_msgs.msg import Wrench
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu
from std_srvs.srv import Trigger

from polestep.biped.imu.attitude import ImuReading
from polestep.biped.physics.simulated_imu import slowed
from polestep.biped.rig import RIG
from polestep.biped.settings import PhysicsSettings
from polestep.kondo.emulator import EmulatedBus, PtyServer, servos_for
from polestep.kondo.wire.frames import BAUDS
from polestep.nodes._biped_messages import imu_message, odometry_message
from polestep.numerics.arrays import SECOND
from polestep.rig.config.loader import load_config
from polestep.rig.config.urdf import build_urdf
from polestep.ros.diagnostics import ERROR, Status
from polestep.ros.messages import to_stamp
from polestep.ros.node import RigNode
from polestep.ros.process import run
from polestep.ros.rclpy_internals import DeferredService
from polestep.settings.errors import UserError
from polestep.settings.fields import flatten
from polestep.settings.optional import require

_PHYSICS_RATE, _PUBLISH_RATE = 200.0, 50.0  # Hz
_LONGEST_ADVANCE = 0.04  # s; time lost beyond this is not made up for
_LEVEL_FOR = 4.0  # s after the bridge has taken hold, so that the gait has checked its IMU
_HARDEST_PUSH = 100.0  # N, and N·m


class _AnyBaudBus(EmulatedBus):
    """Servos that hear every baud rate, so that the bridge's needs no twin here."""

    def receive(self, data: bytes, baud: int, now: float) -> list[tuple[float, bytes]]:
        return super().receive(data, BAUDS[0], now)


class BipedSim(RigNode[PhysicsSettings]):
    """Runs on wall time, as servos do. The robot stands until the bridge takes over."""

    def __init__(self) -> None:
        require("Physics", "mujoco")
        from polestep.biped.physics.world import Physics

        super().__init__("biped_sim", PhysicsSettings, RIG)
        urdf = build_urdf(load_config(RIG, defaults=flatten(self.settings)))
        self._physics = Physics(urdf, self.settings)
        self._servers = []
        for port, joints in self.settings.joints.by_port(self.settings.port).items():
            servos = servos_for(joints, self._physics.shafts, baud=BAUDS[0])
            self._servers.append(PtyServer(_AnyBaudBus(servos, timed=False), port))
        self._physics.reset()  # since servos start limp
        self._fallen, self._resets, self._advanced = False, 0, time.monotonic()
        self._level_until = _LEVEL_FOR
        self._paused = 0.0  # s of wall time that the physics has lost since the last reading
        self._truth = self.create_publisher(Odometry, "ground_truth", 10)
        self._imu = self.create_publisher(Imu, "imu", 20)
        self.subscribe_to_events(Wrench, "push", self._on_push)
        self._reset_sent = 0  # ns on the wall clock, when the last reset was asked for
        self._reset = DeferredService(self, Trigger, "reset", self._on_reset)
        self.diagnostics.expect_rate(_PUBLISH_RATE)
        self.every(1 / _PHYSICS_RATE, self._advance)
        self.every(1 / _PUBLISH_RATE, self._publish)
        for server in self._servers:
            server.start()

    def _advance(self) -> None:
        before, self._advanced = self._advanced, time.monotonic()
        now = time.time_ns()
        physics = self._physics
        if not physics.is_driven or physics.is_held:
            self._level_until = physics.time + _LEVEL_FOR
        is_level = physics.time < self._level_until
        physics.floor_slope = (0.0, 0.0) if is_level else self.settings.floor_slope
        elapsed = self._advanced - before
        self._paused += max(0.0, elapsed - _LONGEST_ADVANCE)
        physics.advance(min(elapsed, _LONGEST_ADVANCE))
        for reading in physics.imu.take(physics.time):
            age = physics.time - reading.time
            self._publish_imu(reading, stamp=now - round(age * SECOND))

    def _publish_imu(self, reading: ImuReading, stamp: int) -> None:
        message = imu_message(slowed(reading, self._paused))
        self._paused = 0.0
        message.header.stamp = to_stamp(stamp)
        message.header.frame_id = self.frame("imu_link")
        self._imu.publish(message)

    def _on_push(self, message: Wrench) -> None:
        force, torque = ((v.x, v.y, v.z) for v in (message.force, message.torque))
        if not all(abs(value) <= _HARDEST_PUSH for value in (*force, *torque)):
            raise UserError(f"each number must be within ±{_HARDEST_PUSH:g}, in N and N·m")
        self._physics.push(force, torque)

    def _publish(self) -> None:
        self.diagnostics.count_cycle()
        self._truth.publish(odometry_message(self, to_stamp(time.time_ns()), self._physics))
        if self._physics.fallen and not self._fallen:
            self._fallen = True
            self.get_logger().error(self.diagnose().message)
            self.diagnostics.publish()

    def _on_reset(self) -> None:
        """The bridge hears of it in the diagnostics, and enables unless a stop was sent since."""
        for call in self._reset.take_all():
            self._physics.reset(hold=self._fallen or any(self._physics.floor_slope))
            self._fallen, self._resets = False, self._resets + 1
            self._reset_sent = call.header.source_timestamp or time.time_ns()
            self.diagnostics.publish()
            self._reset.answer(call, success=True, message="Standing at the origin.")

    def diagnose(self) -> Status:
        status = Status(message="upright")
        if self._fallen:
            status = Status(ERROR, "The robot has fallen. Call reset to stand it up.")
        status.values["tilt"] = f"{math.degrees(self._physics.tilt):.1f}"
        status.values["fallen"] = self._fallen
        status.values["resets"] = self._resets
        status.values["reset_sent"] = self._reset_sent
        return status

    def close(self) -> None:
        for server in self._servers:
            server.stop()


def main() -> None:
    run(BipedSim)


if __name__ == "__main__":
    main()
