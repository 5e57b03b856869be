"""Equations with their own constants, in the shapes that people give them."""

import math
import textwrap

import numpy as np
import pytest
from pytest import approx

from polestep.lab.check.errors import CannotRun
from support import ROOT
from support.checking import check, slow

CASES = {path.stem: path for path in (ROOT / "test" / "data" / "as_written").glob("*.txt")}
SAID = {
    "arm_elbow_motor_only": [
        "0 is hanging",
        "The shoulder has no motor",
        "m2 = 1, lg2 = 0.5, i2 = 1",
    ],
    "arm_misplaced_bracket": ["row 2 (for q2)", "Part inertia", "is 1.1531 times"],
    "arm_no_motors": ["y is (θ1, dθ1/dt, θ2, dθ2/dt)", "both are absolute", "l1 = 1 m"],
    "arm_with_damping": ["0.1 N·m·s in the shoulder; viscous, 0.1 N·m·s in the elbow"],
    "cartpole_angle_first": ["y is (θ, dθ/dt, x, dx/dt)", "velocity terms", "For example"],
    "cartpole_falls_up": ["The pole swings about θ = 0", "cart_mass = 1, pole_mass = 0.1"],
    "cartpole_inertia_and_drag": [
        "pole_centre = 0.3, pole_inertia = 0.006",
        "0.1 N·s/m in the cart",
    ],
    "cartpole_other_sign": ["The pole falls away from θ = 0", "the other sign", "g = 9.82"],
    "cartpole_point_mass": ["cart_mass = 10, pole_mass = 1, pole_centre = 0.5, pole_inertia = 0."],
}
# Each file below is these lines and then its own. Their names are no hints.
CART = """
import math, numpy as np
from numpy import sin, cos
M, m, l, J, g = 1.3, 0.4, 0.35, 0.02, 9.81
def helper(pivot, spin, push, twist=0.0, M=M, m=m, l=l, g=g, /):
    s, c = sin(pivot), cos(pivot)
    H = np.array([[M + m, m * l * c], [m * l * c, J + m * l * l]], float)
    return np.linalg.solve(H, np.array([push + m * l * s * spin**2, twist + m * g * l * s], float))
"""
ARM = """
import numpy as np
from numpy import sin, cos
a, b, d, g1, g2 = 0.9, 0.21, 0.13, 11.0, 3.4
def H(k): return np.array([[a + d + 2 * b * cos(k[1]), d + b * cos(k[1])], [d + b * cos(k[1]), d]])
def bias(k, w): return b * sin(k[1]) * np.array([-2 * w[0] * w[1] - w[1] ** 2, w[0] ** 2])
def weight(k): return g2 * cos(k[0] + k[1]) + np.array([g1 * cos(k[0]), 0])
"""
MASSES = "M + m = 1.7 kg, m lg = 0.14 kg·m, I + m lg² = 0.069 kg·m², g = 9.81"
RATES = "def rhs(t, y, u):\n    return [y[2], y[3], *helper(y[1], y[3], {})]"
JOINTS = "def ddq(q, dq, tau):\n    return np.linalg.solve(H(q), {} - bias(q, dq) - weight(q))"
LINEAR = """
D = (M + m) * (J + m * l * l) - (m * l) ** 2
A = np.array([
    [0, 1, 0, 0],
    [0, 0, -(m * l) ** 2 * g / D, 0],
    [0, 0, 0, 1],
    [0, 0, (M + m) * m * g * l / D, 0],
])
B = np.array([[0], [(J + m * l * l) / D], [0], [-m * l / D]])
"""
SIX_NUMBERS = """
def f(t1, t2, w1, w2, tau1, tau2):
    forces = [tau1, tau2] - bias([t1, t2], [w1, w2]) - weight([t1, t2])
    return np.linalg.solve(H([t1, t2]), forces)
"""
LINEAR_ARM = """
def f(x, u):
    forces = u + np.array([[g1 + g2, g2], [g2, g2]]) @ x[:2]
    return [*x[2:], *np.linalg.solve(H([0, 0]), forces)]
"""
BELT_DRIVE = """
def f(y, u):
    forces = u - b * sin(y[0] - y[1]) * np.array([y[3] ** 2, -y[2] ** 2]) - [g1, g2] * cos(y[:2])
    return np.linalg.solve([[a, b * cos(y[0] - y[1])], [b * cos(y[0] - y[1]), d]], forces)
"""


@pytest.fixture
def judged(tmp_path):
    def run(start, source, **options):
        path = tmp_path / "mine.py"
        path.write_text(start + textwrap.dedent(source), encoding="utf-8")
        return check("arm" if "g2" in start else "cartpole", path, **options)

    return run


@pytest.mark.parametrize("name", sorted(CASES))
def test_each_file_gets_the_verdict_of_its_first_line(name):
    found, text = check(name.partition("_")[0], CASES[name])
    assert found.right == CASES[name].read_text().startswith("# Right")
    assert [words for words in SAID[name] if words not in text] == []


def test_a_stated_zero_makes_reversed_gravity_wrong():
    assert check("cartpole", CASES["cartpole_falls_up"], zero="hanging")[0].right
    found, text = check("cartpole", CASES["cartpole_falls_up"], zero="upright")
    assert "row 2 (for θ)" in text and "Gravity is reversed" in text
    assert not found.right and found.example.theirs == approx(-np.array(found.example.right))
    assert not check("arm", CASES["arm_no_motors"], zero="upright")[0].right


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("def f(u, t, F): return [u[2], u[3], *helper(u[1], u[3], F)]", "u is (x, θ, dx/dt"),
        ("def ddq(q, dq, u): return helper(q[1], dq[1], u[0])", "q is (x, θ); dq is (dx/dt"),
        ("def accel(q, qd, F): return helper(q[0], qd[0], F)[::-1]", "q is (θ, x)"),
        ("def accel(state, effort, model): return helper(state[1], state[3], effort)", "model"),
        ("def eom(x, v, th, w, F): return tuple(helper(th, w, F))", "w is dθ/dt"),
        ("def eom(theta, omega, force): return helper(theta, omega, force)[::-1]", "of θ and x"),
        (
            "def what(s, a):\n"
            " return [s[1], helper(s[2], s[3], a)[0], s[3], helper(s[2], s[3], a)[1]]",
            "a is the effort",
        ),
        (
            "def pendcart(x, t, m, M, l, g, uf):\n"
            " return [x[2], x[3], *helper(x[1], x[3], uf(x), 0, M, m, l, g)]",
            "m is the file's",
        ),
        (
            "F = 0\ndef f(y, t): return [y[2], y[3], *helper(y[1], y[3], F)]",
            "the variable F is the effort",
        ),
        ("def f(t, y, u=0.0): return [y[2], y[3], *helper(y[1], y[3], u)]", "u is the effort"),
        ("def f(y, t): return [y[2], y[3], *helper(y[1], y[3], 0)]", None),
        (
            "def update(t, x, u, params):\n"
            " return [x[2], x[3], *helper(x[1], x[3], u[0], 0, params.get('M', M))]",
            "params",
        ),
        (
            "P = {'M': M}\ndef f(x, u, p): return [x[2], x[3], *helper(x[1], x[3], u, 0, p['M'])]",
            "p is the file's",
        ),
        (
            "def f(x, u):\n return np.vstack([x[2:], helper(x[1, 0], x[3, 0], u[0, 0])[:, None]])",
            "x is",
        ),
        ("def f(y, tau): return helper(y[1], y[3], tau[0], tau[1])", "the effort on the pole"),
        ("def f(y, u): return np.float32(helper(*np.float32([y[1], y[3], u])))", "Friction none"),
        (
            "def f(y, u): return [y[2], y[3], *helper(y[1] + math.pi / 2, y[3], u)]",
            "the pole is level",
        ),
        (
            "def step(s, u): return s + 0.02 * np.array([s[2], s[3], *helper(s[1], s[3], u)])",
            "Euler step of 0.02 s",
        ),
        (
            "def step(s, u, dt):\n v = s[2:] + dt * helper(s[1], s[3], u)\n"
            " return [*(s[:2] + dt * v), *v]",
            "Euler",
        ),
        (
            "class Plant:\n def __init__(s, k=1): s.k = k\n"
            " def dynamics(s, x, u): return helper(x[1], x[3], u)",
            "Plant.dynamics",
        ),
        (
            "def K(y): return y[0], y[1]\n"
            "def closed(t, y): return f(y, y[0])\n"
            "def f(y, u): return [y[2], y[3], *helper(y[1], y[3], u)]",
            "Function f,",
        ),
        ("def run(y0, T):\n while True: pass\n" + RATES.format("u"), "Function rhs"),
        (RATES.format("np.clip(u, -3, 3)"), "clamped to ±3 N"),
        (
            RATES.format("u - 0.7 * np.sign(y[2]), -0.01 * y[3] * abs(y[3])"),
            "Coulomb, 0.7 N in the cart; quadratic, 0.01",
        ),
        (RATES.format("u - math.copysign(0.7, y[2])"), "Coulomb, 0.7 N in the cart"),
        (RATES.format("u - 0.7 * np.arctan(5 * y[2])"), "some of another form"),
        (LINEAR, "right, as a linearisation"),
        (
            LINEAR + "def f(x, u): return A @ x + B.ravel() * u - 0.3 * B.ravel() * x[1]",
            "viscous, 0.3 N·s/m",
        ),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_a_right_cartpole_in_any_shape_gives_its_masses(judged, source, said):
    found, text = judged(CART, source)
    assert found.right, text
    if said is None:  # no effort gives the scale
        assert "only against each other" in text
    else:
        assert said in text and MASSES in text


def test_friction_that_grows_with_the_load_on_the_rail_is_right(judged):
    source = """
    def f(y, u):
        a = np.zeros(2)
        for _ in range(30):
            load = (M + m) * g - m * l * (a[1] * sin(y[1]) + y[3] ** 2 * cos(y[1]))
            a = helper(y[1], y[3], u - 0.03 * abs(load) * np.sign(y[2]))
        return a
    """
    found, text = judged(CART, source)
    assert found.right and "another form in the cart" in text


def test_constants_that_only_the_main_block_sets_or_nothing_sets_are_named(judged):
    source = "def f(y, u, mass, arm): return helper(y[1], y[3], u, 0, mass, m, arm)\n"
    found, text = judged(CART, source + "if __name__ == '__main__':\n    mass, T = 2.0, 5")
    assert found.right and "M + m = 2.4 kg" in text and "arm is set to" in text


def test_another_gravity_than_the_files_is_wrong(judged):
    found, text = judged(CART, RATES.format("u, 0, M, m, l, 2 * g"))
    assert found.headline == "wrong" and "Part gravity" in text
    assert "only under a gravity of 19.62 m/s², but the file has g = 9.81" in text
    assert found.example.theirs == approx(2 * np.array(found.example.right))


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (JOINTS.format("tau"), "a = 0.9, b = 0.21 and d = 0.13 kg·m²; g1 = 11 and g2 = 3.4 N·m"),
        (JOINTS.format("tau + weight(q)"), "The arm lies flat"),
        (JOINTS.format("np.array([tau, 0])"), "The elbow has no motor"),
        (JOINTS.format("np.array([0, 1]) * tau"), "The shoulder has no motor"),
        (JOINTS.format("np.clip(tau, -6, 6) - 0.2 * np.sign(dq)"), "Coulomb, 0.2 N·m in the elbow"),
        (JOINTS.format("tau - 0.1 * (dq[0] + dq[1])"), "0.1 N·m·s on the second link"),
        (JOINTS.format("tau + 2 * weight(q)"), "positive is downward"),
        (JOINTS.format("[2.0, 0]").replace(", tau", ""), "A constant"),
        (SIX_NUMBERS, "tau2 is the effort on the elbow"),
        (LINEAR_ARM, "as a linearisation, if the angle 0 is upright The arm falls away"),
    ],
    ids=lambda value: value[-60:],
)
def test_a_right_arm_is_named(judged, source, said):
    found, text = judged(ARM, source)
    assert found.right and said in text, text


@pytest.mark.parametrize(
    ("start", "source", "said"),
    [
        (
            CART.replace("push + m", "push - m"),
            RATES.format("u"),
            "m lg θ̇² sin(θ) in row 1 has the wrong sign",
        ),
        (CART.replace("spin**2", "0"), RATES.format("u"), "m lg θ̇² sin(θ) in row 1 is missing"),
        (CART.replace("spin**2", "spin"), RATES.format("u"), "velocity terms"),
        (
            CART.replace("g * l * s", "g * l * pivot"),
            RATES.format("u"),
            "row 2 (for θ) of M q̈ + C q̇ + G = Q Part gravity",
        ),
        (
            CART.replace("[m * l * c, J", "[m * l, J"),
            RATES.format("u"),
            "row 2 (for θ) of M q̈ + C q̇ + G = Q Part inertia",
        ),
        (CART, RATES.format("-u"), "The effort acts backwards"),
        (CART, RATES.format("u * cos(y[1])"), "Part input"),
        (
            CART,
            RATES.format("u + 0.1 * y[2]"),
            "row 1 (for x) of M q̈ + C q̇ + G = Q Part friction "
            "Hint A term that changes its sign with the velocities adds energy",
        ),
        (CART, "def f(y, u): return helper(y[1], y[3], u) - [0, 0.5 * y[3]]", "adds energy"),
        (CART + LINEAR, "A[1, 2] *= -1", "wrong"),
        (ARM, JOINTS.format("tau + 2 * bias(q, dq)"), "Part velocity terms"),
        (ARM, JOINTS.format("tau + 0.1 * np.array([dq[1], -dq[0]])"), "is no friction of a joint"),
        (
            ARM,
            JOINTS.format("tau + [0, g2 * cos(q[0] + q[1]) - g2 * cos(q[1])]"),
            "row 2 (for q2) of M q̈ + C q̇ + G = Q Part gravity",
        ),
        (ARM, BELT_DRIVE, "belt drive"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_wrong_one_gets_its_row_its_term_and_an_example_that_is_true(judged, start, source, said):
    found, text = judged(start, source)
    assert not found.right and said in text, text
    names = {}
    exec(start + source + "\n" + "\n".join(found.example.arguments), names)
    if "rhs" in names:
        assert names["rhs"](0, names["y"], names["u"])[2:] == approx(found.example.theirs)
    assert found.example.theirs != approx(found.example.right, rel=1e-3)


@pytest.mark.parametrize(
    ("start", "source", "said"),
    [
        (CART.replace("M + m,", "0.2,"), RATES.format("u"), "or the cart has no mass"),
        (
            CART,
            "def f(y, u): return [y[2], helper(y[1], y[3], u)[0], y[3], 0]",
            "in the order of the state",
        ),
        (CART, "def f(y, u): return 0, 0", "wrong"),
        (ARM + "g1 = 2", JOINTS.format("tau"), "must include the forearm's"),
    ],
    ids=lambda value: value[-30:],
)
def test_what_is_no_machine_is_wrong(judged, start, source, said):
    found, text = judged(start + "\n", source)
    assert not found.right and said in text, text


def test_a_function_that_is_not_there_is_answered_with_those_that_are(judged):
    with pytest.raises(CannotRun, match="did you mean rhs"):
        judged(CART, RATES.format("u"), function="rhs2")


@pytest.mark.parametrize(
    ("name", "kept"), [slow("cartpole_inertia_and_drag", True), ("cartpole_angle_first", False)]
)
def test_simulated_energy_bears_out_the_verdict(name, kept):
    free, driven = check("cartpole", CASES[name], swings=True)[0].swings
    for swing in (free, driven):
        assert np.ptp(swing.right) < 1e-3 and math.isfinite(sum(swing.theirs))
        assert (np.ptp(swing.theirs) < 1e-3) == kept
