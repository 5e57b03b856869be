"""Coulomb friction, a pole of any shape, a payload and passive joints, on the whole rig."""

import math

import numpy as np
import pytest
from pytest import approx

from polestep import simulate
from polestep.arm import Arm
from polestep.cartpole import CartPole

POLE = {"pole_mass": 0.3, "pole_centre": 0.8, "pole_inertia": 0.004}
DRY = {
    "cartpole": POLE | {"cart_coulomb": 0.7, "pole_coulomb": 0.02, "cart_friction": 0.3},
    "arm": {"coulomb1": 0.6, "coulomb2": 0.2, "payload": 0.4, "friction2": 0.01},
}


def test_a_cart_on_a_dry_rail_slides_as_far_as_a_block_does():
    """The pole hangs behind by the angle of the deceleration, so it does not swing."""
    speed, slowing = 1.0, 2.2 / 1.1
    start = [0, math.pi - math.atan(slowing / 9.81), speed, 0]
    settings = {"model.cart_coulomb": 2.2, "initial_state": start}
    run = simulate("cartpole", lambda state, t: 0, seconds=1, settings=settings)
    assert run.state[-1, 0] == approx(speed**2 / (2 * slowing), abs=1e-3)


@pytest.mark.parametrize("rig", DRY)
def test_the_residual_accounts_for_what_dry_friction_takes(rig):
    settings = {"model": DRY[rig], "initial_state": [0.3, 1.0, 0, 0]}
    model = {"cartpole": CartPole, "arm": Arm}[rig](**DRY[rig])
    run = simulate(rig, lambda state, t: np.zeros(len(model.motors)), seconds=6, settings=settings)
    energy = np.array([model.energy(state) for state in run.state])
    lost = energy[0] - energy[-1]
    assert lost > 0.5 and np.diff(energy).max() < 1e-6
    assert run.figures["energy_residual"] < 1e-4 * lost


@pytest.mark.parametrize("model", [POLE, POLE | {"cart_coulomb": 1.5}], ids=["free", "dry"])
def test_our_controller_swings_up_a_pole_with_a_weight_at_its_end(model):
    assert simulate("cartpole", seconds=15, settings={"model": model}).settled


def test_our_controller_draws_the_circle_with_a_payload_and_dry_joints_that_it_is_told_of():
    told = simulate("arm", seconds=6, settings={"model": DRY["arm"]})
    untold = simulate("arm", seconds=6, plant={"model": DRY["arm"]})
    errors = [np.abs(run.state[-400:, :2] - run.target[-400:]).max() for run in (told, untold)]
    assert errors[0] < 1e-3 and errors[1] > 20 * errors[0]


def test_a_joint_with_the_torque_limit_0_is_passive():
    limited = simulate("arm", lambda x, t: (3, 5), seconds=1, settings={"torque_limit": [30, 0]})
    undriven = simulate("arm", lambda x, t: (3, 0), seconds=1)
    assert np.array_equal(limited.state, undriven.state)
    assert not simulate("arm", seconds=1, settings={"torque_limit": [30, 0]}).effort[:, 1].any()


@pytest.mark.parametrize("model", [CartPole(**DRY["cartpole"]), Arm(**DRY["arm"])], ids=DRY)
def test_the_linearisation_at_any_state_predicts_the_accelerations_near_it(model):
    random = np.random.default_rng(5)
    for _ in range(10):
        state, effort = random.uniform(0.5, 3, 4), random.uniform(-5, 5, len(model.motors))
        A, B = model.linearize(state, effort)
        dx, du = random.normal(0, 1e-5, 4), random.normal(0, 1e-5, len(effort))
        change = np.subtract(
            model.accel(state + dx, effort + du), model.accel(state - dx, effort - du)
        )
        assert A @ dx + B @ du == approx([*dx[2:], *change / 2], abs=1e-9)
