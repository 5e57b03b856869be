"""Measured `joint_states` and `attitude` in; `odom`, the base's virtual joints and `markers` out.

`biped_motion` checks the IMU, and publishes `attitude` only while it trusts it. Under a gait of the
user's own, nobody publishes that, and only then does this node read `imu` itself.
"""

import time

from geometry_msgs.msg import Point, QuaternionStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64
from visualization_msgs.msg import Marker, MarkerArray

from polestep.biped.imu.monitor import ImuMonitor
from polestep.biped.imu.rest import StillJoints
from polestep.biped.legs.robot import BASE_JOINTS
from polestep.biped.legs.rotations import to_angles
from polestep.biped.rig import RIG
from polestep.biped.settings import OdometrySettings
from polestep.biped.walking.odometry import Odometer
from polestep.nodes._biped_messages import MeasuredAngles, odometry_message, read_attitude, read_imu
from polestep.ros.diagnostics import WARN, Status
from polestep.ros.markers import BLUE, GREEN, ORANGE, marker, to_point
from polestep.ros.messages import to_nanoseconds
from polestep.ros.node import SENSOR, RigNode
from polestep.ros.process import run

_MARKER_RATE = 25.0  # Hz


class BipedOdometry(RigNode[OdometrySettings]):
    """Answers each measurement with the base's pose, under the same stamp."""

    def __init__(self) -> None:
        super().__init__("biped_odometry", OdometrySettings, RIG)
        self._odometer = Odometer(self.settings)
        self._measured = MeasuredAngles(self.settings.leg_joints)
        self._own_imu: ImuMonitor | None = ImuMonitor(self.settings)
        self._joints = StillJoints()
        self._undrawn = False
        self._odom = self.create_publisher(Odometry, "odom", 10)
        self._base = self.create_publisher(JointState, "joint_states", 10)
        self._markers = self.create_publisher(MarkerArray, "markers", 1)
        self.subscribe(JointState, "joint_states", self._on_state)
        self.subscribe(QuaternionStamped, "attitude", self._on_attitude)
        self.subscribe(Imu, "imu", self._on_imu, SENSOR)
        self.subscribe(Float64, "slide_angle", lambda angle: self._odometer.slide_to(angle.data))
        self.every(1 / _MARKER_RATE, self._draw)

    def _on_attitude(self, message: QuaternionStamped) -> None:
        self._own_imu = None
        if self.settings.use_imu:
            self._odometer.orient(time.monotonic(), read_attitude(message))

    def _on_imu(self, message: Imu) -> None:
        if self._own_imu is None or self.count_publishers("attitude"):
            self._own_imu = None  # for good: an IMU that was refused stays so if the gait ends
            return
        now, imu = time.monotonic(), self._own_imu
        imu.take(now, read_imu(message), self._joints.are_still)
        if imu.is_usable(now) and imu.attitude.bias.is_known:
            self._odometer.orient(now, imu.attitude.rotation)

    def _on_state(self, message: JointState) -> None:
        if not (angles := self._measured.read(message)):
            return
        self.diagnostics.count_cycle()
        self._joints.measure(angles)
        odometer, stamp = self._odometer, message.header.stamp
        odometer.update(to_nanoseconds(stamp) / 1e9, angles, time.monotonic())
        pose = [*odometer.position.tolist(), *reversed(to_angles(odometer.rotation))]
        self._base.publish(JointState(header=message.header, name=BASE_JOINTS, position=pose))
        self._odom.publish(odometry_message(self, stamp, odometer))
        self._undrawn = True

    def _draw(self) -> None:
        if not self._undrawn:
            return
        self._undrawn = False
        odometer, frame, body = self._odometer, self.frame("odom"), self.settings.body
        x, y, z = odometer.centre_of_mass()
        centre = [to_point((x, y, z)), to_point((x, y, 0.0))]
        outline = [Point(x=x, y=y, z=0.005) for x, y in odometer.support_polygon()]
        steps = [Point(x=x, y=y) for x, y in odometer.footsteps]
        sole = (body.sole_length / 3, body.sole_width / 3, 0.0004)  # at full size they merge
        markers = [
            marker("centre_of_mass", Marker.SPHERE_LIST, frame, ORANGE, (0.014,) * 3, centre),
            marker(
                "support_polygon",
                Marker.LINE_STRIP,
                frame,
                GREEN,
                (0.003, 0.0, 0.0),
                outline + outline[:1],
            ),
            marker("footsteps", Marker.CUBE_LIST, frame, BLUE, sole, steps),
        ]
        self._markers.publish(MarkerArray(markers=markers))

    def diagnose(self) -> Status:
        if not self._odometer.footsteps:
            return Status(message="waiting for joint_states")
        x, y, _ = self._odometer.position
        values: dict[str, object] = {"x": f"{x:.3f}", "y": f"{y:.3f}"}
        problem = self._own_imu.problem(time.monotonic()) if self._own_imu else ""
        if problem:
            return Status(WARN, f"Going on without the IMU: {problem}.", values)
        return Status(values=values)


def main() -> None:
    run(BipedOdometry)


if __name__ == "__main__":
    main()
