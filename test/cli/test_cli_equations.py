"""`polestep derive` and `polestep check`, with the user's file in a real process."""

import subprocess
import sys

import pytest

from polestep.cli import main
from support import ROOT, polestep, wait_for

GALLERY = ROOT / "examples" / "equations"
START = "def accel(state, effort, model):\n    "
RIGHT = (GALLERY / "cartpole_right.py").read_text("utf-8")
# Starts a process that would outlive the file, and notes both ids.
SPAWN = """import os, subprocess, sys
helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
with open("ids.part", "w") as ids:
    print(os.getpid(), helper.pid, file=ids)
os.rename("ids.part", "ids")
"""


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def check(tmp_path, capfd):
    def run(source, *options, rig="cartpole"):
        (tmp_path / "my θ.py").write_text(source, encoding="utf-8")
        code = main(["check", rig, "--timeout", "60", "my θ.py", *options])
        return code, "".join(capfd.readouterr())

    return run


def wait_until_gone(ids):
    psutil = pytest.importorskip("psutil")

    def gone(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(lambda: all(gone(int(pid)) for pid in ids.read_text().split()))


@pytest.mark.slow
def test_derived_python_passes_the_check(tmp_path):
    pytest.importorskip("sympy")
    (tmp_path / "derived.py").write_text(polestep("derive", "arm", "--python").stdout)
    result = polestep("check", "arm", "derived.py", "--timeout", 60)
    headline = "derived.py: right, if the angle 0 is horizontal and positive is up"
    assert (result.returncode, result.stdout.splitlines()[0]) == (0, headline)


@pytest.mark.parametrize(
    ("options", "shown"),
    [(["cartpole", "--latex"], r"\ddot{x} &="), (["arm", "--absolute", "--friction"], "k1 θ̇1")],
)
def test_derive_options(capsys, options, shown):
    pytest.importorskip("sympy")
    assert main(["derive", *options]) == 0
    assert shown in capsys.readouterr().out


def test_the_manual_shows_what_a_wrong_file_gets_and_the_plot_is_written(tmp_path, capsys):
    pytest.importorskip("matplotlib")
    name = "cartpole_wrong_sign"
    assert main(["check", "cartpole", f"{GALLERY / name}.py", "--timeout", "60", "--plot"]) == 1
    shown = capsys.readouterr().out.partition(name)[2].partition("\nWrote")[0]
    assert shown in (ROOT / "docs" / "equations.md").read_text("utf-8")
    assert (tmp_path / f"{name}_energy.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("rig", ["cartpole", "arm"])
def test_the_template_runs_and_is_never_overwritten(tmp_path, check, rig):
    assert main(["check", rig, "--template"]) == 0
    file = tmp_path / f"my_{rig}.py"
    assert check(file.read_text(), rig=rig)[0] == 1
    file.write_text("an evening's work")
    assert main(["check", rig, "--template", file.name]) == 2
    assert file.read_text() == "an evening's work"


def test_an_untidy_file_is_judged_and_leaves_nothing_behind(tmp_path, check):
    (tmp_path / "beside.py").write_text(RIGHT)
    (tmp_path / "random.py").write_text("raise RuntimeError('not the one from Python')")
    source = f"""{SPAWN}import threading, time, beside
threading.Thread(target=time.sleep, args=[100]).start()
os.chdir("..")
print("noise"); os.write(2, b"noise")
{START}print("noise" * 1000)
    result = beside.accel(state, effort, model)
    state[:] = 0
    return result
"""
    code, output = check(source)
    assert (code, output.splitlines()[0]) == (0, "my θ.py: right, if θ = 0 is upright")
    assert "noise" not in output and not (tmp_path / "__pycache__").exists()
    wait_until_gone(tmp_path / "ids")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("mass = input('Mass? ')", "my θ.py, line 1: the file waits for input"),
        ("import beside", "beside.py, line 2: NameError"),
        ("import os\nos._exit(0)", "Python ended with code 0 before it gave an answer"),
        (START + "import os; os.abort()", "my θ.py, line 2: Python itself crashed (Aborted)"),
        (START + "return 0, model.gravity * state[2] / state[2]", "NaN. Look for"),
        (START + "return model.accel(state, effort)", "takes its answer from polestep's own model"),
        (
            "from polestep.cartpole import CartPole as C\nf = lambda y, u: C().accel(y, u)",
            "own model",
        ),
        ("def plot(): pass", "there is no function of a state"),
        ("def rhs(t, y):\n    return y[2], y[3], k, 0", "line 2: NameError"),
    ],
)
def test_a_file_that_cannot_be_run_gives_2(tmp_path, check, source, message):
    (tmp_path / "beside.py").write_text("\nunknown")
    code, output = check(source)
    assert code == 2 and message in output and "Traceback" not in output


@pytest.mark.parametrize(
    ("source", "timeout"),
    [
        (START + "while True: pass", "1"),
        ("\nwhile True: pass", "1"),
        ("\nsum(range(10**15))", "0.25"),
    ],
)
def test_an_endless_loop_is_ended_and_located(check, source, timeout):
    code, output = check(source, "--timeout", timeout)
    assert code == 2 and "my θ.py, line 2: still running after 1 s" in output


@pytest.mark.slow
def test_a_script_that_animates_for_ever_is_judged_all_the_same(check):
    loop = "while True:\n try: frame = list(range(999))\n except Exception: pass"
    code, output = check(f"{RIGHT}\n{loop}", "--timeout", "2")
    assert code == 0 and "stopped early" in output and "still running after 2 s" in output


@pytest.mark.slow
def test_a_slow_import_is_waited_for(tmp_path, check):
    (tmp_path / "heavy.py").write_text("import time; time.sleep(2.1)")
    code, output = check(f"import heavy\n{RIGHT}", "--timeout", "2")
    assert code == 0 and "stopped early" not in output


def test_a_slow_function_is_not_waited_for_without_end(check):
    # The file sets the clock on, in place of taking an hour.
    source = "import time\n" + START + "time.monotonic = lambda: 1e18; return 0, 0"
    code, output = check(source)
    assert code == 2 and "too slow to be checked in 600 s" in output


def test_a_script_is_judged_though_it_stops_early_and_a_function_can_be_named(tmp_path, capsys):
    script = (GALLERY / "cartpole_script.py").read_text("utf-8")
    wrong = script[script.index("def ") : script.index("if __name__")].replace("+ m *", "- m *")
    source = script + wrong.replace("def rhs", "def old_rhs") + "import no_window_here"
    (tmp_path / "mine.py").write_text(source, encoding="utf-8")
    assert main(["check", "cartpole", "mine.py", "--timeout", "60"]) == 0
    output = capsys.readouterr().out
    assert "Not checked old_rhs" in output and "stopped early" in output
    assert main(["check", "cartpole", "mine.py:old_rhs", "--timeout", "60"]) == 1


def test_the_manual_shows_what_a_script_gets(capsys):
    manual = (ROOT / "docs" / "equations.md").read_text("utf-8")
    for options, code in (([], 0), (["--zero", "upright"], 1)):
        file = str(GALLERY / "cartpole_script.py")
        assert main(["check", "cartpole", file, "--timeout", "60", *options]) == code
        assert capsys.readouterr().out.partition("cartpole_script.py")[2] in manual


def test_killing_the_command_ends_what_the_file_started(tmp_path):
    (tmp_path / "mine.py").write_text(SPAWN + "while True: pass")
    command = [sys.executable, "-m", "polestep", "check", "arm", "mine.py", "--timeout", "100"]
    with subprocess.Popen(command) as process:
        try:
            wait_for((tmp_path / "ids").exists)
        finally:
            process.kill()
    wait_until_gone(tmp_path / "ids")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("check arm missing.py", "missing.py is not a file"),
        ("check arm --plot mine.py", "name the file first"),
        ("check arm mine.py --timeout nan", "must be above 0"),
        ("check arm mine.py --plot mine.py", "must end in one of"),
        ("check arm mine.py --plot no/where.png", "there is no folder no"),
        ("derive cartpole --absolute", "--absolute is for the arm"),
    ],
)
def test_bad_arguments(tmp_path, capsys, arguments, message):
    (tmp_path / "mine.py").write_text(RIGHT)
    assert main(arguments.split()) == 2
    assert message in capsys.readouterr().err


def test_the_help_says_that_the_file_is_executed(capsys):
    with pytest.raises(SystemExit):
        main(["check", "--help"])
    assert "FILE is executed" in " ".join(capsys.readouterr().out.split())
