"""The derivation, run as the Python that it prints, against the models and the reference values."""

import functools
import re
import types
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

pytest.importorskip("sympy")

from polestep.arm import Arm
from polestep.cartpole import CartPole
from polestep.cli.check import CHECKS
from polestep.lab.check.judging.known_plant.rig_judge import judge
from polestep.lab.derive import arm, cartpole, lagrange, render
from support import ROOT

MECHANISMS = {
    "cartpole": cartpole.symbolic_model(),
    "arm": arm.symbolic_model(),
    "absolute": arm.symbolic_model(absolute=True),
}
CART = CartPole(
    cart_mass=1.7,
    pole_mass=0.6,
    pole_length=0.8,
    gravity=9.3,
    cart_friction=0.21,
    pole_friction=0.05,
)
ARM = Arm(
    m1=1.9, m2=0.6, l1=0.7, l2=0.55, lg1=0.31, lg2=0.22, i1=0.08, i2=0.03, gravity=9.3,
    friction1=0.13, friction2=0.07,
)  # fmt: skip
SAMPLES = np.random.default_rng(3).uniform(-4, 4, (20, 6))


@functools.cache
def steps(name, friction):
    return lagrange.derive(MECHANISMS[name], friction=friction)


def module(name, friction=True):
    derived = types.ModuleType(name)
    exec(render.as_python(MECHANISMS[name], steps(name, friction)), vars(derived))
    return derived


def printed(name, friction=False):
    text = render.as_text(MECHANISMS[name], steps(name, friction))
    return [line.strip() for line in text.splitlines()]


@pytest.mark.parametrize(("name", "model"), [("cartpole", CART), ("arm", ARM)])
def test_models_have_the_derived_accelerations_and_energies(name, model):
    derived = module(name)
    for sample in SAMPLES:
        state, effort = sample[:4], sample[4:] if name == "arm" else sample[4]
        assert model.accel(state, effort) == approx(derived.accel(state, effort, model), rel=1e-10)
        assert model.kinetic_energy(state) == approx(derived.kinetic_energy(state, model))
        assert model.potential_energy(state) == approx(derived.potential_energy(state, model))


@pytest.mark.parametrize(
    ("rig", "model"),
    [
        (
            cartpole,
            replace(CART, pole_centre=0.6, pole_inertia=0.02, cart_coulomb=1, pole_coulomb=0.02),
        ),
        (arm, replace(ARM, coulomb1=0.3, coulomb2=0.05, payload=0.4)),
    ],
    ids=["cartpole", "arm"],
)
def test_the_full_derivation_has_the_pole_the_payload_and_both_frictions(rig, model):
    symbolic, derived = rig.symbolic_model(full=True), types.ModuleType("full")
    exec(render.as_python(symbolic, lagrange.derive(symbolic, friction=True)), vars(derived))
    for sample in SAMPLES:
        state, effort = sample[:4], sample[4:] if rig is arm else sample[4]
        assert model.accel(state, effort) == approx(derived.accel(state, effort, model), rel=1e-10)
        energies = derived.kinetic_energy(state, model), derived.potential_energy(state, model)
        assert model.energy(state) == approx(sum(energies))


def test_arm_has_the_derived_matrices_and_absolute_form():
    joint, absolute = module("arm"), module("absolute")
    for sample in SAMPLES:
        state, effort, q = sample[:4], sample[4:], sample[:2]
        assert ARM.mass_matrix(q) == approx(joint.mass_matrix(state, ARM))
        assert ARM.coriolis_matrix(q, state[2:]) == approx(joint.coriolis_matrix(state, ARM))
        assert ARM.gravity_torque(q) == approx(joint.gravity_terms(state, ARM))
        assert ARM.accel_absolute(state, effort) == approx(absolute.accel(state, effort, ARM))


def test_cartpole_has_the_derived_linearisation():
    for ours, derived in zip(CART.linearize(), module("cartpole").linearize(CART), strict=True):
        assert ours == approx(derived)


@pytest.mark.parametrize("name", MECHANISMS)
def test_the_printed_steps_agree_with_each_other(name):
    derived, rig = module(name), MECHANISMS[name]
    model, motors = CART if name == "cartpole" else ARM, len(rig.efforts)

    def accel(x):
        return np.array(derived.accel(x[:4], x[4:] if motors == 2 else x[4], model))

    for x in SAMPLES:
        state = x[:4]
        left = derived.mass_matrix(state, model) @ accel(x) + derived.gravity_terms(state, model)
        left += derived.coriolis_matrix(state, model) @ state[2:]
        assert left == approx(
            derived.generalised_forces(state, x[4:] if motors == 2 else x[4], model)
        )
    upright = np.array([*rig.upright, 0, 0, 0, 0], dtype=float)
    slopes = [(accel(upright + h) - accel(upright - h)) / 2e-6 for h in 1e-6 * np.eye(6)]
    linear = np.hstack(derived.linearize(model))
    assert linear[:2] == approx(np.eye(2, 4 + motors, k=2))
    assert linear[2:] == approx(np.transpose(slopes[: 4 + motors]), abs=1e-6)


@pytest.mark.parametrize("friction", [False, True])
@pytest.mark.parametrize("name", MECHANISMS)
def test_the_printed_python_is_judged_right(name, friction):
    accel = module(name, friction).accel
    if name == "cartpole":
        verdict = judge(CHECKS[name], lambda x, u, model: np.array(accel(x, u[0], model)))
    else:
        verdict = judge(CHECKS["arm"], lambda *call: np.array(accel(*call)))
    assert verdict.right
    assert verdict.conventions == (["absolute"] if name == "absolute" else [])


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("cartpole", "D = 4 (M + m) − 3 m cos²(θ)"),
        ("cartpole", "ẍ = (4 F + 2 m l θ̇² sin(θ) − 3 m g sin(θ) cos(θ)) / D"),
        ("cartpole", "(M + m) ẍ + m l θ̈ cos(θ) / 2 − m l θ̇² sin(θ) / 2 = F"),
        ("arm", "T = a q̇1² / 2 + d (q̇1 + q̇2)² / 2 + b q̇1 (q̇1 + q̇2) cos(q2)"),
        ("arm", "(d + b cos(q2)) q̈1 + d q̈2 + b q̇1² sin(q2) + g2 cos(q1 + q2) = τ2"),
        ("absolute", "a θ̈1 + b θ̈2 cos(θ1 − θ2) + b θ̇2² sin(θ1 − θ2) + g1 cos(θ1) = τ1 − τ2"),
    ],
)
def test_results_are_as_a_person_would_write_them(name, line):
    assert line in printed(name)


def test_every_equation_in_the_manual_is_one_that_derive_prints():
    known = {line for name in MECHANISMS for rubs in (False, True) for line in printed(name, rubs)}
    quoted = [
        (page.name, line.strip())
        for page in [*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")]
        for block in re.findall(r"```text equations\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
        for line in block.splitlines()
    ]
    assert quoted
    assert [(page, line) for page, line in quoted if line not in known] == []


@pytest.mark.parametrize("name", MECHANISMS)
def test_latex_is_a_whole_document_whose_equations_parse(name):
    mathtext = pytest.importorskip("matplotlib.mathtext")
    document = render.as_latex(MECHANISMS[name], steps(name, False))
    assert document.isascii() and document.count("{") == document.count("}")
    assert sorted(re.findall(r"\\begin(\S+)", document)) == sorted(
        re.findall(r"\\end(\S+)", document)
    )
    (line,) = re.findall(r"^T &= .*", document, re.MULTILINE)
    assert mathtext.MathTextParser("path").parse(f"${line.replace('&', '')}$").width > 0
    if name == "cartpole":
        assert r"U &= \frac{m g l \cos(\theta)}{2}" in document
