"""Joints that stick and slip, against closed forms and an independent integrator."""

import math

import numpy as np
import pytest
from pytest import approx

from polestep import simulate
from polestep.arm import Arm
from polestep.cartpole import CartPole
from polestep.mechanism import Mechanism
from support.mechanisms import joint, link, random_urdf, robot, saved

DRY_ARM = {"m1": 1.3, "l2": 0.3, "friction2": 0.02, "coulomb1": 1.1, "coulomb2": 0.45}
STICKY_ARM = DRY_ARM | {"stiction1": 1.6, "stiction2": 0.7}


def one_joint(folder, dynamics, kind="continuous", axis="0 1 0", **limits):
    """Return the URDF of a mass of 0.7 kg, 0.3 m below its joint."""
    text = robot(joint("a", "base", "A", kind, axis, effort=50, **limits), link("A", 0.7))
    return saved(folder, text.replace("</joint>", f"<dynamics {dynamics}/></joint>"))


def run_urdf(urdf, effort, start, seconds):
    settings = {"urdf": urdf, "initial_state": start}
    return simulate("mechanism", lambda state, t: effort(t), seconds=seconds, settings=settings)


def by_impulses(model, frictionless, coulomb, state, effort, seconds, dt):
    """Moreau's method: in each step, bounded impulses take out as much energy as they can."""
    q, v = np.array(state, dtype=float).reshape(2, -1)
    impulses, bound = np.zeros(len(q)), np.multiply(coulomb, dt)
    for _ in range(round(seconds / dt)):
        q = q + v * dt / 2
        inverse = np.linalg.inv(model.mass_matrix(q))
        free = v + dt * np.array(frictionless.accel([*q, *v], effort))
        for _ in range(3):
            for k, row in enumerate(inverse):
                wanted = impulses[k] - (free[k] + row @ impulses) / row[k]
                impulses[k] = max(-bound[k], min(wanted, bound[k]))
        v = free + inverse @ impulses
        q = q + v * dt / 2
    return q


def test_an_arm_with_more_friction_than_weight_does_not_move_at_all():
    shoulder, elbow = 2 * Arm().gravity_torque((0, 0))
    model = {"coulomb1": shoulder, "coulomb2": elbow}
    run = simulate("arm", lambda state, t: (0, 0), seconds=2, settings={"model": model})
    assert not run.state.any() and run.figures["energy_residual"] == 0
    assert Arm(**model).accel((0, 0, 0, 0), (1, -1)) == (0, 0)


@pytest.mark.parametrize(("force", "moves"), [(1.0, False), (2.7, False), (2.9, True)])
def test_a_cart_breaks_away_at_its_static_level(force, moves):
    model = {"cart_coulomb": 2.0, "cart_stiction": 2.8}
    run = simulate("cartpole", lambda state, t: force, seconds=0.2, settings={"model": model})
    assert run.state[:, 0].any() == moves


def test_a_block_breaks_away_slides_against_the_lower_level_and_stops_for_good(tmp_path):
    urdf = one_joint(
        tmp_path, 'friction="1.3" stiction="1.9"', "prismatic", "1 0 0", lower=-9, upper=9
    )
    run = run_urdf(urdf, lambda t: 1.8 if t < 0.5 else 2.1 if t < 1.5 else 0.4, [0], seconds=3)
    top_speed, slowing = (2.1 - 1.3) / 0.7, (1.3 - 0.4) / 0.7
    assert run.state[100].tolist() == [0, 0] and run.state[-1, 1] == 0
    assert run.state[-1, 0] == approx(top_speed / 2 + top_speed**2 / (2 * slowing), abs=1e-12)


def test_each_swing_of_a_dry_pivot_loses_the_work_of_its_friction(tmp_path):
    """From rest at a to rest at b, m g l (cos b − cos a) = c |b − a|."""
    from scipy.optimize import brentq

    weight, sliding, static = 0.7 * 9.81 * 0.3, 0.17, 0.26
    angle, swings = 1.4, 0
    while weight * abs(math.sin(angle)) > static:
        side, start = math.copysign(1, angle), abs(angle)
        gain = lambda b, a=start: weight * (math.cos(b) - math.cos(a)) - sliding * (a - b)  # noqa: E731
        angle, swings = side * brentq(gain, -start, start - 1e-6, xtol=1e-14), swings + 1
    urdf = one_joint(tmp_path, f'friction="{sliding}" stiction="{static}"')
    run = run_urdf(urdf, lambda t: 0, [1.4], seconds=6)
    assert swings > 4 and run.state[-1] == approx([angle, 0], abs=1e-9)


def test_a_swinging_pole_pulls_its_cart_free_at_the_angle_that_statics_gives():
    """A bob that falls from level pulls sideways with 3 m g sin φ cos φ, at φ below level."""
    plant = CartPole(
        pole_mass=0.4, pole_centre=0.6, pole_inertia=0, cart_coulomb=2, cart_stiction=3
    )
    angle = math.asin(2 * 3 / (3 * 0.4 * 9.81)) / 2
    state, dt = (0, math.pi / 2, 0, 0), 0.002
    while (after := plant.step(state, 0, dt))[2] == 0:
        state = after
    assert state[1] < math.pi / 2 + angle < after[1]
    sliding_for = (after[1] - math.pi / 2 - angle) / after[3]
    assert after[2] == approx(plant.accel(after, 0)[0] * sliding_for, rel=0.02)


def test_the_arm_moves_as_it_does_by_an_independent_method():
    arm, smooth = Arm(**DRY_ARM), Arm(**DRY_ARM | {"coulomb1": 0, "coulomb2": 0})
    start, effort = (0.4, -0.9, 0, 0), (0.5, -0.2)
    states = arm.rollout([start], [[effort] * 2000], 0.001)[0]
    is_stuck = states[:, 3] == 0
    assert np.count_nonzero(np.diff(is_stuck)) >= 3
    other = by_impulses(arm, smooth, (1.1, 0.45), start, effort, seconds=2, dt=2e-4)
    assert states[-1, :2] == approx(other, abs=2e-3)


def test_so_does_a_mechanism_of_three_skew_joints(tmp_path):
    text = random_urdf(1, moving=3, chain=True)
    smooth = Mechanism.from_urdf(saved(tmp_path, text))
    dry = Mechanism.from_urdf(saved(tmp_path, text.replace("damping=", 'friction="1" damping=')))
    state = start = (0.3, -0.5, 0.8, 1.5, -1.5, 2)
    effort, patterns = [0.0] * len(dry.motors), set()
    for _ in range(1000):
        state = dry.step(state, effort, 0.001)
        patterns.add(tuple(np.sign(state[3:])))
    other = by_impulses(dry, smooth, (1, 1, 1), start, effort, seconds=1, dt=2e-4)
    assert len(patterns) >= 3 and state[:3] == approx(other, abs=2e-3)


def test_events_cost_the_step_none_of_its_accuracy():
    def end(steps):
        state, arm = (0.4, -0.9, 0, 0), Arm(**STICKY_ARM)
        for _ in range(steps):
            state = arm.step(state, (0.5, -0.2), 2 / steps)
        return state

    assert end(2000) == approx(end(8000), abs=1e-6)


def test_a_rollout_sticks_as_single_steps_do():
    arm, random = Arm(**STICKY_ARM), np.random.default_rng(2)
    starts = random.uniform(-2, 2, (12, 4)) * (random.random((12, 4)) < 0.6)
    efforts = np.repeat(random.uniform(-1.5, 1.5, (12, 10, 2)), 15, axis=1)
    rolled = arm.rollout(starts, efforts, 0.005)
    assert 0.05 < (rolled[..., 2:] == 0).mean() < 0.9
    for state, row, expected in zip(starts, efforts, rolled[:, -1], strict=True):
        for effort in row:
            state = arm.step(state, effort, 0.005)
        assert state == approx(expected, abs=1e-9)


def test_the_residual_stays_at_rounding_through_sticking_and_impacts():
    model = {"cart_coulomb": 1.2, "cart_stiction": 1.7, "pole_coulomb": 0.03, "cart_friction": 0.3}
    settings = {"model": model, "track_limit": 0.2}
    run = simulate("cartpole", lambda state, t: 4 * math.sin(2 * t), seconds=6, settings=settings)
    x, v = run.state[:, 0], run.state[:, 2]
    assert (x.min(), x.max()) == (-0.2, 0.2) and ((v == 0) & (abs(x) < 0.2)).any()
    assert run.figures["energy_residual"] < 1e-9


def test_a_static_level_below_the_sliding_one_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"stiction2 is 0\.1, below the Coulomb friction of 0\.2"):
        Arm(coulomb2=0.2, stiction2=0.1)
    with pytest.raises(ValueError, match="the stiction of joint a is 1, below"):
        Mechanism.from_urdf(one_joint(tmp_path, 'friction="2" stiction="1"'))


@pytest.mark.parametrize("stiction", [0, 5.6])
def test_our_controller_balances_within_millimetres_on_a_rail_that_sticks(stiction):
    model = {"cart_coulomb": 4, "cart_stiction": stiction}
    run = simulate("cartpole", seconds=12, settings={"model": model})
    assert run.settled and abs(run.state[-800:, 0]).max() < 0.005


def test_our_controller_brings_an_arm_that_sticks_to_its_target_and_is_then_quiet():
    model = {"coulomb1": 3, "coulomb2": 1, "stiction1": 5, "stiction2": 2}
    target = {"shoulder": 0.01, "elbow": 0.5}
    settings = {"model": model, "mode": "hold"}
    run = simulate("arm", seconds=3, settings=settings, targets=[(0.1, target)])
    assert run.state[-1] == approx([0.01, 0.5, 0, 0], abs=1e-3)
    assert not np.ptp(run.effort[-100:], axis=0).any()


def test_gymnasium_sticks_too():
    gymnasium = pytest.importorskip("gymnasium")
    settings = {"model.cart_coulomb": 2.0}
    env = gymnasium.make("polestep.gym:polestep/CartPole-v0", settings=settings, spread=0)
    env.reset(seed=0)
    assert not any(env.step(np.array([1.5]))[0][0] for _ in range(50))
