"""Files as people write them: what is accepted, and what is said of the rest."""

import pytest

from polestep.arm import Arm
from polestep.cli import main
from polestep.lab.check.errors import CannotRun
from polestep.lab.check.machines.arm import CHECKS as ARM
from support import ROOT
from support.checking import accel_in

CALL = (0.1, 0.2, 0.3, 0.4), (1.0, 2.0), Arm()
START = "import math, sys, numpy as np\ndef accel(state, effort, model):\n    "


def run(tmp_path, source):
    path = tmp_path / "mine.py"
    path.write_bytes(source if isinstance(source, bytes) else source.encode())
    return accel_in(ARM, path)(*CALL).tolist()


@pytest.mark.parametrize(
    "source",
    [
        START + "return 1, 2",
        START + "return [1.0, np.array([2.0])]",
        START + "return np.array([[1.0], [2.0]])",
        START + "return np.array([1 + 0j, 2 + 1e-17j])",
        START + "from fractions import Fraction; return Fraction(1), 2",
        START + "effort *= 1; state[:] = 0; return effort",
        "accel = lambda state, effort, model, extra=2: (1, extra)",
        "\ufeff" + START.replace("\n", "\r\n") + "θ = 1; return θ, 2",
        ("# coding: latin-1\n# \xb0\n" + START + "return 1, 2").encode("latin-1"),
        START + "return 1, 2\nif __name__ == '__main__':\n    sys.exit(1)",
        "from __future__ import annotations\nimport dataclasses\n@dataclasses.dataclass\n"
        "class P:\n    a: int = 1\n" + START + "return P().a, 2",
    ],
)
def test_accepted(tmp_path, source):
    assert run(tmp_path, source) == [1, 2]


def test_a_sympy_matrix_is_accepted_unless_a_symbol_is_left_in_it(tmp_path):
    pytest.importorskip("sympy")
    source = START + "import sympy; return sympy.Matrix([1, sympy.sympify('{}')])"
    assert run(tmp_path, source.format("sqrt(4.0)")) == [1, 2]
    with pytest.raises(CannotRun, match="must return two numbers"):
        run(tmp_path, source.format("g"))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (START + "return (1,", "line 3: SyntaxError"),
        (START + "return 1 / 0", "line 3: ZeroDivisionError: division by zero\n    return 1 / 0"),
        (START + "return np.linalg.inv(np.zeros((2, 2)))", "line 3: LinAlgError"),
        (START + "return accel(state, effort, model)", "line 3: RecursionError"),
        (START + "return model.lg", "line 3: the model has no lg; did you mean lg"),
        (START + "return model.cart_mass", "line 3: the model has no cart_mass; use one of: m1"),
        (START + "model.m1 = 2", "line 3: FrozenInstanceError"),
        (START + "a = math.nan\n    return a, 0", "line 4: accel returned NaN"),
        (START + "return math.inf, 0", "line 3: accel returned an infinite value"),
        (START + "return (-1) ** 0.5, 0", "line 3: accel returned a complex number"),
        (START + "return state", "line 3: accel returned 4 numbers"),
        (START + "return 1.0", "line 3: accel returned 1 number,"),
        (START + "pass", "line 3: accel returned None"),
        (START + "return '1', '2'", "line 3: accel returned ('1', '2')"),
        (START + "return {'a': 1, 'b': 2}", "must return two numbers"),
        (START + "sys.exit(0)", "line 3: the file exits"),
        (START + "raise ValueError('\\x1b[2J' + 'x' * 9999)", "line 3: ValueError:  [2Jxx"),
        ("import no_such_thing", "line 1: ModuleNotFoundError"),
        (START.encode("utf-16"), "save it again as UTF-8"),
    ],
)
def test_refused_in_a_few_words(tmp_path, source, message):
    with pytest.raises(CannotRun) as error:
        run(tmp_path, source)
    assert message in str(error.value)
    assert str(error.value).startswith("mine.py") and len(str(error.value)) < 500


def test_a_script_that_waits_for_ever_is_interrupted_and_judged(tmp_path, capsys):
    right = (ROOT / "examples" / "equations" / "arm_right.py").read_text("utf-8")
    (tmp_path / "mine.py").write_text(f"{right}\nimport time\ntime.sleep(999)", "utf-8")
    assert main(["check", "arm", str(tmp_path / "mine.py"), "--timeout", "1"]) == 0
    assert "still running after 1 s" in " ".join(capsys.readouterr().out.split())
