"""`check` says "wrong" only when its reading is certain, and each adapter works when pasted."""

import shutil
from importlib.util import find_spec

import pytest

from polestep.cli import main
from support import ROOT
from support.checking import outcome, slow, sweep
from support.equation_sources import (
    ACROBOT,
    ARM,
    ARM_MACHINE,
    CART,
    CART_MACHINE,
    FURUTA,
    cart,
    edited,
    solved,
)

# The same arm, with its three parts out of the check's sight.
HIDDEN = ARM + "parts = [mass, coriolis, gravity]\ndel mass, coriolis, gravity\n"
INVERSE = "def {}(q, dq, {a}):\n    return parts[0](q) @ {a} + parts[1](q, dq) + parts[2](q)\n"
STEPPER = f"""{CART}
def rhs(t, y, u):
    x, v, th, w = y
    return [v, u, w, (g * sin(th) - u * cos(th)) / l - 0.1 * w]
"""
RK4_STEP = f"""{cart("def _(y, F):")}
inner, dt = [_], 0.02
del _
def step(y, F):
    f = lambda z: np.array(inner[0](z, F))
    k1 = f(y); k2 = f(y + dt / 2 * k1); k3 = f(y + dt / 2 * k2); k4 = f(y + dt * k3)
    return y + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
"""
UNREAD = {
    "three functions": ("arm", ARM, ARM_MACHINE),
    "three functions, for a URDF": ("acrobot", ACROBOT, "agrees with the URDF's"),
    "C as a matrix, and no NumPy": (
        "arm",
        """
from math import sin, cos
def M(q1, q2):
    return [[0.885 + 0.42 * cos(q2), 0.15 + 0.21 * cos(q2)], [0.15 + 0.21 * cos(q2), 0.15]]
def C(q2, dq1, dq2):
    return [[-0.42 * sin(q2) * dq2, -0.21 * sin(q2) * dq2], [0.21 * sin(q2) * dq1, 0]]
def G(q1, q2): return [[10.3 * cos(q1) + 2.943 * cos(q1 + q2)], [2.943 * cos(q1 + q2)]]
def fk(q1, q2): return cos(q1) + cos(q1 + q2), sin(q1) + sin(q1 + q2)
""",
        ARM_MACHINE,
    ),
    "all three from one method": (
        "cartpole",
        f"""{CART}
class Model:
    def terms(self, state):
        x, v, th, w = state
        H = np.array([[M + m, m * l * cos(th)], [m * l * cos(th), m * l * l]])
        return H, np.array([[0, -m * l * w * sin(th)], [0, 0]]), np.array([0, -m * g * l * sin(th)])
""",
        CART_MACHINE,
    ),
    "a mass matrix and a right side": (
        "arm",
        HIDDEN + "H = lambda q: parts[0](q)\n"
        "def rhs(q, dq, tau): return tau - parts[1](q, dq) - parts[2](q)",
        ARM_MACHINE,
    ),
    "inverse dynamics": ("arm", HIDDEN + INVERSE.format("torque", a="ddq"), ARM_MACHINE),
    "named as if forward": ("arm", HIDDEN + INVERSE.format("dynamics", a="qdd"), ARM_MACHINE),
    "with u for q̈": ("arm", HIDDEN + INVERSE.format("inverse_dynamics", a="u"), ARM_MACHINE),
    "a result with more in it": ("cartpole", cart(result="[v, ax, w, aw], F, 1.0"), CART_MACHINE),
    "rates in an order of their own": (
        "cartpole",
        edited(cart("def f(x, th, v, w, F):"), "    x, v, th, w = y\n", ""),
        CART_MACHINE,
    ),
    "a step of RK4": ("cartpole", RK4_STEP, CART_MACHINE),
    "a stepper with a gain": ("cartpole", STEPPER.replace("= y", "= y; u = 4 * u"), "0.45 m"),
}


def pasted(source, message):
    adapter = message.rpartition("\n\n")[2]
    assert len(adapter.splitlines()) == 3, message
    return f"{source}\n{adapter}\n"


@pytest.mark.parametrize("name", sweep(UNREAD, fast=["inverse dynamics", "a step of RK4"]))
def test_a_right_file_that_cannot_be_read_gets_an_adapter_that_makes_it_right(tmp_path, name):
    rig, source, machine = UNREAD[name]
    code, message = outcome(rig, tmp_path / "mine.py", source)
    assert code == 2, message
    code, text = outcome(rig, tmp_path / "mine.py", pasted(source, message))
    assert code == 0 and machine in text, message + text


@pytest.mark.parametrize(
    ("name", "old", "new", "said"),
    [
        slow("three functions", ", h * dq[0]", ", -h * dq[0]", "in row 2 has the wrong sign"),
        slow("three functions", "tip = m2 * g", "tip = g", "Part gravity"),
        ("inverse dynamics", "(2 * dq[0]", "(dq[0]", "is 0.5 times"),
        slow("three functions, for a URDF", "+ tip, tip", ", tip", "Part gravity"),
    ],
)
def test_the_adapter_of_a_wrong_file_brings_out_its_fault(tmp_path, name, old, new, said):
    rig, source = UNREAD[name][0], edited(UNREAD[name][1], old, new)
    code, message = outcome(rig, tmp_path / "mine.py", source)
    assert code == 2, message
    code, text = outcome(rig, tmp_path / "mine.py", pasted(source, message))
    assert code == 1 and said in text, message + text


@pytest.mark.slow
def test_the_command_takes_the_adapter_even_after_a_line_that_stops_the_script(tmp_path, capfd):
    path, source = tmp_path / "mine.py", ARM + "import no_window_here\n"
    path.write_text(source)
    assert main(["check", "arm", str(path), "--timeout", "60"]) == 2
    message = capfd.readouterr().err
    assert "no verdict" in message and "stopped early" in message
    path.write_text(pasted(source, message))
    assert main(["check", "arm", str(path), "--timeout", "60"]) == 0


def test_the_manual_shows_what_three_matrices_get(capfd):
    file = ROOT / "examples" / "equations" / "arm_matrices.py"
    assert main(["check", "arm", str(file), "--timeout", "60"]) == 2
    assert capfd.readouterr().err in (ROOT / "docs" / "equations.md").read_text("utf-8")


def test_the_blank_adapter_works_once_it_is_filled_in(tmp_path):
    source = edited(cart("def f(s, F):", result="{'ax': ax, 'aw': aw}"), "= y", "= s['x']")
    code, message = outcome("cartpole", tmp_path / "mine.py", source)
    call = "list(f({'x': [q[0], dq[0], q[1], dq[1]]}, u[0]).values())"
    filled = edited(pasted(source, message), "return ...", f"return {call}")
    assert (code, outcome("cartpole", tmp_path / "mine.py", filled)[0]) == (2, 0)


FOREIGN = {
    "torch": """
import torch
M, m, l, g = 1.3, 0.25, 0.45, 9.81
class Plant(torch.nn.Module):
    def forward(self, x, u):
        _, v, th, w = x.unbind(dim=1)
        s, c = torch.sin(th), torch.cos(th)
        ax = (u[:, 0] + m * s * (l * w * w - g * c)) / (M + m * s * s)
        return torch.stack([v, ax, w, (g * s - ax * c) / l], dim=1)
""",
    "casadi": """
import casadi as ca
M, m, l, g = 1.3, 0.25, 0.45, 9.81
x, u = ca.SX.sym("x", 4), ca.SX.sym("u")
s, c = ca.sin(x[2]), ca.cos(x[2])
ax = (u + m * s * (l * x[3] ** 2 - g * c)) / (M + m * s * s)
xdot = ca.vertcat(x[1], ax, x[3], (g * s - ax * c) / l)
""",
}


FOREIGN_CASES = [("casadi", ""), ("casadi", "f = ca.Function('f', [x, u], [xdot])")]
if find_spec("torch"):  # which is too large for `make test` to install
    FOREIGN_CASES.append(("torch", ""))


@pytest.mark.parametrize(("package", "more"), FOREIGN_CASES)
def test_tensors_and_symbols_get_an_adapter(tmp_path, package, more):
    pytest.importorskip(package)
    source = FOREIGN[package] + more
    code, message = outcome("cartpole", tmp_path / "mine.py", source)
    assert code == 2, message
    code, text = outcome("cartpole", tmp_path / "mine.py", pasted(source, message))
    assert code == 0 and CART_MACHINE in text, message + text


def test_a_matlab_function_gets_an_adapter_for_octave(tmp_path, capfd, monkeypatch):
    (tmp_path / "cartpend.m").write_text(
        "function dy = cartpend(~, y, F)\nM = 1.3; m = 0.25; l = 0.45; g = 9.81;\n"
        "s = sin(y(3)); c = cos(y(3));\nax = (F + m*s*(l*y(4)^2 - g*c)) / (M + m*s^2);\n"
        "dy = [y(2); ax; y(4); (g*s - ax*c) / l];\nend\n"
    )
    assert main(["check", "cartpole", str(tmp_path / "cartpend.m")]) == 2
    source = pasted("", capfd.readouterr().err)
    assert "cartpend.m', 0.0, state.reshape(-1, 1), u[0].reshape(-1, 1))" in source
    if shutil.which("octave") and find_spec("oct2py"):
        monkeypatch.setenv("OCTAVE_CLI_OPTIONS", "--no-line-editing")  # or Octave 10 may hang it
        code, text = outcome("cartpole", tmp_path / "mine.py", source)
        assert code == 0 and CART_MACHINE in text


PD = "45 * th + 9 * w + 1.5 * x + 3 * v"
CLOSED = "def rhs(t, y):"
IN_DEGREES = cart(before="th, w = np.radians([th, w])", result="[v, ax, y[3], np.degrees(aw)]")
TWO_SLIPS = edited(ARM, "(2 * dq[0] + dq[1]), h", "dq[1], -h")
NO_MASS = edited(ACROBOT, "tip = m2 * g", "tip = g")
GRAVITY_AS_EFFORT = "tau_g = -9 * sin(2 * q)"
WITH_A_ROTOR = edited(ARM, "[d + k, d]]", "[d + k, d + Jm]]") + "Jm = 0.02\n"
FURUTA_STEPPER = """
from math import sin, cos
def rhs(t, y, u):
    s, c = sin(y[1]), cos(y[1])
    return [y[2], y[3], u, (0.15 * c * u + 0.12 * s * c * y[2] ** 2 + 9.81 * s) / 0.12]
"""
ELBOW_STEPPER = """
def rhs(t, y, u):
    q, dq = y[:2], y[2:]
    H, h = mass(q), coriolis(q, dq) + gravity(q)
    return [*dq, -(h[0] + H[0, 1] * u) / H[0, 0], u]
"""


@pytest.mark.parametrize(
    ("rig", "source", "said"),
    [
        ("cartpole", cart(CLOSED, f"F = {PD}"), "apart from the feedback that sets F"),
        ("cartpole", cart(CLOSED, f"F = {PD}; F = np.clip(F, -9, 9) - 0.2 * v"), "0.2 N·s/m"),
        ("cartpole", cart(before="F = 9 * np.sign(w * cos(th))"), CART_MACHINE),
        ("arm", ARM + solved(CLOSED, "tau = gravity(q) - 20 * q - 3 * dq"), ARM_MACHINE),
        ("acrobot", ACROBOT + solved(CLOSED, "u = y @ [1, 2, 3, 4]", "[0, u]"), "that sets u"),
        ("cartpole", cart("def rhs(t, y, K):", "F = -K @ y"), "that sets F"),
        ("cartpole", cart(before=f"F = F + {PD}"), "that sets F"),
        ("cartpole", cart("def rhs(t, y, x_ref):", f"F = {PD} - 1.5 * x_ref"), "that sets F"),
        ("cartpole", STEPPER, "as from a stepper motor"),
        ("acrobot", ACROBOT + ELBOW_STEPPER, "as from a stepper motor"),
        ("cartpole", cart("def f(y, action):", "F = 10 if action > 0 else -10"), "A constant"),
    ],
    ids=lambda value: value[-30:],
)
def test_feedback_a_stepper_and_a_switch_are_right(tmp_path, rig, source, said):
    code, text = outcome(rig, tmp_path / "mine.py", source)
    assert code == 0 and said in text, text


@pytest.mark.parametrize(
    ("rig", "source", "said"),
    [
        ("furuta", FURUTA_STEPPER, "its masses and lengths are not the URDF's"),
        ("acrobot", ACROBOT + solved("def f(y, u):", forces="[0, 0.3 * u]"), "may be a voltage"),
        ("cartpole", edited(cart(), "(F +", "(F - 3 * x +"), "feedback or a spring"),
        ("furuta", FURUTA, "its masses and lengths are not the URDF's"),
        ("cartpole", edited(cart(CLOSED), "(F +", f"({PD} +"), "may be feedback"),
        slow("arm", ARM + solved(CLOSED, forces="-20 * q"), "may be feedback"),
        slow("arm", ARM + solved(CLOSED, GRAVITY_AS_EFFORT, "tau_g + gravity(q)"), "feedback"),
        ("cartpole", "def reorder(y): return y[0], y[2], y[1], y[3]", "not the rate of the state"),
        ("cartpole", cart("def f(y, u):", "F = 9 * np.tanh(u / 4)"), "not in proportion"),
        ("cartpole", cart(before="w = np.clip(w, -5, 5)"), "a speed limit"),
        ("cartpole", cart(before="F = F + np.random.normal()"), "different answers"),
        ("cartpole", edited(cart("def f(y, F, ml):"), "(l * w", "(ml / m * w"), "no value to ml"),
        ("cartpole", cart(result="[v, round(ax, 3), w, round(aw, 3)]"), "rounding"),
        ("cartpole", IN_DEGREES, "degrees"),
        slow(
            "arm", ARM + solved("def rhs(y, volts):", forces="volts * [3, 2]"), "different scales"
        ),
        slow("arm", WITH_A_ROTOR + solved(), "rotor"),
    ],
    ids=lambda value: value[-30:],
)
def test_what_may_be_right_gets_its_reason_and_no_verdict(tmp_path, rig, source, said):
    code, text = outcome(rig, tmp_path / "mine.py", source)
    assert code == 2 and said in text, text


@pytest.mark.parametrize(
    ("rig", "source", "said"),
    [
        ("cartpole", edited(cart(CLOSED, f"F = {PD}"), "ax * cos(th))", "ax)"), "row"),
        ("cartpole", edited(cart(CLOSED, "F = 0"), "l * w * w", "w"), "row 1"),
        ("cartpole", edited(cart(), "l * w * w", "l * th * th"), "row 1"),
        ("cartpole", edited(STEPPER, "u * cos(th)", "u"), "row 2"),
        ("cartpole", edited(STEPPER, "y, u)", "y, F)", "= y", "= y; u = F / M"), "row 1"),
        ("arm", TWO_SLIPS + solved(CLOSED, forces=""), "velocity"),
        ("furuta", edited(FURUTA, "- 2 * m * l * l", "- m * l * l"), "Derivation disagrees"),
        ("acrobot", NO_MASS + solved(forces="[0, tau]"), "Part gravity"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_slip_beside_them_is_still_wrong(tmp_path, rig, source, said):
    code, text = outcome(rig, tmp_path / "mine.py", source)
    assert code == 1 and said in text, text


LOST_MASS = f"""{CART}
def rhs(t, y, F):
    x, v, th, w = y
    H = [[M + m, m * l * cos(th)], [m * l * cos(th), m * l * l]]
    ax, aw = np.linalg.solve(H, [F + m * l * sin(th) * w * w, g * l * sin(th)])
    return [v, ax, w, aw]
"""
NO_G = edited(LOST_MASS, ", g = 1.3, 0.25, 0.45, 9.81", " = 1.3, 0.25, 0.45")


@pytest.mark.parametrize(
    ("rig", "source", "implied"),
    [
        ("cartpole", LOST_MASS, "39.24"),
        ("cartpole", edited(NO_G, "= y", "= y; g = 10"), "40"),
        ("cartpole", edited(NO_G, "g * l", "9.81 * l"), "39.24"),
        ("cartpole", edited(NO_G, "y, F)", "y, F, g=1.62)"), "6.48"),
        ("cartpole", edited(STEPPER, "(g * sin", "(g / 2 * sin"), "4.905"),
        ("arm", edited(ARM, "tip = m2 * g", "tip = g") + solved(), "16.35"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_gravity_that_contradicts_the_files_own_is_wrong(tmp_path, rig, source, implied):
    code, text = outcome(rig, tmp_path / "mine.py", source)
    assert code == 1 and "Part gravity" in text and f"gravity of {implied} m/s²" in text, text


@pytest.mark.parametrize(
    ("rig", "source", "zero", "first_line"),
    [
        ("cartpole", cart(), "", "right, if θ = 0 is upright The"),
        ("cartpole", cart(), "upright", "right The"),
        ("cartpole", cart(before="g = 1.62"), "", "right, if θ = 0 is upright The"),
        ("cartpole", cart(before="g = -9.81"), "", "right, if θ = 0 is hanging The"),
        ("arm", ARM + solved(), "", "right, if the angle 0 is horizontal and positive is up At"),
        ("arm", ARM + solved(forces="tau + gravity(q)"), "", "right, if it lies flat"),
    ],
    ids=lambda value: value[-30:],
)
def test_the_first_line_states_the_zero_unless_the_user_has(
    tmp_path, rig, source, zero, first_line
):
    text = outcome(rig, tmp_path / "mine.py", source, zero=zero)[1]
    assert text.startswith(f"mine.py: {first_line}"), text
