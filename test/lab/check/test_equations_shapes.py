"""Objects that keep their state, notebooks, packages, and the names of a URDF's joints."""

import inspect
import json
from pathlib import Path

import pytest

from polestep.cli import main
from support.checking import check, outcome
from support.equation_sources import (
    ACROBOT,
    ARM,
    ARM_MACHINE,
    CART,
    CART_BODY,
    CART_MACHINE,
    cart,
    edited,
)
from support.mechanisms import joint, link, robot, saved

BODY = CART_BODY.replace("\n    ", "\n        ")
ONE_ARRAY = f"""{CART}
class Balance:
    def reset(self):
        self.state, self.steps, self.time = np.zeros(4), 0, 0.0
    def step(self, action):
        (x, v, th, w), F = self.state, action[0]{BODY}
        self.state += 0.02 * np.array([v, ax, w, aw])
        self.steps, self.time = self.steps + 1, self.time + 0.02
        return self.state.copy(), 1.0, abs(th) > 0.2
"""
ATTRIBUTES = f"""{CART}
class Rig:
    def __init__(self):
        self.angle, self.spin, self.place, self.speed, self.last = 0, 0, 0, 0, 0
    def set_mass(self, a, b, c):
        global m
        m = b
    def update(self, force, dt):
        th, w, F = self.angle, self.spin, force{BODY}
        self.last = aw
        self.speed += dt * ax; self.spin += dt * aw
        self.place += dt * self.speed; self.angle += dt * self.spin
"""
TWO_VECTORS = f"""{ARM}
class Robot:
    dt = 0.05
    def __init__(self):
        self.q, self.dq = [0.0, 0.0], [0.0, 0.0]
    def step(self, tau):
        q, dq, h = np.array(self.q), np.array(self.dq), self.dt
        f = lambda q, dq: np.linalg.solve(mass(q), tau - coriolis(q, dq) - gravity(q))
        half = dq + h / 2 * f(q, dq)
        self.q, self.dq = q + h * half, dq + h * f(q + h / 2 * dq, half)
"""
CONSTRUCTED = f"""{CART}
class Plant:
    def __init__(self, M, m, l, g):
        self.sizes = M, m, l, g
    def rates(self, y, F):
        (x, v, th, w), (M, m, l, g) = y, self.sizes{BODY}
        return [v, ax, w, aw]
    def set_sizes(self, y):
        self.sizes = y
"""
MAIN = "if __name__ == '__main__':\n    start = np.zeros(4)\n    start[2] = 0.1\n    np.no = 1\n"


@pytest.fixture
def command(capfd):
    def run(*arguments):
        code = main(["check", *map(str, arguments), "--timeout", "60"])
        return code, "".join(capfd.readouterr())

    return run


@pytest.mark.parametrize(
    ("rig", "source", "said"),
    [
        ("cartpole", ONE_ARRAY, "Euler step of 0.02 s"),
        ("cartpole", ATTRIBUTES, "state is (θ, dθ/dt, x, dx/dt)"),
        ("arm", TWO_VECTORS, "state stands for self.q and self.dq"),
        ("cartpole", CONSTRUCTED, "Plant.rates"),
        ("cartpole", edited(cart("def f(y):"), "w = y", "w, F = y", "aw]", "aw, 0]"), "rest of y"),
        ("cartpole", cart() + MAIN, "Function rhs"),
        ("cartpole", cart(before="F = F - b * v") + MAIN + "    b = 0.3", "0.3 N·s/m"),
    ],
    ids=lambda value: value[-20:],
)
def test_each_shape_is_right_and_a_slip_in_it_is_wrong(tmp_path, rig, source, said):
    code, text = outcome(rig, tmp_path / "mine.py", source)
    assert code == 0 and said in text, text
    assert {"cartpole": CART_MACHINE, "arm": ARM_MACHINE}[rig] in text
    if rig == "cartpole":
        code, text = outcome(rig, tmp_path / "mine.py", edited(source, "(l * w * w", "(-l * w * w"))
        assert code == 1 and "θ̇² sin(θ) in row 1 has the wrong sign" in text, text


def test_an_object_is_held_to_a_urdf_too(tmp_path):
    source = edited(TWO_VECTORS, ARM, ACROBOT, "tau - ", "[0, tau] - ")
    assert outcome("acrobot", tmp_path / "mine.py", source)[0] == 0


def test_gymnasiums_own_cartpole_is_right_and_a_slip_in_it_is_wrong(tmp_path, command):
    module = pytest.importorskip("gymnasium.envs.classic_control.cartpole")
    file = Path(inspect.getfile(module))
    masses = "cart_mass = 1, pole_mass = 0.1, pole_centre = 0.5, pole_inertia = 0.008333"
    code, output = command("cartpole", file)
    assert code == 0 and masses in " ".join(output.split()), output
    made = "import gymnasium\nenv = gymnasium.make('CartPole-v1')\nx = env.reset()[0]"
    assert masses in outcome("cartpole", tmp_path / "made.py", made)[1]
    spoilt = file.read_text("utf-8").replace("force + self.polemass", "force - self.polemass")
    assert outcome("cartpole", tmp_path / "spoilt.py", spoilt)[0] == 1


def test_a_file_in_a_package_imports_with_a_dot(tmp_path, command):
    (tmp_path / "sizes.py").write_text(CART)
    (tmp_path / "model.py").write_text(edited(cart(), CART, "from .sizes import *\n"))
    assert command("cartpole", tmp_path / "model.py")[0] == 0


def notebook(folder, *sources):
    cells = [{"cell_type": "markdown", "source": ["# Not Python!"]}]
    cells += [{"cell_type": "code", "source": text.splitlines(True)} for text in sources]
    return saved(folder, json.dumps({"cells": cells, "nbformat": 4}), "lab.ipynb")


def test_a_notebooks_code_cells_are_judged_without_its_commands(tmp_path, command):
    function = cart("def rhs(t, y):", "F = 40 * th").removeprefix(CART)
    starts = [
        "%matplotlib inline\n!exit 1" + CART,
        "%%bash\nexit 1",
        "n = (7\n  % 2)\nassert n == 1",
    ]
    path = notebook(tmp_path, *starts, "display(M)", "%%time\n" + function)
    code, output = command("cartpole", f"{path}:rhs")
    assert code == 0 and CART_MACHINE in output, output


def test_a_notebooks_fault_is_placed_in_its_cell(tmp_path, command):
    path = notebook(tmp_path, CART, "def rhs(t, y):\n    return y[2], y[3], k, 0")
    code, output = command("cartpole", path)
    assert code == 2 and "code cell 2, line 2: NameError" in output and "y[3], k, 0" in output
    path.write_text("{")
    code, output = command("cartpole", path)
    assert code == 2 and "no notebook that can be read" in output


@pytest.mark.parametrize(
    ("rig", "source"),
    [
        ("cartpole", "def accel(y, u, model): return model.equations(sin, cos)(*y, u, 0)"),
        ("arm", "f = Arm().equations(sin, cos)\ndef rhs(y, u): return f(*y, *u)"),
        ("arm", "def step(y, u): return Arm().step(y, u, 1e-8)"),
        ("furuta", "def accel(y, u, model): return model.equations(sin, cos)(*y, u, 0)"),
        ("furuta", "f = load('furuta').equations(sin, cos)\ndef rhs(y, u): return f(*y, u, 0)"),
    ],
)
def test_a_file_that_only_calls_our_equations_has_none_to_judge(tmp_path, rig, source):
    start = "from math import *\nfrom polestep.arm import Arm\n"
    start += "from polestep.mechanism import Mechanism\nload = Mechanism.from_urdf\n"
    code, text = outcome(rig, tmp_path / "mine.py", start + source)
    assert code == 2 and "polestep's own model" in text, text


def test_an_effort_on_the_pole_has_the_sign_of_the_files_own_angle(tmp_path):
    source = f"""{CART}
def accel(q, dq, tau):
    H = [[M + m, -m * l * cos(q[1])], [-m * l * cos(q[1]), m * l * l]]
    return np.linalg.solve(H, tau + m * l * sin(q[1]) * np.array([-dq[1] ** 2, g]))
"""
    found, text = check("cartpole", saved(tmp_path, source, "mine.py"))
    assert found.right and "the other sign" in text and "the effort on the pole" in text


@pytest.mark.slow
def test_joints_keep_their_names_in_the_starter_and_the_report(tmp_path, command):
    names = ["肘", "coudé", "Revolute (2)"]
    parts = [joint(name, f"link{k - 1}" if k else "base", f"link{k}", xyz="0 0 -0.5", effort=5)
             for k, name in enumerate(names)]  # fmt: skip
    urdf = saved(tmp_path, robot(*parts, *(link(f"link{k}") for k in range(3))))
    starter = tmp_path / "mine.py"
    assert command(urdf, starter, "--template", "--motors", "肘,Revolute (2)")[0] == 0
    assert all(f"for '{name}'" in starter.read_text("utf-8") for name in names)
    code, output = command(urdf, starter, "--motors", "肘,Revolute (2)")
    assert code == 1 and "the acceleration of 肘 and coudé and Revolute (2)" in output, output
    assert "    肘            yours" in output and "    coudé         yours" in output


def test_a_starter_that_cannot_be_written_is_named(tmp_path, command):
    (tmp_path / "file").touch()
    code, output = command("arm", tmp_path / "file" / "mine.py", "--template")
    assert code == 2 and f"Could not write {tmp_path / 'file' / 'mine.py'}" in output
