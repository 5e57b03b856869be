import math

import numpy as np
import pytest
from pytest import approx

from polestep.biped import Leg, Unreachable
from polestep.biped.legs.robot import Robot
from polestep.biped.rig import RIG
from polestep.biped.settings import RobotSettings
from polestep.rig.config.loader import load_config
from polestep.ros.startup.run_plan import plan
from polestep.settings.errors import UserError
from support import reference

DATA = reference("leg")
(SET,) = DATA["sets"]
LEG = Leg(**SET["lengths"])
ODD = Leg(hip_offset=0.021, thigh=0.067, shank=0.049, ankle_offset=0.033, sole=0.017)


def test_the_default_leg_is_the_reference_one():
    assert Leg() == LEG
    assert load_config("biped").settings("leg_ik", RobotSettings) == RobotSettings()


def test_ik_matches_a_numerical_solution_on_pinocchio():
    for case in SET["ik"]:
        assert LEG.ik(case["target"]) == approx(case["q"], abs=1e-9)


def test_fk_matches_pinocchio_for_any_angles():
    for case in SET["fk"]:
        assert LEG.fk(case["q"]) == approx(case["position"], abs=1e-12)


def test_approximate_ik_matches_the_firmware_formula():
    for case in DATA["approximate"]:
        (x, y, z), (t0, t1, t2, t3) = case["xyz_mm"], case["theta"]
        angles = LEG.ik_approximate((x / 1000, -y / 1000, -z / 1000))
        assert angles == approx((-t0, -t1, t2, -t3, t0), abs=1e-7)
        reached = np.multiply(LEG.fk(angles), (1000, -1000, -1000))
        assert reached == approx(case["reached_mm"], abs=1e-6)


def test_ik_undoes_fk_on_a_leg_of_all_different_lengths():
    for roll, hip, knee in np.random.default_rng(0).uniform((-1, -1, 0.1), (1, 0, 1.5), (300, 3)):
        angles = (roll, hip, knee, -hip - knee, -roll)
        assert ODD.ik(ODD.fk(angles)) == approx(angles, abs=1e-9)


def test_approximate_ik_is_exact_below_the_hip():
    assert ODD.ik_approximate((0.02, 0, -0.16)) == approx(ODD.ik((0.02, 0, -0.16)), abs=1e-12)


@pytest.mark.parametrize("leg", [LEG, ODD])
def test_a_foot_at_full_stretch_has_a_straight_knee(leg):
    for roll, hip in np.random.default_rng(1).uniform(-0.8, 0.8, (300, 2)):
        assert 0 <= leg.ik(leg.fk((roll, hip, 0, -hip, -roll)))[2] < 1e-7
    assert leg.ik((0, 0, -leg.length)) == approx((0,) * 5, abs=1e-7)


@pytest.mark.parametrize("target", SET["unreachable"])
def test_the_reference_unreachable_targets_are_refused(target):
    with pytest.raises(Unreachable, match="out of reach"):
        LEG.ik(target)


@pytest.mark.parametrize("solve", [LEG.ik, LEG.ik_approximate])
@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ((0, 0, -0.205), "is 1 mm out of reach"),
        ((10, 0, -0.18), "out of reach"),
        ((0, 10, -0.18), "out of reach|too far to the side"),
        ((1e308, 0, -1e308), "out of reach"),
        ((0, 0, 0), "too close to the hip"),
        ((0, 0, 0.15), "above it"),
        ((0, 0, -180), "metres, not millimetres"),
        ((0, 32.5, -180), "metres, not millimetres"),
        *(
            (np.where(np.arange(3) == axis, bad, (0, 0, -0.18)).tolist(), "not finite")
            for axis in range(3)
            for bad in (math.nan, math.inf, -math.inf)
        ),
    ],
)
def test_a_bad_target_gets_its_reason(solve, target, reason):
    with pytest.raises(Unreachable, match=reason):
        solve(target)


def test_unequal_links_cannot_fold_flat():
    with pytest.raises(Unreachable, match="too close"):
        ODD.ik((0, 0, -0.075))


def test_a_refusal_names_the_foot_and_the_joint():
    robot, left = Robot(RobotSettings()), (0, 0.0325, -0.18)
    with pytest.raises(Unreachable, match=r"right foot: r_knee would be at 2\.5.* 0 to 2\.3"):
        robot.ik([left, (0, -0.0325, -0.13)])
    with pytest.raises(Unreachable, match=r"left foot: .* out of reach"):
        robot.ik([(1, 0, -0.18), left])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model: {thigh: 53}", "at most 1 m; lengths are in metres; did you mean 0.053?"),
        ("body: {hip_width: 65}", "did you mean 0.065?"),
        ("body: {mass: 200}", "masses are in kilograms; did you mean 0.2?"),
        ("body: {sole_mass: 10}", "did you mean 0.01?"),
        ("body: {mass: -0.2}", "body.mass is -0.2, but must be at least"),
        ("body: {sole_width: 0.07}", "the soles touch"),
        ("model: {thig: 0.05}", "did you mean model.thigh?"),
        ("joints: {l_knee: {id: 8}}", "give each servo its own ID"),
        ("motion: dance", "use one of: stand, sway"),
    ],
)
def test_a_bad_file_gets_its_name_the_key_and_the_fix(tmp_path, text, message):
    path = tmp_path / "mine.yaml"
    path.write_text(f"/**:\n  ros__parameters:\n    {text}\n")
    with pytest.raises(UserError) as error:
        plan(RIG, path)
    assert "mine.yaml:3" in str(error.value)
    assert message in str(error.value)
