"""Random robots, faults, hostile commands and playback, judged on the wire and at the shafts."""

import contextlib
import itertools
import math
import random
from collections import Counter, defaultdict

import numpy as np
import pytest

from polestep.kondo.emulator import Fault
from polestep.kondo.joints import Joint, Joints
from polestep.kondo.motions.joint_player import JointPlayer
from polestep.kondo.motions.motion import Motion
from polestep.kondo.motions.settings import JointPlayerSettings
from polestep.kondo.safety.states import DriverState
from polestep.kondo.wire import frames
from polestep.settings.errors import UserError
from support.servos import VirtualRobot

SCALE = 8000 / math.radians(270)
HOSTILE = [math.nan, math.inf, -math.inf, 1e308, -1e308, 1e9, -7500 / SCALE, 5e-324, 40.0]
MAX_SPEED = 4.0


class Watcher:
    """Checks every request on one bus as it goes out, and picks its fault."""

    def __init__(self, robot, port, dice, kinds):
        self.robot, self.line, self.dice, self.kinds = robot, robot.lines[port], dice, kinds
        self.joints = {j.id: (name, j) for name, j in robot.settings.buses[port].items()}
        self.last = {}  # by ID: the time and the count of the last target
        self.seen = defaultdict(list)  # where each shaft was when it was asked
        self.faults, self.exchanges, self.moves, self.writes = Counter(), 0, 0, 0
        self.enabling = self.disabling = None
        self.line.bus.fault = self

    def __call__(self, request):
        self.exchanges += 1
        name, joint = self.joints[request[0] & 0x1F]
        angle = self.robot.motors[name].angle()
        self.seen[name].append(angle)
        if request[0] & 0xE0 not in (frames.MOVE, frames.READ):
            self.writes += 1
            assert request == frames.write(joint.id, frames.Item.STRETCH, joint.stretch).data
        if request[0] & 0xE0 == frames.MOVE:
            self.check(joint, frames.join(request[1:]), angle)
        fault = self.dice.choice(self.kinds) if self.dice.random() < 0.04 else None
        if fault is Fault.FLIPPED and under_way(self.enabling):
            return None  # at enable only one of them is outvoted, which has a test of its own
        self.faults[fault] += 1
        self.line.bus.lateness = self.dice.uniform(0.02, 0.07)
        return fault

    def check(self, joint, count, angle):
        now, state = self.line.now, self.robot.driver.state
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


def random_robot(dice, version, echo, sizes):
    """Return a robot with so many servos on each bus. The first bus has one with ID 0."""
    joints = {}
    for bus, size in enumerate(sizes):
        ids = dice.sample(range(32), size) if bus else [0, *dice.sample(range(1, 32), size - 1)]
        for servo in ids:
            limits = {"limits": (dice.uniform(-2, 0), dice.uniform(0.1, 2))}
            joints[f"joint_{bus}_{servo}"] = Joint(
                id=servo,
                zero=dice.randint(5300, 9700),
                direction=dice.choice((1, -1)),
                port=f"/bus{bus}" if bus else "",
                stretch=dice.choice((0, 60, dice.randint(1, 127))),
                **(limits if dice.random() < 0.8 else {}),
            )
    names = dice.sample(list(joints), len(joints))
    pose = {name: dice.uniform(-1, 1) for name in names}
    options = {"baud": dice.choice(frames.BAUDS), "joints": Joints(joints), "joint_names": names}
    return VirtualRobot(pose, version=version, echo=echo, max_speed=MAX_SPEED, **options)


def random_command(dice, joints):
    names = dice.sample(joints, dice.randint(0, len(joints)))
    angles = [dice.choice(HOSTILE) if dice.random() < 0.05 else dice.uniform(-3, 3) for _ in names]
    if dice.random() < 0.1:
        names.append(dice.choice(["tail", "", joints[0]]))
        angles.append(0.0)
    return names, angles[: None if dice.random() < 0.9 else dice.randint(0, 10)]


def random_motion(dice, joints):
    """It is unchecked, so it may be too fast, and past the limits."""
    names = dice.sample(joints, dice.randint(1, len(joints)))
    times = np.cumsum([dice.uniform(0.1, 0.4) for _ in range(dice.randint(1, 6))])
    angles = [[dice.uniform(-2.3, 2.3) for _ in names] for _ in times]
    return Motion("random", tuple(names), times, np.array(angles))


def disturb(robot, watchers, dice):
    driver, event = robot.driver, dice.random()
    if event < 0.004:
        driver.stop()
    elif event < 0.007:
        request = driver.disable()
        for watcher in watchers:
            watcher.disabling = request
    elif event < 0.009:
        dice.choice(watchers).line.plugged = False
    elif event < 0.011:
        dice.choice(list(robot.servos.values())).power(False)
    elif event < 0.013:
        robot.line.now += dice.uniform(0, 3)
    elif driver.state is not DriverState.ENABLED and event < 0.3:
        for name, servo in robot.servos.items():
            if not servo.powered:
                servo.power(True)
            if servo.limp:
                robot.motors[name].turn(dice.uniform(-1, 1))
        request = driver.enable()
        for watcher in watchers:
            watcher.line.plugged, watcher.enabling = True, request


def lines():
    """Yield every kind of line. The two that are not slow have each value between them."""
    for case in itertools.product(["3.5", "3.6"], [True, False], [False, True]):
        version, echo, flips = case
        is_fast = case in [("3.5", True, True), ("3.6", False, False)]
        name = f"{version}-{echo}-{'with-flipped-bits' if flips else 'detectable'}"
        yield pytest.param(*case, id=name, marks=[] if is_fast else [pytest.mark.slow])


@pytest.mark.parametrize(("version", "echo", "flips"), list(lines()))
def test_nothing_unsafe_gets_through_in_190_000_exchanges(version, echo, flips):
    pytest.importorskip("sensor_msgs.msg")
    dice = random.Random(f"{version} {echo} {flips}")
    kinds = [fault for fault in Fault if flips or fault is not Fault.FLIPPED]
    totals = Counter()
    for sizes in (
        [10],
        [1, dice.randint(1, 8)],
        [dice.randint(2, 12)] * 2,
        [dice.randint(1, 6), 32],
    ):
        totals += exercise(random_robot(dice, version, echo, sizes), dice, kinds, 6000)

    assert totals["moves"] > 1500 and totals["published"] > 5000 and totals["refused"] > 100
    assert totals["played"] > 300 and totals["writes"] > 5
    assert all(totals[kind] > 40 for kind in kinds)
    assert totals["free of ICS 3.6"] <= 6  # it takes three lost position reads in a row


def exercise(robot, dice, kinds, exchanges):
    """Change between hostile commands and playback, and return what was counted."""
    from sensor_msgs.msg import JointState

    from polestep.ros.messages import read_command

    driver, joints, totals = robot.driver, robot.settings.joint_names, Counter()
    watchers = [Watcher(robot, port, random.Random(dice.random()), kinds) for port in robot.lines]
    watcher_of = {name: watcher for watcher in watchers for name, _ in watcher.joints.values()}
    settings = JointPlayerSettings(joint_names=joints, joints=robot.settings.joints, joint_speed=5)
    player, holds = JointPlayer(settings, joints), 0
    names, angles = random_command(dice, joints)
    while sum(watcher.exchanges for watcher in watchers) < exchanges:
        disturb(robot, watchers, dice)
        if dice.random() < 0.02:
            with contextlib.suppress(UserError):  # while the servos are not enabled
                player.play(random_motion(dice, joints))
        if dice.random() < 0.2:
            names, angles = random_command(dice, joints)
        if played := player.step(robot.line.now):
            totals["played"] += 1
            driver.command(played)
        else:
            try:
                (message := JointState(name=names)).position.extend(angles)
                driver.command(read_command(message, "position", joints))
            except UserError:
                totals["refused"] += 1
        measured = robot.cycle()
        for name, angle in measured.items():
            totals["published"] += 1
            error = min(abs(angle - seen) for seen in watcher_of[name].seen[name][-13:])
            assert error < (0.25 if Fault.FLIPPED in kinds else 0.001), "a position it never had"
        if driver.enables != holds or driver.state is not DriverState.ENABLED:
            player.set_enabled(False)
            assert not player.reference.commanded, "a motion that outlives a stop"
        player.set_enabled(driver.state is DriverState.ENABLED)
        player.measure(robot.line.now, measured)
        holds = driver.enables
    for watcher in watchers:
        totals += watcher.faults + Counter(moves=watcher.moves, writes=watcher.writes)
    return totals
