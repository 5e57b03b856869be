"""What a servo does with no command: at an obstacle, under a load, and after a short power cut."""

import itertools
import math
import random

import numpy as np
import pytest
from pytest import approx

from polestep.kondo.emulator import Fault
from polestep.kondo.joints import Joint, Joints
from polestep.kondo.safety.health import health
from polestep.kondo.safety.states import DriverState
from polestep.kondo.wire import frames
from support.servos import VirtualRobot

ARM = {
    "joint_names": ("wrist", "elbow"),
    "joints": Joints({"wrist": Joint(id=1), "elbow": Joint(id=2, limits=(-1.0, 1.5))}),
}
MOVE_ELBOW = b"\x82"
A_FEW_DEGREES = math.radians(3.5)
VERSIONS = pytest.mark.parametrize("version", ["3.5", "3.6"])


class CheapServo:
    """A shaft with a dead band, friction, a stall torque and a noisy sensor. Units are SI.

    `load` pulls it down. At `wall` an obstacle of some `stiffness` begins, behind 1° of backlash.
    """

    def __init__(self, clock, gain=7.0, friction=0.02, stiffness=50.0):
        self.gain, self.friction, self.stiffness = gain, friction, stiffness
        self.load, self.wall, self.target, self.true = 0.0, math.inf, None, 0.1
        self._clock, self._time, self._dice = clock, clock(), random.Random(1)

    def angle(self):
        while self._time < self._clock():
            self._time += 0.001
            error = 0.0 if self.target is None else self.target - self.true
            error = math.copysign(max(0.0, abs(error) - math.radians(0.2)), error)
            torque = max(-0.5, min(0.5, self.gain * error)) - self.load
            torque -= self.stiffness * max(0.0, self.true - self.wall - math.radians(1))
            self.true += math.copysign(max(0.0, abs(torque) - self.friction), torque) / 0.08 * 0.001
        return self.true + self._dice.uniform(-2, 2) / frames.COUNTS_PER_RAD

    def drive(self, target, power):
        self.angle()
        self.target = target

    @property
    def lag(self):
        return self.target - self.true


def arm(version="3.6", settings=None, **servo):
    robot = VirtualRobot(version=version, **ARM, **(settings or {}))
    elbow = robot.servos["elbow"].shaft = CheapServo(robot.line.clock, **servo)
    assert robot.enable().success
    robot.run(0.3, {"wrist": 0.1, "elbow": 0.1})
    return robot, elbow


def pushing(version="3.6", settings=None, **servo):
    robot, elbow = arm(version, settings, **servo)
    elbow.wall = 0.3
    robot.run(2, {"elbow": 1.5})
    assert elbow.lag > math.radians(20)
    return robot, elbow


def fastest(robot, elbow, seconds, command=None):
    """Return the joint's top speed, in rad/s, over any two cycles."""
    angles = [elbow.true]
    for _ in range(round(seconds * 50)):
        robot.cycle(command)
        angles.append(elbow.true)
    return np.abs(np.subtract(angles[2:], angles[:-2])).max() * 25


def fail_the_wrist(robot):
    robot.servos["wrist"].power(False)
    robot.cycle({"elbow": 1.5})
    assert robot.driver.state is DriverState.FAULT


ENDINGS = {
    "stop": lambda robot: (robot.driver.stop(), robot.run(0.6, {"elbow": 1.5})),
    "no fresh command": lambda robot: robot.run(0.8),
    "the program ends": lambda robot: robot.driver.stop_and_settle(),
    "another servo fails": fail_the_wrist,
}


@VERSIONS
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_blocked_servo_backs_off_and_does_not_snap_when_it_is_freed(version, ending):
    robot, elbow = pushing(version)
    ENDINGS[ending](robot)
    assert 0 < elbow.lag < A_FEW_DEGREES
    blocked_at, elbow.wall = elbow.true, math.inf
    robot.run(1)
    assert elbow.angle() == approx(blocked_at, abs=A_FEW_DEGREES)
    assert "stalled" not in health(robot.driver).message


@pytest.mark.parametrize("rate", [10.0, 200.0])
def test_it_backs_off_at_any_rate(rate):
    robot, elbow = pushing(settings={"rate": rate, "stall_angle": 0.4})
    robot.driver.stop_and_settle()
    assert 0 < elbow.lag < A_FEW_DEGREES


@pytest.mark.parametrize("stiffness", [2.0, 8.0])
def test_at_a_soft_obstacle_it_backs_off_until_the_obstacle_would_push_it_back(stiffness):
    robot, elbow = pushing(stiffness=stiffness)
    robot.driver.stop_and_settle()
    assert 0 < elbow.lag < math.radians(6)


@VERSIONS
@pytest.mark.parametrize("friction", [0.02, 0.08])
@pytest.mark.parametrize(("gain", "load"), [(7, 0.2), (7, 0.4), (4, 0.4), (2, 0.3), (1, 0.35)])
def test_a_loaded_joint_stays_up_through_any_number_of_stops(version, friction, gain, load):
    """It sags by 2° to 20° under its load."""
    robot, elbow = arm(version, gain=gain, friction=friction)
    elbow.load = load
    robot.run(2, {"elbow": 0.3})
    before, heights = elbow.true, []
    for _ in range(8):
        robot.driver.stop()
        robot.run(0.7)
        assert robot.enable().success
        robot.run(0.3)
        heights.append(elbow.true)
    lost = A_FEW_DEGREES if friction > 0.02 else math.radians(1.5)  # stiff gears do not come back
    assert heights == approx([before] * 8, abs=lost)
    assert heights[-1] == approx(heights[1], abs=1e-6)


def test_a_joint_that_is_forced_far_away_after_a_stop_is_not_pushed_back_for_ever():
    robot, elbow = arm()
    robot.driver.stop_and_settle()
    for _ in range(100):  # a hand turns it by 40° in 2 s, and holds it
        elbow.wall = min(elbow.wall, 0.1) - 0.007
        robot.cycle()
    robot.run(1.5)
    assert 0 < elbow.lag < A_FEW_DEGREES


def test_a_blocked_joint_outside_its_limits_gives_up_the_ramp_into_them():
    robot = VirtualRobot({"elbow": -1.7}, **ARM)
    robot.motors["elbow"].blocked = True
    robot.enable()
    robot.run(2)
    robot.tap.requests.clear()
    robot.run(2)
    assert robot.motors["elbow"].target == approx(-1.7, abs=A_FEW_DEGREES)
    assert len(set(robot.tap.counts(2))) == 1


@pytest.mark.parametrize("gain", [3.0, pytest.param(8.0, marks=pytest.mark.slow)])
def test_a_biped_in_a_squat_keeps_its_height_through_many_stops(gain):
    pytest.importorskip("mujoco")
    from support.biped import BipedUnderTest

    biped = BipedUnderTest(f"servo.gain={gain}", "body.mass=0.5", "use_imu=false")
    biped.supervisor.go_to(((0, 0.0325, -0.155), (0, -0.0325, -0.155)))
    height = biped.run(2.5).physics.position[2]
    for request in [biped.driver.stop, biped.driver.enable] * 5:
        request()
        for _ in range(25):
            biped.driver.cycle()
            biped.hold(0.02)
            for chain in biped.driver.bus_group.chains:
                chain.bus.pause(0.02)
    assert biped.physics.position[2] == approx(height, abs=0.001)


@VERSIONS
@pytest.mark.parametrize("missed", [0, 1, 3])
@pytest.mark.parametrize("degrees", [5, 8, 11])
@pytest.mark.parametrize("command", [{"elbow": 0.1}, None])
def test_a_joint_that_sagged_in_a_short_power_cut_ramps_back(version, missed, degrees, command):
    robot, elbow = arm(version)
    if command is None:
        robot.driver.stop_and_settle()
    robot.servos["elbow"].power(True)  # it restarts, limp
    elbow.true -= math.radians(degrees)
    robot.tap.spoil(MOVE_ELBOW, *[Fault.DEAF] * missed)
    robot.cycle(command)
    assert elbow.true < 0.1 - math.radians(degrees - 2.5)
    assert fastest(robot, elbow, 0.5, command) < 1
    assert elbow.true == approx(0.1, abs=0.01)
    assert health(robot.driver).values["elbow.slips"] == 1


def test_a_restarted_servo_gets_its_stretch_again():
    robot, elbow = arm()
    robot.driver.stretches["elbow"] = 25
    robot.cycle()
    robot.servos["elbow"].power(True)
    elbow.true -= 0.1
    robot.cycle()
    assert robot.servos["elbow"].values[frames.Item.STRETCH] == 25


def test_a_damaged_reply_moves_no_servo_that_holds():
    robot, _ = arm()
    robot.driver.stop_and_settle()
    robot.tap.requests.clear()
    turns = itertools.cycle([Fault.FLIPPED, *[None] * 6])
    robot.tap.fault = lambda _: next(turns)
    robot.run(10)
    assert len(set(robot.tap.counts(2))) == 1 and robot.driver.state is DriverState.STOPPED


def test_a_fast_walk_and_a_push_are_not_taken_for_a_power_cut():
    pytest.importorskip("mujoco")
    from support.biped import varied_robot

    biped = varied_robot(2)
    biped.driver.emulated = False  # so that it looks for jumps
    biped.run(3, (0.15, 0)).run(2, (0, 0, 0.35)).run(2).physics.push((2, 0, 0))
    values = health(biped.run(1.5).driver).values
    assert values["state"] == "enabled"
    assert not any(count for key, count in values.items() if key.endswith(".slips"))


@VERSIONS
def test_it_says_whether_the_servos_hold_and_says_so_when_it_cannot_know(version):
    robot = VirtualRobot(version=version, **ARM)

    def torque():
        robot.run(0.6)
        return health(robot.driver).values["torque"]

    assert torque() == "unknown"
    assert robot.enable().success and torque() == "holding"
    assert robot.driver.stop().success and torque() == "holding"
    robot.driver.disable()
    assert torque() == "limp"
    assert robot.driver.stop().success and torque() == "limp"
    for robot.line.plugged in (False, True):
        assert torque() == "unknown"
    assert robot.enable().success
    robot.servos["wrist"].power(False)
    assert torque() == "unknown"
