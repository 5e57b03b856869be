"""The plain objects behind `biped_motion` and `biped_odometry`, and the tables of states."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from polestep.biped import states
from polestep.biped.imu.attitude import ImuReading
from polestep.biped.legs.joints import JOINTS
from polestep.biped.legs.robot import Robot
from polestep.biped.legs.rotations import from_angles, to_angles
from polestep.biped.motion_controller import MotionController
from polestep.biped.settings import BUILT_IN_MOTIONS, MotionSettings
from polestep.biped.states import Activity, LegMode
from polestep.biped.walking.gait import Velocity
from polestep.biped.walking.navigation import FloorPose
from polestep.biped.walking.pose_tracker import PoseTracker
from polestep.kondo.motions.library import RESERVED_NAMES

SETTINGS = MotionSettings()
ROBOT = Robot(SETTINGS)
STANDING = dict(zip(JOINTS, ROBOT.ik(ROBOT.standing(SETTINGS.crouch)), strict=True))


class IdealRobot:
    """An enabled controller, with servos that follow exactly."""

    def __init__(self, settings=SETTINGS):
        self.controller = MotionController(settings)
        self.controller.sources.set_enabled(True)
        self.now = 0.0
        self.angles = STANDING
        self.run(0.1)

    def run(self, seconds):
        """Return each period's output."""
        outputs = []
        for _ in range(round(seconds * 50)):
            self.now += 0.02
            self.controller.take_joint_states(self.now, self.angles)
            outputs.append(self.controller.step(self.now))
            self.angles = dict(zip(JOINTS, ROBOT.ik(outputs[-1].feet), strict=True))
            self.controller.take_joint_commands(self.now, JOINTS)
        return outputs


def test_each_event_has_a_row_and_each_request_a_start():
    assert set(states.OWNER_TRANSITIONS) == set(states.OwnerEvent)
    assert set(states.MODE_TRANSITIONS) == set(states.ModeEvent)
    assert set(states.FALL_TRANSITIONS) == set(states.FallEvent)
    assert set(states.START_EVENTS) == set(Activity) - set(states.WAITING)


def test_a_motion_starts_only_from_standing():
    for event in states.START_EVENTS.values():
        assert list(states.MODE_TRANSITIONS[event]) == [LegMode.STANDING]


def test_no_saved_motion_can_have_the_name_of_a_built_in_one():
    assert set(BUILT_IN_MOTIONS) <= set(RESERVED_NAMES)
    assert all(Activity(name) in states.START_EVENTS for name in BUILT_IN_MOTIONS)


def test_a_saved_motion_in_the_settings_is_left_for_the_caller_to_play():
    controller = MotionController(replace(SETTINGS, motion="bow"))
    assert (controller.first_motion, controller.motion) == ("bow", "stand")


def test_only_a_new_value_of_the_parameter_motion_is_a_request():
    robot = IdealRobot()
    played = []
    swaying = replace(SETTINGS, motion="sway")
    robot.controller.reconfigure(SETTINGS, swaying, played.append)
    assert robot.controller.motion == "sway"
    robot.controller.sources.give_up("of a stop")
    robot.controller.reconfigure(swaying, replace(swaying, period=2.0), played.append)
    assert robot.controller.motion == "stand"
    robot.controller.reconfigure(swaying, replace(swaying, motion="bow"), played.append)
    assert played == ["bow"] and robot.controller.motion == "stand"


def test_a_velocity_that_is_limited_gets_a_warning():
    robot = IdealRobot()
    assert robot.controller.drive(robot.now, Velocity(0.1)) == {}
    assert "limited to (0.15, 0) m/s" in robot.controller.drive(robot.now, Velocity(0.5))["speed"]


def test_the_slide_angle_is_given_only_when_it_changes():
    robot = IdealRobot()
    robot.controller.drive(robot.now, Velocity(turn=0.3))
    angles = [output.slide_angle for output in robot.run(4)]
    given = [angle for angle in angles if angle is not None]
    assert angles[0] is None and angles[-1] is None
    assert given and min(np.diff(given)) > 0


def test_a_trouble_is_warned_of_once():
    robot = IdealRobot()
    robot.controller.take_odometry(robot.now, FloorPose(0, 0, 0))
    robot.controller.sources.walk_to(robot.now, FloorPose(1, 0, 0))
    robot.run(1)
    assert "odom has gone silent" in robot.controller.new_warnings(robot.now)["goal"]
    assert robot.controller.new_warnings(robot.now) == {}


@pytest.mark.parametrize(("is_emulated", "motion"), [(True, "stand"), (False, "sway")])
def test_a_reset_in_physics_counts_only_for_emulated_servos(is_emulated, motion):
    robot = IdealRobot(replace(SETTINGS, motion="sway"))
    robot.controller.take_reset_count(robot.now, "0", is_emulated)
    assert robot.controller.motion == "sway"
    robot.controller.take_reset_count(robot.now, "1", is_emulated)
    assert robot.controller.motion == motion


def test_commands_for_other_joints_do_not_show_that_the_ik_is_alive():
    robot = IdealRobot()
    for tick in range(15):
        now = robot.now + tick / 50
        robot.controller.take_joint_states(now, STANDING)
        robot.controller.take_joint_commands(now, ["head"])
        robot.controller.step(now)
    report = robot.controller.report()
    assert report.is_warning and report.message == "waiting for joint_commands"


def test_odometry_waits_for_every_joint_and_prefers_the_gaits_attitude():
    tracker = PoseTracker(SETTINGS)
    left = {name: angle for name, angle in STANDING.items() if name.startswith("l_")}
    assert not tracker.take_joint_states(0.0, 0.0, left)
    assert tracker.take_joint_states(0.0, 0.0, STANDING)
    assert not tracker.take_joint_states(0.0, 0.0, {"head": 0.0})

    tracker.take_attitude(0.02, from_angles(pitch=0.1))
    tracker.take_imu(0.02, ImuReading(0.02, np.full(3, np.nan), np.zeros(3)))
    tracker.take_joint_states(0.02, 0.02, STANDING)
    assert to_angles(tracker.odometer.rotation) == approx((0, 0.1, 0))
    assert not tracker.imu_problem(0.02)
