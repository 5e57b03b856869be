"""Trajectories as the users of other controllers send them, and plants that are not ours."""

import math

import numpy as np
import pytest
from pytest import approx

from support import ROOT, adapter
from support.adapter import Loop


def holding(q1=0.0, q2=0.0):
    loop = Loop("arm", {"mode": "hold", "initial_state": [q1, q2, 0, 0]})
    loop.run(0.1)
    return loop


def circling(seconds=4.0, **values):
    loop = Loop("arm", values)
    loop.run(seconds)
    return loop


def off_circle(loop, states):
    return max(abs(math.dist(loop.plant.tip(state), (0.5, 0.1)) - 0.15) for state in states)


def test_a_future_stamp_delays_the_start():
    delayed, prompt = holding(), holding()
    delayed.joint_trajectory([(1.0, [1.0, 0.0])], wait=5.0)
    prompt.joint_trajectory([(1.0, [1.0, 0.0])])
    assert abs(delayed.run(5)).max() < 1e-9
    assert delayed.run(2) == approx(prompt.run(2), abs=1e-6)


def test_until_the_stamp_the_arm_carries_on():
    loop = circling()
    loop.joint_trajectory([(0.0, [0.0, 1.0]), (1.0, [0.5, 1.0])], wait=5.0)
    assert off_circle(loop, loop.run(5)) < 1e-4
    rows = loop.run(5)
    assert abs(rows[:, :2]).max() < 3 and rows[-1, :2] == approx([0.5, 1.0])


def test_trajectories_wait_in_the_order_of_their_stamps_and_a_newer_one_replaces_later_ones():
    loop = holding()
    for goal, wait in ((0.3, 1.0), (2.0, 5.0), (0.6, 3.0)):
        loop.joint_trajectory([(1.0, [goal, 0.0])], wait=wait)
    assert [loop.run(seconds)[-1, 0] for seconds in (2.9, 5)] == approx([0.3, 0.6], abs=1e-4)


@pytest.mark.parametrize("rates", [(), ([0, 0], [0, 0])], ids=["cubic", "quintic"])
@pytest.mark.parametrize("duration", [2.0, 20.0])
@pytest.mark.parametrize("moment", [4.0, 4.7])
def test_a_slow_goal_sent_during_motion_stays_near_the_span(moment, duration, rates):
    loop, goal = circling(moment, rate=50), np.array([1.0, -0.5])
    loop.joint_trajectory([(duration, goal, *rates)])
    angles = loop.run(duration + 0.5)[:, :2]
    assert (angles.min(axis=0) > np.minimum(angles[0], goal) - 0.25).all()
    assert (angles.max(axis=0) < np.maximum(angles[0], goal) + 0.25).all()
    assert angles[-1] == approx(goal, abs=1e-4)


def test_so_does_a_target_at_a_low_joint_speed():
    loop = circling(12.0, joint_speed=0.4, rate=50)
    loop.tip_target(0.85, 0.0)
    angles = loop.run(12)[:, :2]
    assert (np.ptp(angles, axis=0) < abs(angles[-1] - angles[0]) + 0.25).all()


@pytest.mark.parametrize("first", [0.0, 0.05])
@pytest.mark.parametrize("turns", [1, -2])
def test_a_plan_that_starts_in_the_same_pose_takes_no_extra_turn(first, turns):
    loop, start = holding(3.14), 3.14 - turns * 6.28
    loop.joint_trajectory([(first, [start, 0.0]), (1.0, [start + 0.24, 0.0])])
    assert abs(np.diff(loop.run(9)[:, 0])).sum() == approx(0.24, abs=0.02)


@pytest.mark.parametrize(
    "points",
    [[(0.0, [math.tau])], [(4.0, [math.tau])], [(0.0, [0.0]), (4.0, [math.tau])]],
    ids=str,
)
def test_a_goal_that_asks_for_a_whole_turn_gets_one(points):
    loop = holding()
    loop.joint_trajectory(points, names=["shoulder"])
    assert loop.run(7)[-1, 0] == approx(math.tau)


@pytest.mark.parametrize("names", [[], ["shoulder", "elbow"]])
def test_an_empty_trajectory_stops_the_arm_and_drops_what_waits(names):
    loop = holding()
    loop.joint_trajectory([(4.0, [2.0, 0.0])])
    loop.joint_trajectory([(1.0, [-1.0, 0.0])], wait=3.0)
    where = loop.run(1)[-1, 0]
    loop.joint_trajectory([], names=names)
    rows = loop.run(4)
    assert rows[:, 0] == approx(where, abs=0.05) and abs(rows[100:, 2]).max() < 1e-3


@pytest.mark.parametrize("duration", [0.0, 0.5, 2.0])
def test_a_goal_that_is_repeated_is_not_overshot(duration):
    loop, angles = holding(), []
    for _ in range(60):
        loop.joint_trajectory([(duration, [1.0, 0.0])])
        angles += loop.run(0.05)[:, 0].tolist()
    assert (max(angles), angles[-1]) == approx((1, 1), abs=1e-3)


@pytest.mark.parametrize(
    ("plant_rate", "clock_rate"), [(200, 10), (200, 1), (200, 150), (1000, 10)]
)
@pytest.mark.parametrize("with_velocities", [True, False])
def test_stamps_that_repeat_leave_the_arm_on_its_circle(plant_rate, clock_rate, with_velocities):
    loop, states = Loop("arm"), [(0.0, 0.0, 0.0, 0.0)]
    for step in range(6 * plant_rate):
        stamp = 10**9 + step * clock_rate // plant_rate * 10**9 // clock_rate
        state = states[-1]
        torques = loop.answer(stamp, state[:2], state[2:] if with_velocities else None)
        states.append(loop.plant.step(state, torques, 1 / plant_rate))
    assert off_circle(loop, states[-2 * plant_rate :]) < 5e-4
    assert states[-1] == approx(states[-1 - 2 * plant_rate], abs=0.02)  # one circle takes 2 s


@pytest.mark.parametrize("more", [{}, {"sensor.positions_only": True}], ids=str)
def test_friction_does_a_small_arm_no_harm(more):
    file = ROOT / "test" / "data" / "rigs" / "arm_small_friction.yaml"
    values = adapter.parameters("arm", file)["arm_dynamics"] | more
    smooth = values | {"model.friction1": 0, "model.friction2": 0}
    with_friction, without = (Loop("arm", v).tracking_errors(6)[-100:] for v in (values, smooth))
    assert with_friction.max() <= without.max() < 1e-4
