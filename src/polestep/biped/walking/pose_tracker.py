"""All that the node `biped_odometry` does, with no ROS and no clock. Times are in s.

`biped_motion` checks the IMU, and gives the body's attitude only while it trusts the IMU. With a
gait of your own, nobody gives an attitude. Only then are the IMU's readings used here directly.
"""

from collections.abc import Mapping

from polestep.biped.imu.attitude import ImuReading
from polestep.biped.imu.monitor import ImuMonitor
from polestep.biped.imu.rest import StillJoints
from polestep.biped.legs.joints import MeasuredAngles
from polestep.biped.settings import OdometrySettings
from polestep.biped.walking.odometry import Odometer
from polestep.numerics.arrays import Array


class PoseTracker:
    """Gives `odometer` the joints' angles, and the best attitude that there is."""

    def __init__(self, settings: OdometrySettings) -> None:
        self.odometer = Odometer(settings)
        self._use_imu = settings.use_imu
        self._leg_angles = MeasuredAngles(settings.leg_joints)
        self._own_imu: ImuMonitor | None = ImuMonitor(settings)
        self._joints = StillJoints()

    @property
    def reads_the_imu(self) -> bool:
        """Whether `take_imu` has any effect."""
        return self._own_imu is not None

    def leave_the_imu_to_the_gait(self) -> None:
        """Stop reading the IMU for good, so that one that the gait has refused stays unused."""
        self._own_imu = None

    def take_attitude(self, now: float, rotation: Array) -> None:
        """Take the body's 3 × 3 rotation, as the gait gives it."""
        self.leave_the_imu_to_the_gait()
        if self._use_imu:
            self.odometer.orient(now, rotation)

    def take_imu(self, now: float, reading: ImuReading) -> None:
        """Take a reading of the IMU, in its own axes."""
        imu = self._own_imu
        if imu is None:
            return
        imu.take(now, reading, self._joints.are_still)
        if imu.is_usable(now) and imu.attitude.bias.is_known:
            self.odometer.orient(now, imu.attitude.rotation)

    def take_joint_states(self, now: float, stamp: float, angles: Mapping[str, float]) -> bool:
        """Take angles in rad that were measured at `stamp`. Return whether the pose is new."""
        leg_angles = self._leg_angles.update(angles)
        if leg_angles is None:
            return False
        if self.reads_the_imu:
            self._joints.measure(leg_angles)
        self.odometer.update(stamp, leg_angles, now)
        return True

    def imu_problem(self, now: float) -> str:
        """Return what is wrong with an IMU that is read here, or an empty text."""
        return "" if self._own_imu is None else self._own_imu.problem(now)
