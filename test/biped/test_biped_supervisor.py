"""What `biped_motion` does, without ROS and with servos that follow exactly."""

import math
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from polestep.biped import Leg, Unreachable
from polestep.biped.legs.robot import Robot
from polestep.biped.settings import BUILT_IN_MOTIONS, Gait, MotionSettings
from polestep.biped.supervisor import MotionSupervisor
from polestep.settings.errors import UserError

STANDING = np.array([(0, 0.0325, -0.18), (0, -0.0325, -0.18)])
GOAL = ((0.02, 0.05, -0.16), (-0.01, -0.04, -0.17))


class Rig:
    def __init__(self, start=STANDING, **settings):
        self.settings = MotionSettings(**settings)
        self.supervisor, self.robot = MotionSupervisor(self.settings), Robot(self.settings)
        self.now, self.angles = 0.0, [self.robot.ik(start)]

    def play(self, motion, **changes):
        self.supervisor.configure(replace(self.settings, motion=motion, **changes))

    def run(self, seconds, velocity=None, *, ik=True, bridge=True):
        """Return the foot targets. A node that is switched off passes nothing on."""
        feet = []
        for _ in range(round(seconds * 50)):
            self.now += 0.02
            if bridge:
                self.supervisor.measure(self.now, self.angles[-1])
            if velocity:
                self.supervisor.drive(self.now, *velocity)
            feet.append(self.supervisor.step(self.now))
            if ik:
                self.supervisor.answered(self.now)
            if ik and bridge:
                self.angles.append(self.robot.ik(feet[-1]))
        return np.array(feet)[..., :3]

    def top_speed(self, since=0):
        return np.abs(np.diff(self.angles[since:], axis=0)).max() * 50


def test_alone_it_waits_briefly_for_a_measurement_and_then_stands():
    supervisor = MotionSupervisor(MotionSettings())
    assert supervisor.step(10.0) is None
    assert np.array(supervisor.step(12.1))[:, :3] == approx(STANDING)


def test_from_straight_legs_it_crouches_slower_than_the_bridge_ramps():
    rig = Rig(STANDING - (0, 0, 0.024))
    assert rig.run(3)[-1] == approx(STANDING)
    assert rig.top_speed() < 0.81


@pytest.mark.parametrize(
    ("motion", "left_span", "right_span"),
    [
        ("sway", (0, 0.1, 0), (0, 0.1, 0)),
        ("squat", (0, 0, 0.03), (0, 0, 0.03)),
        ("foot", (0, 0, 0), (0.07, 0, 0.03)),
    ],
)
def test_a_bench_motion_has_its_full_range(motion, left_span, right_span):
    feet = Rig(motion=motion).run(7)[-150:]
    assert np.ptp(feet, axis=0) == approx(np.array([left_span, right_span]), abs=1e-4)


def test_the_foot_leaves_the_floor_only_with_the_weight_on_the_other():
    rig, feet = Rig(motion="sway"), []
    for motion, seconds in [("sway", 2.3), ("foot", 4.5), ("squat", 2), ("foot", 2), ("sway", 3)]:
        rig.play(motion)
        feet.extend(rig.run(seconds))
    lifted = np.array([pair for pair in feet if pair[1, 2] > pair[0, 2] + 1e-4])
    assert len(lifted) > 100
    assert lifted[:, 0, 1] == approx(0.0325 - 0.04, abs=0.002)


def test_any_changes_of_motion_amplitude_and_goal_are_smooth_and_end_standing():
    rig, random = Rig(), np.random.default_rng(0)
    for _ in range(40):
        rig.play(str(random.choice(BUILT_IN_MOTIONS[:4])), sway_amplitude=random.uniform(0, 0.05))
        if random.random() < 0.3:
            rig.supervisor.go_to(tuple(map(tuple, STANDING + random.uniform(0, 0.02, (2, 3)))))
        rig.run(random.uniform(0.1, 4))
    rig.play("stand")
    rig.supervisor.go_to(None)
    assert rig.run(5)[-1] == approx(STANDING)
    assert rig.top_speed() < 2.5
    assert np.abs(np.diff(rig.angles, 2, axis=0)).max() * 50**2 < 12  # rad/s²


def test_a_goal_is_reached_and_kept_until_the_motion_changes_or_it_walks():
    rig = Rig(motion="sway")
    rig.run(2)
    rig.supervisor.go_to(GOAL)
    rig.play("sway", sway_amplitude=0.01)
    with pytest.raises(Unreachable, match="left foot"):
        rig.supervisor.go_to(((1, 0, 0), GOAL[1]))
    assert rig.run(5)[-10:] == approx(np.array([GOAL] * 10))
    rig.run(3, (0.1, 0))
    rig.run(3)
    assert rig.supervisor.doing == "stand"


@pytest.mark.parametrize("step_time", [pytest.param(0.3, marks=pytest.mark.slow), 0.42])
@pytest.mark.parametrize("velocity", [(0.15, 0), (0, -0.06)])
def test_both_feet_are_down_within_1_5_s_of_cmd_vel_going_stale(velocity, step_time):
    rig = Rig(gait=Gait(step_time=step_time))
    for ticks in range(0, round(100 * step_time), 2):
        rig.run(0.5 + ticks / 50, velocity)
        rig.run(0.46)
        assert rig.supervisor.doing == "walk"
        feet = rig.run(2.4)
        assert feet[76:, :, 2] == approx(-0.18)
        assert feet[-1] == approx(STANDING, abs=1e-4)


def test_a_walk_ends_the_motion_and_a_zero_cmd_vel_does_not():
    rig = Rig(motion="squat")
    assert np.ptp(rig.run(7, (0.0, 0.0))[-150:, 0], axis=0) == approx((0, 0, 0.03), abs=1e-4)
    assert np.ptp(rig.run(4, (0.1, 0))[:, 0, 0]) > 0.02
    assert rig.run(5, (0.0, 0.0))[-100:] == approx(np.array([STANDING] * 100), abs=1e-4)


def test_a_command_beyond_the_legs_is_limited_in_its_own_direction():
    supervisor = MotionSupervisor(MotionSettings())
    assert supervisor.drive(0, 0.1, 0.02) == (0.1, 0.02, 0)
    assert supervisor.drive(0, 0.15, 0) == (0.15, 0, 0)
    assert supervisor.drive(0, -0.5, 0) == approx((-0.15, 0, 0))
    assert supervisor.drive(0, 0, 1e308) == approx((0, 0.06, 0))
    assert supervisor.drive(0, 0, 0, -1) == approx((0, 0, -0.35))
    forward, _, turn = supervisor.drive(0, 0.5, 0, 1)
    assert (forward / turn, math.hypot(forward / 0.15, turn / 0.35)) == approx((0.5, 1))
    forward, left, _ = supervisor.drive(0, 0.5, 0.5)
    assert (forward, math.hypot(forward / 0.15, left / 0.06)) == approx((left, 1))
    with pytest.raises(UserError, match="finite"):
        supervisor.drive(0, math.nan, 0)


def test_legs_with_less_reach_get_a_lower_limit():
    rig = Rig(crouch=0.002, start=STANDING - (0, 0, 0.022))
    assert 0.02 < rig.supervisor.drive(0, 1, 0)[0] < 0.14
    rig.run(3, (1, 0))  # every target goes through the IK
    assert rig.supervisor.doing == "walk"


def test_what_the_legs_cannot_do_is_refused_with_the_reason():
    rig = Rig(motion="sway")
    with pytest.raises(UserError, match=r"cannot do squat: .*knee"):
        rig.play("squat", squat_depth=0.06)
    assert np.ptp(rig.run(6)[:, 0, 1]) == approx(0.1, abs=1e-3)
    with pytest.raises(UserError, match=r"cannot stand with a crouch of 0\.024"):
        MotionSupervisor(MotionSettings(model=Leg(thigh=0.015, shank=0.015)))
    with pytest.raises(UserError, match="cannot step"):
        MotionSupervisor(MotionSettings(crouch=0)).drive(0, 0.1, 0)


@pytest.mark.parametrize("missing", ["ik", "bridge", "itself", "restarted"])
def test_after_a_break_in_mid_step_it_goes_on_slowly_from_where_the_legs_are(missing):
    rig = Rig()
    feet = rig.run(1.68, (0.1, 0))
    assert abs(feet[-1, 0, 2] - feet[-1, 1, 2]) > 0.01
    if missing in ("ik", "bridge"):
        rig.run(1.13, (0.1, 0), **{missing: False})
        assert rig.supervisor.doing.startswith("waiting for joint_")
    else:
        rig.now += 0.3
        rig.supervisor = (
            MotionSupervisor(rig.settings) if missing == "restarted" else rig.supervisor
        )
    before = len(rig.angles) - 1
    rig.run(0.8, (0.1, 0))
    assert rig.top_speed(before) < 0.81
    assert np.ptp(rig.run(3, (0.1, 0))[-50:, 0, 0]) > 0.02


@pytest.mark.parametrize("missing", ["ik", "bridge"])
def test_through_a_hiccup_it_waits_and_then_walks_on(missing):
    steady, rig = Rig().run(3, (0.1, 0)), Rig()
    rig.run(1.6, (0.1, 0))
    during = rig.run(0.14, (0.1, 0), **{missing: False})
    assert during[:3] == approx(steady[80:83])
    assert during[3:] == approx(steady[[82] * 4])
    after = [feet for feet in rig.run(1, (0.1, 0)) if (feet != during[-1]).any()]
    assert np.array(after[:40]) == approx(steady[83:123])


def test_no_motion_begins_until_the_measured_legs_stand():
    supervisor = MotionSupervisor(MotionSettings(motion="march"))
    for tick in range(250):
        supervisor.measure(tick / 50, (0.0,) * 10)  # servos that are not enabled
        feet = supervisor.step(tick / 50)
    assert np.array(feet)[:, :3] == approx(STANDING)
    assert supervisor.doing == "waiting for the legs to stand"


def test_march_scale_sets_the_height_of_a_march_but_not_of_a_walk():
    def highest_step(feet):
        return np.abs(feet[:, 0, 2] - feet[:, 1, 2]).max()

    rig = Rig()
    rig.play("march", march_scale=1.5)
    assert highest_step(rig.run(4)) == approx(0.018, rel=0.02)
    rig.run(2, velocity=(0.05, 0))
    assert highest_step(rig.run(2, velocity=(0.05, 0))) == approx(0.012, rel=0.02)
    with pytest.raises(UserError, match="cannot do march"):
        rig.play("march", march_scale=15)


def test_it_is_settled_when_its_targets_stand_and_standing_when_the_legs_do():
    rig = Rig()
    rig.play("squat")
    rig.run(1.5)
    assert not rig.supervisor.settled
    frozen = rig.angles[-1]
    rig.play("stand")
    for _ in range(150):  # with the servos stopped
        rig.angles.append(frozen)
        rig.run(0.02)
    assert (rig.supervisor.settled, rig.supervisor.standing) == (True, False)
    rig.run(0.1)
    assert rig.supervisor.standing


@pytest.mark.parametrize("way", [1, -1])
def test_while_measurements_come_late_it_walks_the_same_path_more_slowly(way):
    rig, asked = Rig(), (way * 0.12, 0, 0.06)
    for _ in range(25):
        rig.run(0.02, asked)
        rig.run(0.02, asked, bridge=False)
    assert rig.supervisor.velocity == approx((way * 0.1, 0, 0.05))
    rig.run(2, asked)
    assert rig.supervisor.velocity == approx(asked)
