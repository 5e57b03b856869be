"""Verdicts, on the gallery and on equations built here from the textbook forms."""

import itertools
import math
import re
from math import cos, sin

import numpy as np
import pytest
from pytest import approx

from polestep.arm import Arm
from polestep.cartpole import CartPole
from polestep.cli.check import CHECKS
from polestep.lab.check.judging.known_plant.rig_judge import judge
from polestep.lab.check.machines.arm import CHECKS as ARM
from polestep.lab.check.machines.cartpole import CHECKS as CARTPOLE
from support import ROOT, equation_files
from support.checking import accel_in, check

GALLERY = equation_files()
# name: conventions, wrong accelerations, wrong parts, energy kept (with no effort, with one)
VERDICTS = {
    "cartpole_right": ([], [], [], (True, True)),
    "cartpole_half_length": (["half length", "interleaved"], [], [], (True, True)),
    "cartpole_gymnasium": (["half length", "interleaved"], [], [], (True, True)),
    "cartpole_hanging_bob": (["point mass", "hanging"], [], [], (True, True)),
    "cartpole_wrong_sign": ([], [0], ["velocity terms"], (False, False)),
    "cartpole_wrong_inertia": ([], [0, 1], ["inertia"], (False, False)),
    "arm_right": ([], [], [], (True, True)),
    "arm_absolute": (["absolute"], [], [], (True, True)),
    "arm_wrong_belt": (["absolute"], [0, 1], ["input"], (True, False)),
    "arm_wrong_centre": ([], [0, 1], ["inertia", "gravity"], (False, False)),
    "arm_wrong_potential": ([], [0, 1], ["gravity"], (False, False)),
    "arm_wrong_coriolis": ([], [0, 1], ["velocity terms"], (True, True)),
}


def gallery(name):
    rig = CHECKS[name.partition("_")[0]]
    return rig, accel_in(rig, GALLERY[name])


def test_the_manual_lists_exactly_the_example_files():
    manual = (ROOT / "docs" / "equations.md").read_text("utf-8")
    listed = re.findall(r"^\| `(\w+\.py)` \|", manual, re.MULTILINE)
    examples = (ROOT / "examples" / "equations").glob("*.py")
    assert sorted(listed) == sorted(path.name for path in examples) != []


@pytest.mark.parametrize("name", VERDICTS)
def test_gallery(name):
    if "gymnasium" in name:
        pytest.importorskip("gymnasium")
    rig, accel = gallery(name)
    verdict = judge(rig, accel)
    energy = verdict.conserves_free, verdict.conserves_driven
    assert (verdict.conventions, verdict.accelerations, verdict.parts, energy) == VERDICTS[name]
    assert ("belt drive" in " ".join(verdict.hints)) == ("belt" in name)
    if verdict.example:  # it can be pasted into Python, and is simple
        given = {"Arm": Arm, "CartPole": CartPole}
        exec("\n".join(verdict.example.arguments), given)
        state, effort, model = given["state"], np.ravel(given["effort"]), given["model"]
        right = model.accel_absolute if "belt" in name else model.accel
        assert verdict.example.theirs == approx(accel(state, effort, model), rel=1e-4, abs=1e-3)
        assert verdict.example.right == approx(right(state, effort), rel=1e-4)
        assert {*state, *effort} <= {0, 1}


def cartpole(centre=1 / 2, inertia=1 / 3, up=1, side=1, interleaved=False, **slips):
    """The pole's centre is at (x + side r sin θ, up r cos θ). `inertia` is about the pivot."""

    def accel(state, effort, model):
        _, theta, _, w = np.array(state)[[0, 2, 1, 3]] if interleaved else state
        m, l = model.pole_mass, model.pole_length
        h, J = m * l * centre, m * l * l * inertia
        M = [[model.cart_mass + m, side * h * cos(theta)], [side * h * cos(theta), J]]
        push = slips.get("force", 1) * effort[0] + slips.get("spin", 1) * side * h * w * w * sin(
            theta
        )
        tilt = slips.get("weight", 1) * up * h * slips.get("g", model.gravity) * sin(theta)
        return np.linalg.solve(np.multiply(M, slips.get("mass", 1)), [push, tilt])

    return accel


POLES = {
    None: (1 / 2, 1 / 3),
    "half length": (1, 4 / 3),
    "point mass": (1, 1),
    "point mass at the middle": (1 / 2, 1 / 4),
}
ANGLES = {None: (1, 1), "other sign": (1, -1), "hanging": (-1, 1), "hanging, other sign": (-1, -1)}


def test_every_mix_of_cartpole_conventions_is_named():
    for mix in itertools.product(POLES, ANGLES, [None, "interleaved"]):
        verdict = judge(CARTPOLE, cartpole(*POLES[mix[0]], *ANGLES[mix[1]], mix[2]))
        assert verdict.right and verdict.conventions == list(filter(None, mix))


LINKS = {  # (m, l, lg, i) -> where the centre is, and the inertia about the joint
    None: lambda m, l, lg, i: (lg, i + m * lg**2),
    "point masses": lambda m, l, lg, i: (l, m * l**2),
    "point masses at the centres": lambda m, l, lg, i: (lg, m * lg**2),
    "uniform rods": lambda m, l, lg, i: (l / 2, m * l**2 / 3),
    "inertia about the joints": lambda m, l, lg, i: (lg, i),
}
LEVERS = {None: cos, "hanging": sin, "upright": lambda angle: -sin(angle)}


def arm(links=None, zero=None, absolute=False, interleaved=False, **slips):
    def accel(state, effort, model):
        t1, t2, w1, w2 = np.array(state)[[0, 2, 1, 3]] if interleaved else state
        t2, w2 = (t2, w2) if absolute else (t1 + t2, w1 + w2)
        r1, J1 = LINKS[links](model.m1, model.l1, model.lg1, model.i1)
        r2, J2 = LINKS[links](model.m2, model.l2, model.lg2, model.i2)
        b = model.m2 * model.l1 * r2
        M = [[J1 + model.m2 * model.l1**2, b * cos(t1 - t2)], [b * cos(t1 - t2), J2]]
        G = np.array([model.m1 * r1 + model.m2 * model.l1, model.m2 * r2]) * model.gravity
        G *= [LEVERS[zero](t1), LEVERS[zero](t2)]
        C = b * sin(t1 - t2) * np.array([w2**2, -(w1**2)])
        Q = np.array([effort[0] - effort[1] * slips.get("elbow", 1), effort[1]])
        rest = Q * slips.get("force", 1) - C * slips.get("spin", 1) - G * slips.get("weight", 1)
        first, second = np.linalg.solve(np.multiply(M, slips.get("mass", 1)), rest)
        return np.array([first, second if absolute else second - first])

    return accel


@pytest.mark.slow
def test_every_mix_of_arm_conventions_is_named():
    for mix in itertools.product(LINKS, LEVERS, [None, "absolute"], [None, "interleaved"]):
        verdict = judge(ARM, arm(*mix))
        assert verdict.right and verdict.conventions == list(filter(None, mix))


@pytest.mark.parametrize(
    ("slips", "parts"),
    [
        ({"mass": [[1.2, 1], [1, 1]]}, ["inertia"]),
        ({"mass": [[1, 0.8], [0.8, 1]]}, ["inertia"]),
        ({"mass": [[1, 0.8], [1, 1]]}, ["inertia"]),
        ({"mass": 1.1}, ["inertia"]),
        ({"weight": 2}, ["gravity"]),
        ({"spin": 0}, ["velocity terms"]),
        ({"force": -1}, ["input"]),
        ({"mass": [[1.2, 1], [1, 1]], "spin": 2}, ["inertia", "velocity terms"]),
    ],
)
def test_the_spoilt_part_is_named_whatever_the_convention(slips, parts):
    for rig, accel, conventions in [
        (CARTPOLE, cartpole(**slips), []),
        (CARTPOLE, cartpole(1, 4 / 3, interleaved=True, **slips), ["half length", "interleaved"]),
        (ARM, arm(**slips), []),
        (ARM, arm(zero="hanging", absolute=True, **slips), ["hanging", "absolute"]),
    ]:
        verdict = judge(rig, accel)
        assert (verdict.conventions, verdict.parts) == (conventions, parts)


@pytest.mark.parametrize(("rig", "form"), [(CARTPOLE, cartpole), (ARM, arm)], ids=CHECKS)
def test_two_slips_are_not_taken_for_a_wrong_inertia(rig, form):
    assert judge(rig, form(weight=2, force=2)).parts == ["gravity", "input"]
    assert judge(rig, form(spin=2, force=3)).parts == ["velocity terms", "input"]


def test_a_belt_drive_is_wrong_under_other_conventions_too():
    verdict = judge(ARM, arm("point masses", "hanging", absolute=True, elbow=0))
    assert not verdict.right and "belt drive" in verdict.hints[0]


@pytest.mark.parametrize(
    ("accel", "part", "hint"),
    [
        (cartpole(g=9.8), "gravity", "do not depend on model.gravity."),
        (cartpole(g=9.81), "gravity", "do not depend on model.gravity."),
        (cartpole(1, 1.333), "inertia", "rounded"),
    ],
)
def test_sloppy_constants_are_wrong_and_get_a_hint(accel, part, hint):
    verdict = judge(CARTPOLE, accel)
    assert verdict.parts == [part] and hint in " ".join(verdict.hints)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda x, u: ([x[0], math.asin(sin(x[1])), *x[2:]], u),
        lambda x, u: ([x[0], np.clip(x[1], -math.tau, math.tau), *x[2:]], u),
        lambda x, u: ([*x[:3], np.clip(x[3], -50, 50)], u),
        lambda x, u: (x, np.clip(u, -100, 100)),
        lambda x, u: (x, np.multiply(u, 1 + 0.01 * x[2])),
    ],
    ids=["past level", "past a turn", "at speed", "at full effort", "in combination"],
)
@pytest.mark.parametrize("rig", CHECKS.values(), ids=CHECKS)
def test_faults_that_hide_from_gentle_states_are_caught(rig, spoil):
    verdict = judge(rig, lambda x, u, model: np.array(model.accel(*spoil(x, u))))
    assert not verdict.right and verdict.conventions == []
    assert verdict.example.theirs != approx(verdict.example.right, rel=1e-4)


@pytest.mark.parametrize("rig", CHECKS.values(), ids=CHECKS)
def test_single_precision_is_right(rig):
    verdict = judge(rig, lambda x, u, m: np.float32(m.accel(np.float32(x), np.float32(u))))
    assert verdict.right


@pytest.mark.parametrize(("spoil", "parts"), [(1, []), (1.1, ["gravity"])])
def test_linearised_equations_are_held_to_the_models_linearisation(spoil, parts):
    def linear(state, effort, model):
        M, m, l, g = model.cart_mass, model.pole_mass, model.pole_length, spoil * model.gravity
        theta, F = state[1], effort[0]
        return np.array([F - m * g * theta, ((M + m) * g * theta - F) / l]) / M

    verdict = judge(CARTPOLE, linear)
    assert (verdict.conventions, verdict.parts) == (["linear", "point mass"], parts)


def test_a_stated_zero_makes_reversed_gravity_wrong():
    reversed_gravity = cartpole(weight=-1)
    assert judge(CARTPOLE, reversed_gravity).zero == "hanging"
    assert judge(CARTPOLE, reversed_gravity, zero="hanging").right
    assert judge(CARTPOLE, reversed_gravity, zero="upright").parts == ["gravity"]
    assert judge(ARM, arm(zero="hanging"), zero="upright").parts == ["gravity"]


@pytest.mark.parametrize(
    ("old", "new", "right"),
    [
        ("4 * effort", "4 * (effort - model.cart_friction * state[2])", False),  # in one row only
        ("    s, c", "    effort -= model.cart_friction * state[2]\n    s, c", True),
        ("    s, c", "    effort += model.cart_friction * state[2]\n    s, c", False),
        ("    s, c", "    effort -= model.cart_coulomb * np.sign(state[2])\n    s, c", True),
        ("    s, c", "    effort -= model.cart_coulomb * np.tanh(100 * state[2])\n    s, c", True),
        ("    s, c", "    effort += model.cart_coulomb * np.sign(state[2])\n    s, c", False),
        ("model.pole_length", "2 * model.pole_centre", False),  # true of a uniform rod alone
    ],
)
def test_an_optional_field_that_is_read_is_checked_too(tmp_path, old, new, right):
    path = tmp_path / "mine.py"
    path.write_text(GALLERY["cartpole_right"].read_text().replace(old, new))
    assert check("cartpole", path)[0].right == right


def test_accelerations_in_the_wrong_order_are_told_so():
    verdict = judge(CARTPOLE, lambda *call: cartpole(1, 4 / 3)(*call)[::-1])
    assert "wrong order" in verdict.hints[0]


def test_a_function_with_no_answer_at_zero_still_gets_its_verdict(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text("def accel(state, effort, model): return 1 / float(state[0]), 0")
    assert not judge(ARM, accel_in(ARM, path)).right


def test_a_function_with_a_memory_is_told_so():
    calls = itertools.count()
    verdict = judge(ARM, lambda x, u, m: np.add(m.accel(x, u), next(calls) % 2))
    assert "different answers" in verdict.hints[0]


@pytest.mark.parametrize("name", ["cartpole_hanging_bob", "arm_wrong_belt", "arm_wrong_potential"])
def test_simulated_energy_bears_out_the_verdict(name):
    verdict = judge(*gallery(name), swings=True)
    for swing, kept in zip(verdict.swings, VERDICTS[name][3], strict=True):
        assert np.ptp(swing.right) < 0.01
        assert (np.ptp(swing.theirs) < 0.01) == kept


def test_a_simulation_that_blows_up_is_cut_short():
    free, _ = judge(ARM, lambda x, u, m: 1 + 50 * np.square(x[2:]), swings=True).swings
    assert 1 < len(free.theirs) < len(free.right) and np.isfinite(free.theirs).all()


@pytest.mark.parametrize("rig", CHECKS.values(), ids=CHECKS)
def test_trial_parameters_all_differ(rig):
    for model in rig.models:
        values = [1, *(getattr(model, name) for name in rig.fields)]
        assert len(set(values)) == len(values)
