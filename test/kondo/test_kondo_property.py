"""Random faults and hostile commands, judged by what is on the wire and at the shafts."""

import math
import random
from collections import Counter

import pytest

from polestep.biped.joints import JOINTS
from polestep.errors import UserError
from polestep.kondo import frames
from polestep.kondo.emulator import Fault
from polestep.kondo.joints import Joint, Joints
from polestep.kondo.states import DriverState
from support.servos import VirtualRobot

SCALE = 8000 / math.radians(270)
HOSTILE = [math.nan, math.inf, -math.inf, 1e308, -1e308, 1e9, -7500 / SCALE, 5e-324, 40.0]
MAX_SPEED = 4.0


class Watcher:
    """Checks every request as it goes out, and picks its fault."""

    def __init__(self, robot, dice, kinds):
        self.robot, self.dice, self.kinds = robot, dice, kinds
        self.joints = {j.id: (name, j) for name, j in robot.settings.joints.items()}
        self.last = {}  # by ID: the time and the count of the last target
        self.seen = {name: [] for name in JOINTS}  # where each shaft was when it was asked
        self.faults, self.exchanges, self.moves = Counter(), 0, 0
        self.enabling = self.disabling = None

    def __call__(self, request):
        self.exchanges += 1
        name, joint = self.joints[request[0] & 0x1F]
        angle = self.robot.motors[name].angle()
        self.seen[name].append(angle)
        assert request[0] & 0xE0 in (frames.MOVE, frames.READ)
        if request[0] & 0xE0 == frames.MOVE:
            self.check(joint, frames.join(request[1:]), angle)
        fault = self.dice.choice(self.kinds) if self.dice.random() < 0.04 else None
        if fault is Fault.FLIPPED and under_way(self.enabling):
            return None  # at enable only one of them is outvoted, which has a test of its own
        self.faults[fault] += 1
        self.robot.wire.lateness = self.dice.uniform(0.02, 0.07)
        return fault

    def check(self, joint, count, angle):
        now, state = self.robot.line.now, self.robot.driver.state
        if count == 0:
            old = self.robot.wire.servos[0].version == "3.5"
            assert under_way(self.disabling) or under_way(self.enabling), "an unasked free"
            self.faults["free of ICS 3.6"] += not old and not under_way(self.disabling)
            return
        assert 3500 <= count <= 11500
        then, before = self.last.get(joint.id, (None, None))
        self.last[joint.id] = now, count
        if count == before:
            return
        target, previous = (
            joint.direction * (c - joint.zero) / SCALE for c in (count, before or 0)
        )
        if under_way(self.enabling):  # the servo is taken hold of where it is
            nearest = min(abs(target - seen) for seen in self.seen[self.joints[joint.id][0]][-13:])
            assert nearest < 0.001 or count in (3500, 11500), "a jump at enable"
            return
        self.moves += 1
        assert state is DriverState.ENABLED, "a move while not enabled"
        assert abs(count - before) <= MAX_SPEED * min(now - then, 0.02) * SCALE + 1, "too fast"
        assert outside(joint, target) <= outside(joint, previous), "beyond the limits"


def under_way(request):
    return request is not None and not request.done()


def outside(joint, angle):
    return max(0.0, joint.limits[0] - angle, angle - joint.limits[1])


def random_robot(dice, version, echo):
    joints, pose = {}, {}
    for name, servo in zip(JOINTS, dice.sample(range(1, 32), 10), strict=True):
        joints[name] = Joint(
            id=0 if name == "l_knee" else servo,
            zero=dice.randint(5300, 9700),
            direction=dice.choice((1, -1)),
            limits=(dice.uniform(-2, 0), dice.uniform(0.1, 2)),
        )
        pose[name] = dice.uniform(-1, 1)
    options = {"baud": dice.choice(frames.BAUDS), "joints": Joints(joints)}
    return VirtualRobot(pose, version=version, echo=echo, max_speed=MAX_SPEED, **options)


def random_command(dice):
    names = dice.sample(JOINTS, dice.randint(0, 10))
    angles = [dice.choice(HOSTILE) if dice.random() < 0.05 else dice.uniform(-3, 3) for _ in names]
    if dice.random() < 0.1:
        names.append(dice.choice(["tail", "", "l_knee"]))
        angles.append(0.0)
    return names, angles[: None if dice.random() < 0.9 else dice.randint(0, 10)]


def disturb(robot, watcher, dice):
    driver, event = robot.driver, dice.random()
    if event < 0.004:
        driver.stop()
    elif event < 0.007:
        watcher.disabling = driver.disable()
    elif event < 0.009:
        robot.line.plugged = False
    elif event < 0.011:
        dice.choice(robot.wire.servos).power(False)
    elif event < 0.013:
        robot.line.now += dice.uniform(0, 3)
    elif driver.state is not DriverState.ENABLED and event < 0.3:
        robot.line.plugged = True
        for name, servo in robot.servos.items():
            if not servo.powered:
                servo.power(True)
            if servo.limp:
                robot.motors[name].turn(dice.uniform(-1, 1))
        watcher.enabling = driver.enable()


@pytest.mark.parametrize("flips", [False, True], ids=["detectable", "with-flipped-bits"])
@pytest.mark.parametrize("echo", [True, False])
@pytest.mark.parametrize("version", ["3.5", "3.6"])
def test_nothing_unsafe_gets_through_in_120_000_exchanges(version, echo, flips):
    messages = pytest.importorskip("sensor_msgs.msg")
    from polestep.ros.messages import read_command

    dice = random.Random(f"{version} {echo} {flips}")
    robot = random_robot(dice, version, echo)
    kinds = [fault for fault in Fault if flips or fault is not Fault.FLIPPED]
    watcher = robot.wire.fault = Watcher(robot, dice, kinds)
    refused = published = 0
    names, angles = random_command(dice)
    while watcher.exchanges < 15_000:
        disturb(robot, watcher, dice)
        if dice.random() < 0.2:
            names, angles = random_command(dice)
        try:
            message = messages.JointState(name=names)
            message.position.extend(angles)
            robot.driver.command(read_command(message, "position", JOINTS))
        except UserError:
            refused += 1
        for name, angle in robot.cycle().items():
            published += 1
            error = min(abs(angle - seen) for seen in watcher.seen[name][-13:])
            assert error < (0.25 if flips else 0.001), "a position that this servo never had"

    assert watcher.moves > 1500 and published > 5000 and refused > 100
    assert all(watcher.faults[kind] > 40 for kind in kinds)
    assert watcher.faults["free of ICS 3.6"] <= 6  # it takes three lost position reads in a row
