"""`cmd_vel`, `goal_pose`, `motion`, `foot_goals` and `joint_trajectory` in, `foot_targets` out.

Saved motions and trajectories are angles already, so they go out on `joint_commands`. The `imu`
keeps the balance, and after a fall this node stops the bridge.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseArray, PoseStamped, QuaternionStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.parameter import Parameter
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64, String
from std_srvs.srv import SetBool, Trigger

from polestep.biped.balance.falls import ServoRequest
from polestep.biped.rig import RIG
from polestep.biped.settings import BUILT_IN_MOTIONS, MotionSettings
from polestep.biped.sources import MotionSources
from polestep.biped.walking.speed_limit import STILL
from polestep.nodes._biped_messages import (
    MeasuredAngles,
    attitude_message,
    feet_message,
    read_feet,
    read_floor_pose,
    read_goal,
    read_imu,
)
from polestep.rig.topics import node_in
from polestep.ros.diagnostics import ERROR, OK, WARN, Status
from polestep.ros.messages import read_angles, to_stamp
from polestep.ros.node import SENSOR, RigNode
from polestep.ros.process import run
from polestep.ros.servos.other_bridges import claim_topic
from polestep.ros.servos.player_link import PlayerLink

_FALLEN = "The robot has fallen. Stand it up and call enable, or in physics call reset."


class BipedMotion(RigNode[MotionSettings]):
    """Also listens to what becomes of its targets, so that it never runs ahead of the legs."""

    def __init__(self) -> None:
        super().__init__("biped_motion", MotionSettings, RIG)
        saved = "" if self.settings.motion in BUILT_IN_MOTIONS else self.settings.motion
        self._claim = claim_topic(self, "foot_targets")
        self._sources = MotionSources(_without_a_saved_motion(self.settings))
        self._supervisor = self._sources.supervisor
        self._link = PlayerLink(self, self._sources, saved)
        self._measured = MeasuredAngles(self.settings.leg_joints)
        self._resets, self._troubles = "0", dict[str, str]()
        self._stop = self.create_client(Trigger, "stop")
        self._enable = self.create_client(SetBool, "enable")
        self._targets = self.create_publisher(PoseArray, "foot_targets", 10)
        self._slide_angle, self._slid = self.create_publisher(Float64, "slide_angle", 10), 0.0
        self._attitude = self.create_publisher(QuaternionStamped, "attitude", 10)
        self._commands = self.create_publisher(JointState, "joint_commands", 10)
        gated = self._link.gated
        if self.settings.enable_stamped_cmd_vel:
            self.subscribe(TwistStamped, "cmd_vel", gated("cmd_vel", self._on_stamped_velocity))
        else:
            self.subscribe(Twist, "cmd_vel", gated("cmd_vel", self._on_velocity))
        other = str(not self.settings.enable_stamped_cmd_vel).lower()
        self.other_type_advice["cmd_vel"] = f", or start with enable_stamped_cmd_vel set to {other}"
        self.subscribe(String, "motion", gated("motion", self._on_motion), 1)  # reliably
        self.subscribe(PoseArray, "foot_goals", gated("foot_goals", self._on_goals), 1)
        self.subscribe(DiagnosticArray, "/diagnostics", self._on_diagnostics, 20)
        self.subscribe_to_events(PoseStamped, "goal_pose", gated("goal_pose", self._on_goal_pose))
        self.subscribe(Odometry, "odom", self._on_odometry)
        self.subscribe(Imu, "imu", self._on_imu, SENSOR)
        self.subscribe(JointState, "joint_states", self._on_state)
        self.subscribe(JointState, "joint_commands", self._on_command)
        self.diagnostics.expect_rate(self.settings.rate)
        self.every(1 / self.settings.rate, self._tick)

    def _tick(self) -> None:
        self.diagnostics.count_cycle()
        if self.settings.motion != self._supervisor.motion:  # it has ended, or it plays once
            self.set_parameters([Parameter("motion", value=self._supervisor.motion)])
        if not self._link.begin_period():
            return
        now = time.monotonic()
        feet, commands = self._sources.step(now)
        if request := self._sources.falls.request(now):
            self._ask_the_bridge(request)
        self._link.send(self._commands, commands)
        if feet:
            message = feet_message(feet)
            message.header.stamp = to_stamp(time.time_ns())  # the bridge goes by wall time
            message.header.frame_id = self.frame("base_link")
            self._targets.publish(message)
        if self._supervisor.slide_angle != self._slid:
            self._slid = self._supervisor.slide_angle
            self._slide_angle.publish(Float64(data=self._slid))
        self._log_news(now)
        self.diagnostics.announce(self._progress())

    def _ask_the_bridge(self, request: ServoRequest) -> None:
        """The answer is not awaited, since the bridge's diagnostics show what it did."""
        if request == "hold":
            client, message = self._stop, Trigger.Request()
        else:
            client, message = self._enable, SetBool.Request(data=False)
        if client.service_is_ready():
            client.call_async(message)

    def _log_news(self, now: float) -> None:
        """Say once what has gone wrong. The diagnostics keep saying it."""
        problem, outcome = self._supervisor.sensing.problem(now), self._supervisor.navigator.outcome
        troubles = {
            "fall": _FALLEN if self._sources.falls.has_fallen else "",
            "imu": problem and f"Going on without the IMU: {problem}.",
            "imu correction": self._supervisor.sensing.corrections,
            "goal": f"The goal_pose was {outcome}." if outcome.startswith("given up") else "",
        }
        for subject, text in troubles.items():
            if text and not self._troubles.get(subject):
                self.warn(subject, text)
        self._troubles = troubles

    def _on_stamped_velocity(self, message: TwistStamped) -> None:
        self._on_velocity(message.twist)

    def _on_velocity(self, message: Twist) -> None:
        asked = (message.linear.x, message.linear.y, message.angular.z)
        given = self._sources.drive(time.monotonic(), *asked)
        if math.dist(given, asked) >= 2 * STILL:
            self.warn(
                "speed",
                f"cmd_vel of {_in_words(asked)} is beyond the legs, "
                f"and is limited to {_in_words(given)}.",
            )
        walked = self._supervisor.velocity
        if math.dist(walked, given) >= 2 * STILL:
            self.warn(
                "late",
                f"joint_states come late, so the walk is slowed to {_in_words(walked)}. "
                "Close other programs, or look at the bridge's rate.",
            )
        if math.hypot(message.linear.z, message.angular.x, message.angular.y) >= STILL:
            self.warn("unused", "Only linear.x, linear.y and angular.z of cmd_vel are used.")

    def _on_goal_pose(self, message: PoseStamped) -> None:
        self._sources.walk_to(time.monotonic(), *read_goal(message))

    def _on_odometry(self, message: Odometry) -> None:
        self._supervisor.navigator.locate(time.monotonic(), read_floor_pose(message.pose.pose))

    def _on_imu(self, message: Imu) -> None:
        """Odometry gets the body's attitude only while the IMU is trusted here."""
        now = time.monotonic()
        self._supervisor.sense(now, read_imu(message))
        rotation = self._supervisor.sensing.rotation(now)
        if rotation is not None:
            self._attitude.publish(attitude_message(message, rotation))

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        """Hear the bridge's state, and of a reset in physics, which moves no real robot."""
        self._link.on_diagnostics(message)
        for status in message.status:
            if node_in(self.get_namespace(), status.name) == RIG.physics:
                resets = next((pair.value for pair in status.values if pair.key == "resets"), "0")
                if resets != self._resets and self._link.is_emulated:
                    self._sources.note_reset(time.monotonic())
                self._resets = resets

    def _on_motion(self, message: String) -> None:
        name = message.data.strip()
        if name in BUILT_IN_MOTIONS:
            self._sources.select(replace(self.settings, motion=name))
        else:
            self._link.play(name)

    def _on_goals(self, message: PoseArray) -> None:
        self._sources.place_feet(read_feet(message))

    def _on_state(self, message: JointState) -> None:
        self._sources.measure(time.monotonic(), read_angles(message, self.settings.joint_names))
        if angles := self._measured.read(message):
            self._supervisor.measure(time.monotonic(), angles)

    def _on_command(self, message: JointState) -> None:
        if not set(self.settings.leg_joints).isdisjoint(message.name):
            self._supervisor.answered(time.monotonic())

    def reconfigure(self, settings: MotionSettings) -> None:
        """A new `motion` is a request. Any other change keeps what the legs are doing."""
        is_a_request = settings.motion not in (self.settings.motion, self._supervisor.motion)
        if is_a_request and settings.motion in BUILT_IN_MOTIONS:
            self._sources.select(settings)
            return
        if is_a_request:
            self._link.play(settings.motion)
        self._supervisor.configure(replace(settings, motion=self._supervisor.motion))

    def diagnose(self) -> Status:
        doing, values = self._sources.doing, self._progress() | self._link.values
        if self._sources.falls.has_fallen:
            return Status(ERROR, _FALLEN, values)
        if trouble := self._troubles.get("imu"):
            return Status(WARN, f"{doing}; {trouble}", values | {"warning": trouble})
        return Status(WARN if doing.startswith("waiting") else OK, doing, values)

    def close(self) -> None:
        self._link.close()

    def _progress(self) -> dict[str, object]:
        legs, supervisor = self._sources, self._supervisor
        return {
            "motion": legs.doing,
            "settled": legs.settled,
            "standing": legs.standing,
            "fallen": legs.falls.has_fallen,
            "balancing": supervisor.sensing.attitude(time.monotonic()) is not None,
            "goal_pose": supervisor.navigator.outcome,
        }


def _in_words(velocity: Sequence[float]) -> str:
    forward, left, turn = velocity
    return f"({forward:.3g}, {left:.3g}) m/s" + (f" and {turn:.3g} rad/s" if turn else "")


def _without_a_saved_motion(settings: MotionSettings) -> MotionSettings:
    return settings if settings.motion in BUILT_IN_MOTIONS else replace(settings, motion="stand")


def main() -> None:
    run(BipedMotion)


if __name__ == "__main__":
    main()
