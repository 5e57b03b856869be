"""`enable` starts nothing but the ramp and the nod, whatever was asked before.

The players, their gate, the bridge's driver and emulated servos run on a virtual clock. What they
do is judged at the shafts. The bridge's reports come late, or not at all.
"""

import math
import random
from collections import Counter, deque
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from polestep.biped.legs.joints import JOINTS
from polestep.biped.legs.robot import Robot
from polestep.biped.settings import MotionSettings
from polestep.biped.sources import MotionSources
from polestep.biped.walking.navigation import FloorPose
from polestep.control.trajectories.trajectory import Trajectory, TrajectoryPoint
from polestep.kondo.default_robot import DEFAULT_JOINTS
from polestep.kondo.joints import Joint, Joints
from polestep.kondo.motions.gate import BridgeReport, RequestGate
from polestep.kondo.motions.joint_player import JointPlayer
from polestep.kondo.motions.motion import Motion
from polestep.kondo.motions.settings import JointPlayerSettings
from polestep.kondo.safety.health import health
from polestep.settings.errors import UserError
from support.servos import VirtualRobot

HEAD = {
    "joint_names": ("head", "jaw"),
    "joints": Joints({"head": Joint(id=11), "jaw": Joint(id=11, port="/second")}),
}
LEGS_AND_HEAD = {
    "joint_names": (*JOINTS, "head"),
    "joints": Joints({**DEFAULT_JOINTS, "head": Joint(id=11)}),
}
CROUCHED = ((0.01, 0.0325, -0.16), (0.01, -0.0325, -0.16))
WALK = (0.1, 0.0)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


class Servos:
    """The rig `servos`, wired as its nodes are."""

    joints = HEAD

    def __init__(self, version="3.6", emulated=False, **settings):
        self.player = self.make_player(**settings)
        self.robot = VirtualRobot(self.rest, version=version, emulated=emulated, **self.joints)
        self.driver = self.robot.driver
        self.gate = RequestGate(self.player, 0.0)
        self.reports, self.delay = deque(), 0  # cycles
        self.refusals, self.commands = [], {}

    def make_player(self):
        self.rest = {}
        return JointPlayer(JointPlayerSettings(**HEAD), HEAD["joint_names"])

    @property
    def now(self):
        return self.robot.line.now

    def ask(self, request):
        def take():
            try:
                request()
            except UserError as error:
                self.refusals.append(str(error))

        self.gate.ask(self.now, take)

    def run(self, seconds):
        """Return the shafts' angles, with a row for the start and one for each period."""
        rows = [self.pose()]
        for _ in range(round(50 * seconds)):
            measured = self.robot.cycle(self.commands)
            self.reports.append(self.report())
            while len(self.reports) > self.delay:
                self.gate.hear(self.now, self.reports.popleft())
            self.gate.tick(self.now)
            self.player.measure(self.now, measured)
            self.commands = {} if self.gate.is_starting else self.step(measured)
            rows.append(self.pose())
        return np.array(rows)

    def pose(self):
        return [motor.angle() for motor in self.robot.motors.values()]

    def report(self):
        values = health(self.driver).values | {"enabled_at": self.driver.enabled_at}
        values["hardware"] = "emulated" if self.driver.emulated else "real"
        return BridgeReport.from_values({key: str(value) for key, value in values.items()})

    def step(self, measured):
        return self.player.step(self.now)

    def requests(self, dice, joint="head"):
        angle = self.robot.motors[joint].angle()
        goal = angle + (0.4 if angle < 1.2 else -0.4)
        path = Trajectory.from_points([joint], [TrajectoryPoint(dice.uniform(1, 4), [goal])])
        motion = Motion("wave", (joint,), np.array([0, 1, 5]), np.array([[angle], [goal], [angle]]))
        return {
            f"pose of {joint}": lambda: self.player.go_to({joint: goal}),
            f"trajectory of {joint}": lambda: self.player.follow(path),
            f"stamped trajectory of {joint}": lambda: self.player.follow(path, wait=1.5),
            f"motion of {joint}": lambda: self.player.play(motion),
        }


class Biped(Servos):
    """The biped with a head. `stream` is a cmd_vel, sent in one of each `stream_gap` periods."""

    joints = LEGS_AND_HEAD
    stream, stream_gap, periods = None, 1, 0

    def make_player(self, **settings):
        self.settings = MotionSettings(**LEGS_AND_HEAD, **settings)
        self.legs, sources = Robot(self.settings), MotionSources(self.settings)
        self.rest = dict(zip(JOINTS, sources.supervisor.standing_pose, strict=True))
        return sources

    def step(self, measured):
        supervisor, velocity = self.player.supervisor, self.stream
        self.periods += 1
        if velocity and self.periods % self.stream_gap == 0:
            self.ask(lambda: self.player.drive(self.now, *velocity))
        if measured.keys() >= set(JOINTS):
            supervisor.measure(self.now, [measured[name] for name in JOINTS])
        supervisor.navigator.locate(self.now, FloorPose(0, 0, 0))
        feet, commands = self.player.step(self.now)
        if feet:
            commands |= dict(zip(JOINTS, self.legs.ik(feet), strict=True))
            supervisor.answered(self.now)
        return commands

    def select(self, motion):
        self.player.select(replace(self.settings, motion=motion))

    def requests(self, dice):
        def stream():
            self.stream, self.stream_gap = WALK, dice.choice([1, 5, 50])
            self.player.drive(self.now, *WALK)

        return {
            **super().requests(dice),
            **super().requests(dice, "l_knee"),
            **{name: lambda n=name: self.select(n) for name in ("sway", "squat", "foot", "march")},
            "foot goal": lambda: self.player.place_feet(CROUCHED),
            "goal pose": lambda: self.player.walk_to(self.now, FloorPose(2, 0, 0)),
            "cmd_vel": stream,
        }


def ask_something(rig, dice):
    rig.ask(dice.choice(list(rig.requests(dice).values())))


def halt(rig, dice):
    """Stop the servos in one of the ways in which that happens. Return the way."""
    way = dice.choice(["stop", "unseen stop", "limp", "power cut", "unplugged"])
    servo = dice.choice(list(rig.robot.servos.values()))
    if way.endswith("stop"):
        rig.driver.stop()
    elif way == "limp":
        rig.driver.disable()
    elif way == "power cut":
        servo.power(False)
    else:
        rig.robot.line.plugged = False
    if way != "unseen stop":
        rig.run(0.1)
    if not servo.powered:
        servo.power(True)
    rig.robot.line.plugged = True
    return way


def assert_only_the_ramp(rig, angles):
    """Each leg goes straight to standing, and any other joint stays where it is."""
    start = angles[0]
    end = np.array([rig.rest.get(name, q) for name, q in zip(rig.robot.motors, start, strict=True)])
    detour = np.maximum(np.minimum(start, end) - angles, angles - np.maximum(start, end))
    assert detour.max() < 0.025
    assert angles[-1] == approx(end, abs=0.025)
    assert np.abs(np.diff(angles[1:], axis=0)).max() * 50 < 1


@pytest.mark.parametrize(
    ("version", "kind"),
    [("3.5", Servos), ("3.6", Servos), slow("3.5", Biped), ("3.6", Biped)],
)
def test_in_a_random_walk_of_requests_faults_and_stops(kind, version, rounds=20):
    dice, counts = random.Random(f"{kind.__name__} {version}"), Counter()
    rig = kind(version)
    rig.run(0.2)
    assert rig.robot.enable().success
    for _ in range(rounds):
        rig.delay = dice.randint(0, 3)
        for _ in range(dice.randint(1, 3)):
            ask_something(rig, dice)
            counts["moved"] += np.ptp(rig.run(dice.uniform(0.1, 2)), axis=0).max() > 0.05

        way = halt(rig, dice)
        counts[way] += 1
        if way == "unseen stop":
            rig.delay = 0
            rig.robot.cycle()  # in which the shafts reach their last targets
        else:
            for _ in range(dice.randint(0, 2)):
                assert np.ptp(rig.run(dice.uniform(0, 0.7)), axis=0).max() < 0.001
                ask_something(rig, dice)  # the last one just before the enable
        assert rig.robot.enable().success
        assert_only_the_ramp(rig, rig.run(2.5))
        if kind is Biped:
            rig.stream = None
            rig.ask(lambda: rig.player.drive(rig.now, 0, 0))
    assert counts["moved"] > rounds
    assert all(counts[way] for way in ("stop", "unseen stop", "limp", "power cut", "unplugged"))
    assert len(rig.refusals) > rounds / 3


@pytest.mark.parametrize("kind", [Servos, slow(Biped)])
def test_a_request_that_overtakes_the_report_of_its_enable_is_carried_out(kind):
    dice = random.Random(0)
    for name in kind().requests(dice):
        rig = kind()
        rig.run(0.1)
        rig.delay = 10
        assert rig.robot.enable().success
        rig.ask(rig.requests(dice)[name])
        assert np.ptp(rig.run(3), axis=0).max() > 0.05 and not rig.refusals, name


@pytest.mark.parametrize("gap", [1, slow(50), 100])
@pytest.mark.parametrize("release", ["zero", "silence"])
def test_a_cmd_vel_that_streams_through_a_stop_must_first_return_to_zero(gap, release):
    rig = Biped(emulated=True)
    rig.stream, rig.stream_gap = WALK, gap
    assert np.ptp(rig.run(3.5), axis=0).max() > 0.02  # the emulator's start is no stop
    rig.driver.stop()
    rig.run(0.2)
    rig.robot.enable()
    assert_only_the_ramp(rig, rig.run(5))
    assert "send zero first" in rig.refusals[-1]
    rig.stream, rig.stream_gap = ((0, 0), 1) if release == "zero" else (None, 1)
    rig.run(0.02 if release == "zero" else 3.1)
    rig.stream = WALK
    assert np.ptp(rig.run(2), axis=0).max() > 0.2


def test_a_motion_given_at_start_up_plays_at_the_first_enable_and_at_no_other():
    rig = Biped(motion="squat")
    rig.run(4)
    rig.robot.enable()
    assert np.ptp(rig.run(4), axis=0).max() > 0.3
    rig.driver.stop()
    rig.run(0.1)
    rig.robot.enable()
    assert_only_the_ramp(rig, rig.run(3))


def test_a_motion_asked_for_before_the_bridge_starts_does_not_play_on_real_servos():
    rig = Biped()
    rig.robot.line.now = 10.0
    rig.gate.tick(rig.now)
    rig.ask(lambda: rig.select("march"))
    rig.robot.enable()
    assert not rig.refusals
    assert_only_the_ramp(rig, rig.run(3))


def test_a_new_player_leaves_real_servos_alone_until_a_second_bridge_could_be_heard():
    rig = Biped(motion="squat")
    rig.robot.enable()
    rig.gate = RequestGate(rig.player, rig.now)
    rig.run(2.5)
    assert "no fresh command" in health(rig.driver).message
    assert np.ptp(rig.run(4), axis=0).max() > 0.3


@pytest.mark.parametrize(("seconds", "goes_on"), [(1, True), (4, False)])
@pytest.mark.parametrize("frozen", ["the player", "the bridge"])
def test_a_motion_goes_on_after_a_short_freeze_and_ends_in_a_long_one(frozen, seconds, goes_on):
    rig = Biped(emulated=True, motion="squat")
    rig.run(1.5)
    for _ in range(50 * seconds):
        rig.robot.line.now += 0.02
        if frozen == "the bridge":
            rig.step({})
    assert (np.ptp(rig.run(5)[100:], axis=0).max() > 0.1) == goes_on


def test_a_foot_goal_that_crosses_the_legs_is_refused():
    rig = Biped(emulated=True)
    rig.run(0.2)
    rig.ask(lambda: rig.player.place_feet(((0, 0.0, -0.18), (0, -0.0325, -0.18))))
    assert "would collide" in rig.refusals[0] and np.ptp(rig.run(1), axis=0).max() < 0.001


@pytest.mark.parametrize("way", ["fall", slow("limp"), "reset"])
def test_in_physics_a_fall_or_a_reset_ends_all_that_was_asked(way):
    pytest.importorskip("mujoco")
    from support.biped import BipedUnderTest

    biped = BipedUnderTest()
    biped.play("march")
    biped.run(1.5)
    if way == "fall":
        biped.physics.push((6, 0, 0))
    elif way == "limp":
        biped.driver.disable()
    for _ in range(150 * (way != "reset")):
        biped.tick()
    if way != "reset":
        with pytest.raises(UserError, match=r"has fallen|not enabled"):
            biped.sources.place_feet(CROUCHED)
    biped.reset()
    doing = set()
    for _ in range(300):
        biped.tick()
        doing.add(biped.sources.doing)
    assert doing <= {"fallen", "stand", "checking the IMU"}
    assert biped.sources.standing and math.degrees(biped.physics.tilt) < 3
