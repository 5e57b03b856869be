import pickle

import numpy as np
import pytest
from pytest import approx

from polestep.cartpole import CartPole
from polestep.numerics import discretize, lqr
from support import reference

ODD = {"cart_mass": 1.3, "pole_mass": 0.4, "pole_length": 0.7}  # all different, none 1


@pytest.fixture(params=reference("cartpole")["sets"], ids=lambda s: str(s["params"]))
def known(request):
    p = request.param["params"]
    plant = CartPole(cart_mass=p["M"], pole_mass=p["m"], pole_length=p["l"], gravity=p["g"])
    return plant, request.param


def test_accelerations_and_energies_match_mujoco(known):
    plant, data = known
    for case in data["cases"]:
        assert plant.accel(case["state"], case["force"]) == approx(case["accel"], abs=1e-9)
        assert plant.kinetic_energy(case["state"]) == approx(case["kinetic"], abs=1e-9)
        assert plant.energy(case["state"]) == approx(case["energy"], abs=1e-9)


def test_linearisation_and_gains_match_pinocchio_and_python_control(known):
    plant, data = known
    A, B = plant.linearize()
    assert np.hstack([A, B]) == approx(np.hstack([data["A"], data["B"]]), abs=1e-9)
    case = data["lqr"]
    Q = np.diag(case["Q_diag"])
    design = lqr(A, B, Q, case["R"])
    assert design.gain[0] == approx(case["continuous"]["K"], rel=1e-6)
    real_parts = sorted(re for re, _ in case["continuous"]["poles_re_im"])
    assert sorted(design.poles.real) == approx(real_parts, rel=1e-4)
    for sampled in case["discrete"]:
        assert discretize(A, B, sampled["dt"])[0] == approx(np.array(sampled["Ad"]), abs=1e-9)
        assert lqr(A, B, Q, case["R"], sampled["dt"]).gain[0] == approx(sampled["K"], rel=1e-6)


def test_free_swing_matches_a_precise_integration(known):
    plant, data = known
    expected = np.array([data["free_swing"]["state"]])
    states = plant.rollout(expected[:, 0], np.zeros((len(expected), 4000)), 0.0005)
    assert states[:, 99::100] == approx(expected[:, 1:], abs=1e-6)


def test_energy_drift_over_100_s_is_under_1e_10_of_the_range():
    plant, state, drift = CartPole(), (0.0, 0.5, 0.0, 0.0), 0.0
    start = plant.energy(state)
    for _ in range(100_000):
        state = plant.step(state, 0.0, 0.001)
        drift = max(drift, abs(plant.energy(state) - start))
    assert drift / (2 * plant.potential_energy((0, 0, 0, 0))) < 1e-10


def test_linearisation_with_friction_is_the_slope_of_the_equations():
    plant = CartPole(**ODD, cart_friction=0.6, pole_friction=0.03)
    slopes = [np.array(plant.accel(d[:4], d[4])) / 1e-7 for d in 1e-7 * np.eye(5)]
    assert np.hstack(plant.linearize())[2:] == approx(np.transpose(slopes), abs=1e-5)


def test_a_rollout_is_the_same_steps_one_by_one():
    plant, rng = CartPole(**ODD, cart_friction=0.6), np.random.default_rng(1)
    starts, forces = rng.normal(size=(3, 4)), rng.normal(size=(3, 20))
    for state, row, states in zip(starts, forces, plant.rollout(starts, forces, 0.01), strict=True):
        for force, expected in zip(row, states, strict=True):
            state = plant.step(state, force, 0.01)
            assert state == approx(expected, abs=1e-12)


def test_bad_shapes_and_huge_batches_are_refused():
    plant = CartPole()
    with pytest.raises(ValueError, match="4 finite numbers"):
        plant.step((0, 0, 0), 0.0, 0.01)
    with pytest.raises(ValueError, match="an effort for cart"):
        plant.accel((0, 0, 0, 0), (1, 2))
    with pytest.raises(ValueError, match=r"\(n, steps\)"):
        plant.rollout(np.zeros((3, 4)), np.zeros((2, 5)), 0.01)
    with pytest.raises(ValueError, match="split the batch"):
        plant.rollout(np.zeros((10_000, 4)), np.broadcast_to(0.0, (10_000, 10**6)), 0.01)


def test_a_used_model_can_go_to_another_process():
    plant, state = CartPole(**ODD), (0.1, 0.2, 0.3, 0.4)
    expected = plant.accel(state, 1.0)
    assert pickle.loads(pickle.dumps(plant)).accel(state, 1.0) == expected
