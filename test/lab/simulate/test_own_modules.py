"""A user's file gets the modules beside it, and its own errors."""

import importlib
import math
import subprocess
import sys

import pytest

from polestep import simulate
from polestep.cartpole import CartPole

CONTROLLERS = {
    "at the top": "import helper\ncontrol = lambda: helper.FORCE",
    "in a call": "def control():\n    from helper import FORCE\n    return FORCE",
    "with a dot": "from .helper import FORCE\ncontrol = lambda: FORCE",
    "from above": "from ..helper import FORCE\ncontrol = lambda: FORCE",
    "by name": "import importlib\ncontrol = lambda: importlib.import_module('helper').FORCE",
    "in a folder": "from lib.gains import FORCE\ncontrol = lambda: FORCE",
    "on its own path": (
        "import os, sys\nsys.path.append(os.path.dirname(__file__) + '/lib')\n"
        "import gains\ncontrol = lambda: gains.FORCE"
    ),
}


def hand_in(folder, force, controller=CONTROLLERS["at the top"]):
    (folder / "lib").mkdir(parents=True, exist_ok=True)
    for name in ("helper.py", "lib/gains.py", "../helper.py"):
        (folder / name).write_text(f"FORCE = {force}\n")
    (folder / "mine.py").write_text(controller)
    return folder / "mine.py"


def forces(file):
    return simulate("cartpole", file, seconds=0.015).effort[:, 0].tolist()


@pytest.mark.parametrize("controller", CONTROLLERS.values(), ids=CONTROLLERS)
def test_each_file_gets_its_own_helper_as_it_is_now(tmp_path, monkeypatch, controller):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    path_before = set(sys.path)
    for folder, force in (("a/v1.0", 2), ("b/v1.0", 3), ("a/v1.0", 4)):
        assert forces(hand_in(tmp_path / folder, force, controller)) == [force] * 3
    assert set(sys.path) == path_before
    assert not {"helper", "lib", "gains", "mine"} & sys.modules.keys()


def test_a_helper_keeps_its_state_through_a_run_and_no_longer(tmp_path):
    counting = "def control():\n    import helper\n    helper.FORCE += 1\n    return helper.FORCE"
    file = hand_in(tmp_path, 2, counting)
    assert forces(file) == forces(file) == [3, 4, 5]


def test_the_callers_helper_serves_only_the_file_beside_it(tmp_path, monkeypatch):
    beside, elsewhere = hand_in(tmp_path / "a", 2), hand_in(tmp_path / "b", 3)
    monkeypatch.syspath_prepend(beside.parent)
    assert forces(elsewhere) == [3] * 3
    helper = importlib.import_module("helper")
    try:
        helper.FORCE = 7
        assert (forces(beside), forces(elsewhere)) == ([7] * 3, [3] * 3)
        assert importlib.import_module("helper") is helper
    finally:
        del sys.modules["helper"]


def test_two_policies_take_turns(tmp_path):
    gymnasium = pytest.importorskip("gymnasium")
    env = gymnasium.make("polestep.gym:polestep/CartPole-v0").unwrapped
    observation, _ = env.reset(seed=0)
    files = [hand_in(tmp_path / str(force), force, CONTROLLERS["in a call"]) for force in (2, 3)]
    policies = [env.policy(file) for file in files]
    assert [policy(observation)[0] for policy in policies * 2] == [2, 3, 2, 3]


def test_a_file_deep_in_a_package_imports_in_both_ways(tmp_path):
    source = "from ..helper import FORCE\nimport lab.helper\n"
    file = hand_in(tmp_path / "lab" / "week2", 9, source + "control = lambda: FORCE * lab.HALF")
    (tmp_path / "lab" / "helper.py").write_text("FORCE = 5")
    (tmp_path / "lab" / "__init__.py").write_text("HALF = 0.5")
    (file.parent / "__init__.py").touch()
    assert forces(file) == [2.5] * 3


def test_an_error_in_the_users_own_number_is_reported_as_theirs(tmp_path):
    source = (
        "class Plan:\n    def __float__(self):\n        raise ValueError('no solution')\n"
        "control = lambda: Plan()"
    )
    with pytest.raises(ValueError, match=r"mine\.py, line 3: ValueError: no solution"):
        forces(hand_in(tmp_path, 0, source))


def test_an_error_in_the_users_own_equations_is_no_wrong_shape():
    class Mine(CartPole):
        def equations(self, sin, cos):
            return lambda x, *others: (math.sqrt(x), 0.0)

    for call in (Mine().accel, lambda state, force: Mine().step(state, force, 0.01)):
        with pytest.raises(ValueError, match=r"math domain error|nonnegative"):
            call((-1.0, 0.2, 0.3, 0.4), 0.5)
        with pytest.raises(ValueError, match="takes a state of 4 finite numbers"):
            call((1.0, 0.2, 0.3), 0.5)


def test_printing_in_a_node_neither_raises_nor_waits_when_nobody_reads():
    code = (
        "import sys\nfrom polestep.ros import output\n"
        "output._FINAL_WAIT = 0.2\n"
        "with output.output_that_never_waits():\n"
        "    for _ in range(300):\n"
        "        print('θ' * 9999)\n"
        "        print('x' * 999, file=sys.stderr, flush=True)\n"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-X", "utf8", "-c", code], **pipes) as process:
        assert process.wait(60) == 0
        assert process.stdout.read(6) == "θθθ".encode()
