"""The player in front of the real driver and emulated servos, on a virtual clock."""

import math

import numpy as np
import pytest
from pytest import approx

from polestep.control.trajectories.goal import ErrorCode, GoalKeeper, Tolerance, TrajectoryGoal
from polestep.control.trajectories.trajectory import Trajectory, TrajectoryPoint
from polestep.kondo.joints import Joint, Joints
from polestep.kondo.motions.joint_player import Ended, JointPlayer
from polestep.kondo.motions.motion import Motion
from polestep.kondo.motions.settings import JointPlayerSettings
from polestep.kondo.safety.states import DriverState
from polestep.settings.errors import UserError
from support.servos import VirtualRobot

HEAD = {
    "joint_names": ("pan", "tilt"),
    "joints": Joints({"pan": Joint(limits=(-1.5, 1.5)), "tilt": Joint(port="/second")}),
}
SHAKE = Motion("shake", ("pan",), np.array([0, 0.4, 0.8]), np.array([[-0.5], [0.4], [-0.2]]))


class Head:
    def __init__(self, version="3.6", enable=True, player=None, **bridge):
        self.robot = VirtualRobot({"pan": 1.2, "tilt": -0.3}, version=version, **HEAD, **bridge)
        self.settings = JointPlayerSettings(**HEAD, **(player or {}))
        self.player = JointPlayer(self.settings, HEAD["joint_names"])
        self.keeper, self.endings = GoalKeeper(self.player, HEAD["joint_names"]), []
        if enable:
            self.robot.enable()
        self.run(0.1)

    def run(self, seconds):
        """Return the shafts' angles, with a row for each period."""
        robot, rows = self.robot, []
        for _ in range(round(50 * seconds)):
            self.commands = self.player.step(robot.line.now)
            measured = robot.cycle(self.commands)
            self.player.set_enabled(robot.driver.state is DriverState.ENABLED)
            self.player.measure(robot.line.now, measured)
            self.endings += filter(None, [self.keeper.check(self.settings)])
            rows.append([motor.angle() for motor in robot.motors.values()])
        return np.array(rows)


def trajectory(names, *points):
    return Trajectory.from_points(names, [TrajectoryPoint(time, q) for time, *q in points])


@pytest.mark.parametrize("version", ["3.5", "3.6"])
def test_a_motion_starts_by_a_ramp_from_the_measured_pose_and_then_falls_silent(version):
    head = Head(version)
    head.player.play(SHAKE)
    pan, tilt = head.run(5).T
    start = int(pan.argmin())
    assert pan[start] == approx(-0.5, abs=0.01) and np.abs(np.diff(pan[:start])).max() * 50 < 1
    assert pan[start + 20] == approx(0.4, abs=0.03) and pan[-1] == approx(-0.2, abs=0.001)
    assert tilt == approx(-0.3, abs=0.001)
    assert not head.commands and head.player.ended == [Ended("shake")]


def test_a_stop_ends_a_motion_and_the_next_enable_moves_nothing():
    head = Head()
    head.player.play(SHAKE)
    head.run(1)
    head.robot.driver.stop()
    held = head.run(0.1)[-1]
    head.robot.enable()
    assert np.ptp([held, *head.run(5)], axis=0).max() < 0.001
    assert head.player.ended == [Ended("shake", "the servos were stopped")]


def test_a_request_is_refused_while_the_servos_are_not_enabled():
    head = Head("3.5", enable=False)
    with pytest.raises(UserError, match="not enabled"):
        head.player.play(SHAKE)
    head.robot.enable()
    assert head.run(2)[:, 0] == approx(1.2, abs=0.001)


def test_silence_from_the_bridge_ends_a_motion():
    head = Head()
    head.player.play(SHAKE)
    head.run(0.5)
    assert not head.player.step(head.robot.line.now + 2)
    assert head.player.ended == [Ended("shake", "joint_states have stopped")]


def test_a_second_slider_leaves_the_first_joint_on_its_way():
    head = Head()
    head.player.go_to({"pan": -1.0})
    head.run(0.5)
    head.player.go_to({"tilt": 0.2})
    assert head.run(5)[-1] == approx([-1.0, 0.2], abs=0.001)


def test_a_goal_succeeds_also_behind_a_slow_bridge_and_fails_with_the_reason():
    head = Head(max_speed=1)
    goals = (trajectory(["pan"], (0.5, angle)) for angle in (0.3, -1.4, 0.0, 0.0))
    head.keeper.start(TrajectoryGoal(next(goals)))
    head.run(2)
    head.robot.motors["pan"].blocked = True
    head.keeper.start(TrajectoryGoal(next(goals), goal_time_tolerance=5))
    head.run(6)
    head.keeper.start(TrajectoryGoal(next(goals)))
    head.robot.driver.stop()
    head.run(0.1)
    refused = head.keeper.start(TrajectoryGoal(next(goals)))
    done, blocked, stopped = head.endings
    assert done.code is ErrorCode.SUCCESSFUL
    assert (
        blocked == (ErrorCode.GOAL_TOLERANCE_VIOLATED, blocked.reason)
        and "1.7 rad" in blocked.reason
    )
    assert "were stopped" in stopped.reason and "not enabled" in refused.reason


def test_a_stamped_trajectory_waits_and_one_past_a_limit_is_refused():
    head = Head()
    with pytest.raises(UserError, match=r"point 1 has pan at 1\.571 rad; keep it within -1\.5"):
        head.player.follow(trajectory(["pan"], (1, 0.0), (2, math.pi / 2)))
    head.player.follow(trajectory(["tilt"], (0.5, 0.1)), wait=1.0)
    tilt = head.run(2)[:, 1]
    assert tilt[:49] == approx(-0.3, abs=0.001) and tilt[77:] == approx(0.1, abs=0.001)


def test_a_motion_ends_at_a_joint_that_has_stalled_even_if_its_time_is_over():
    head = Head()
    head.robot.motors["pan"].blocked = True
    head.player.play(Motion("flick", ("pan",), np.array([0, 0.2]), np.array([[1.2], [0.7]])))
    head.run(2.5)
    assert "pan stalled" in head.player.ended[0].problem and not head.commands


def test_a_fast_motion_keeps_its_shape_on_a_bus_that_cannot_hold_its_rate():
    head = Head(latency=0.029)
    swing = np.array([[1.2], [-1.2], [1.2], [-1.2], [0.0]])
    head.player.play(Motion("swing", ("pan",), 0.5 * np.arange(5), swing))
    pan = head.run(4)[:, 0]
    turns = pan[1:-1][(np.diff(pan)[:-1] * np.diff(pan)[1:] < 0)]
    assert turns[-3:] == approx([-1.2, 1.2, -1.2], abs=0.03)


def points(*rows):
    """Return a trajectory of `pan`, from rows of a time, an angle, and perhaps its rates."""
    return Trajectory.from_points(
        ["pan"], [TrajectoryPoint(time, *([value] for value in rest)) for time, *rest in rows]
    )


@pytest.mark.parametrize("wait", [0.0, 1.0])
@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ([(2, 0.2, -3)], "its last point has pan moving at -3 rad/s"),
        ([(0, 0.2, 0.5)], "its last point has pan moving at 0.5 rad/s"),
        ([(1, 1.0), (1.2, -1.0)], "on the way to point 1, and max_speed is 7.5"),
        ([(0.3, -0.6)], "pan needs 9 rad/s on the way to point 0"),  # 1.5 times its mean speed
        ([(1, 1.4, 3), (3, 1.4, 0)], "would swing to 2.29 rad on the way to point 1"),
        ([(4, 1.4, 0, 9)], "would swing to 3.41 rad"),
    ],
)
def test_a_trajectory_that_servos_cannot_follow_is_refused_and_moves_nothing(rows, reason, wait):
    head = Head()
    with pytest.raises(UserError, match=reason):
        head.player.follow(points(*rows), wait)
    refusal = head.keeper.start(TrajectoryGoal(points(*rows)))
    assert refusal.code is ErrorCode.INVALID_GOAL and reason in refusal.reason
    assert head.run(2)[:, 0] == approx(1.2, abs=0.001)


def test_every_trajectory_that_is_taken_keeps_to_the_limits_and_to_max_speed():
    random, taken = np.random.default_rng(0), 0
    settings = JointPlayerSettings(**HEAD, max_speed=3.0, rate=200.0)
    for _ in range(150):
        times = np.cumsum(random.uniform(0.3, 1.2, random.integers(1, 4)))
        rows = random.uniform(-1, 1, (len(times), 3)) * [1.5, 2, 6]
        rows[-1, 1] = 0
        player = JointPlayer(settings, ["pan"])
        player.set_enabled(True)
        player.measure(0.0, {"pan": 1.2})
        player.step(0.0)
        try:
            player.follow(points(*np.column_stack([times, rows[:, : random.integers(1, 4)]])))
        except UserError:
            continue
        taken += 1
        angles = []
        for now in np.arange(0.005, times[-1], 0.005):
            player.measure(now, {"pan": 1.2})
            angles.append(player.step(now)["pan"])
        assert np.abs(angles).max() < 1.505 and np.abs(np.diff(angles)).max() < 3.02 * 0.005
    assert 30 < taken < 120


def test_a_pose_and_a_trajectory_from_outside_the_limits_are_taken_under_a_low_max_speed():
    head = Head(player={"max_speed": 0.5})
    head.player.go_to({"pan": 0.7})
    pan = head.run(2.5)[:, 0]
    assert pan[-1] == approx(0.7, abs=0.001) and np.abs(np.diff(pan)).max() * 50 < 0.52
    head.player.measure(head.robot.line.now, {"pan": 1.7})
    head.player.follow(points((0, 1.0), (2, 0.8)))
    assert head.player.reference.is_moving


@pytest.mark.parametrize(("stall_angle", "stalls"), [(0.1, True), (0.25, False)])
def test_the_users_stall_angle_says_when_a_motion_has_stalled(stall_angle, stalls):
    head = Head(player={"stall_angle": stall_angle})
    head.robot.motors["pan"].blocked = True
    head.player.play(Motion("lean", ("pan",), np.array([0, 0.2]), np.array([[1.2], [1.0]])))
    head.run(2.5)
    assert ("pan stalled" in head.player.ended[0].problem) == stalls


@pytest.mark.parametrize("how", ["cancel", "path tolerance", "goal tolerance"])
def test_after_an_abort_a_blocked_servo_stops_pushing(how):
    head = Head()
    pan = head.robot.motors["pan"]
    pan.blocked = True
    path = [Tolerance("pan", 0.5)] * (how == "path tolerance")
    head.keeper.start(TrajectoryGoal(points((1, 0.0)), path_tolerance=path))
    while head.keeper.goal:
        head.run(0.02)
        if how == "cancel" and pan.target < 0.9:
            head.keeper.cancel()
    assert pan.target < 0.9
    head.run(1.2)
    assert pan.target == approx(1.2, abs=math.radians(3.5))


@pytest.mark.parametrize("wait", [0.0, 600.0])
def test_an_empty_trajectory_stops_the_joints_whatever_its_stamp(wait):
    head = Head()
    head.player.follow(points((10, -1.0)))
    where = head.run(1)[-1, 0]
    head.player.follow(Trajectory.empty(), wait)
    assert head.run(2)[:, 0] == approx(where, abs=0.02)


@pytest.mark.parametrize("waits_for", ["its stamp", "its turn"])
def test_a_trajectory_that_is_withdrawn_while_it_waits_never_starts(waits_for):
    head = Head()
    head.player.may_start = waits_for == "its stamp"
    playback = head.player.follow(points((0, 0.0)), wait=0.5)
    head.run(0.2)
    assert playback.progress().time < 0
    playback.withdraw()
    assert playback.progress() is None and not head.player.is_waiting
    head.player.may_start = True
    assert head.run(1)[:, 0] == approx(1.2, abs=0.001)
    assert not head.player.ended


def test_a_withdrawn_pose_is_no_part_of_the_next_one():
    head = Head()
    head.player.may_start = False
    head.player.follow(points((0, 0.0))).withdraw()
    head.player.go_to({"tilt": 0.2})
    head.player.may_start = True
    assert head.run(2)[-1] == approx([1.2, 0.2], abs=0.001)
