import math

import numpy as np
import pytest
from pytest import approx

from polestep.arm import Arm
from support import reference


@pytest.fixture(params=reference("arm")["sets"], ids=lambda s: str(s["params"]["m1"]))
def known(request):
    p = {key.lower(): value for key, value in request.param["params"].items()}
    return Arm(gravity=p.pop("g"), **p), request.param


def test_dynamics_match_pinocchio_and_mujoco(known):
    arm, data = known
    for case in data["cases"]:
        q, qd, forward, inverse = case["q"], case["qd"], case["forward"], case["inverse"]
        assert arm.mass_matrix(q) == approx(np.array(case["M"]), abs=1e-9)
        assert arm.coriolis_matrix(q, qd) == approx(np.array(case["C"]), abs=1e-9)
        assert arm.gravity_torque(q) == approx(case["gravity"], abs=1e-9)
        assert arm.accel(q + qd, forward["tau"]) == approx(forward["qdd"], abs=1e-9)
        assert arm.inverse_dynamics(q, qd, inverse["qdd"]) == approx(inverse["tau"], abs=1e-9)
        assert arm.kinetic_energy(q + qd) == approx(case["kinetic"], abs=1e-9)
        assert arm.potential_energy(q + qd) == approx(case["potential"], abs=1e-9)
        assert arm.tip(q) == approx(case["tip"], abs=1e-9)


def test_absolute_angles_give_the_same_motion(known):
    arm, data = known
    for case in data["cases"]:
        state = [*np.cumsum(case["q"]), *np.cumsum(case["qd"])]
        expected = np.cumsum(case["forward"]["qdd"])
        assert arm.accel_absolute(state, case["forward"]["tau"]) == approx(expected, abs=1e-9)


def test_free_swing_matches_a_precise_integration(known):
    arm, data = known
    expected = np.array([data["free_swing"]["state"]])
    states = arm.rollout(expected[:, 0], np.zeros((len(expected), 4000, 2)), 0.00025)
    assert states[:, 199::200] == approx(expected[:, 1:21], abs=1e-6)


def test_energy_drift_over_100_s_is_under_1e_6_of_the_range():
    arm, state, drift = Arm(), (0.0, 0.0, 0.0, 0.0), 0.0
    for _ in range(100_000):
        state = arm.step(state, (0.0, 0.0), 0.001)
        drift = max(drift, abs(arm.energy(state)))
    assert drift / (2 * arm.potential_energy((math.pi / 2, 0, 0, 0))) < 1e-6


def test_inverse_dynamics_undoes_the_equations_with_friction():
    arm, state = Arm(friction1=0.3, friction2=0.07), (0.3, -1.1, 2.0, -0.6)
    assert arm.inverse_dynamics(state[:2], state[2:], arm.accel(state, (1.5, -2))) == approx(
        [1.5, -2]
    )


def test_a_link_is_a_uniform_rod_unless_told_otherwise():
    arm = Arm(m1=3, l1=2, lg2=0.1)
    assert (arm.lg1, arm.i1, arm.lg2) == (1, 1, 0.1)
    with pytest.raises(ValueError, match="both 0"):
        Arm(lg2=0, i2=0)
