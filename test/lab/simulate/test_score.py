"""`polestep score`: scenarios as teachers write them, and files as students hand them in."""

import csv
import json
import signal
import subprocess
import sys
from functools import partial

import psutil
import pytest
import yaml

from polestep import simulate
from polestep.cli import main
from polestep.lab.score.scenarios import read_scenarios
from polestep.rig.config.loader import load_config
from support import RIGS, wait_for

LQR = "    return 10 * state[0] + 78 * state[1] + 12 * state[2] + 19 * state[3]\n"
TWO = """scenarios:
  first: {seconds: 3, settings: {initial_state: [0, 0.05, 0, 0], physics_step: 0.005}}
  second: {seconds: 3, settings: {initial_state: [0, -0.05, 0, 0], physics_step: 0.005}}
"""
# Each goes wrong on line 4, and only in the first scenario.
ACCIDENTS = {
    "1 / 0": ("crashed", "ZeroDivisionError"),
    "return float('nan')": ("crashed", "the controller returned NaN"),
    "sys.exit(0)": ("crashed", "the file exits"),
    "os._exit(0)": ("crashed", "Python ended with code 0"),
    "os.abort()": ("crashed", "Python itself crashed"),
    "[print('x' * 99) for _ in itertools.count()]": ("crashed", "it has printed over 10 MB"),
    "[b'x' * 10**7 for _ in itertools.count()]": ("crashed", "it uses over 1 GB"),
}


def student(accident):
    start = "import itertools, os, random, sys, time\ndef control(state, t):\n"
    return f"{start}    if t == 0.01 and state[1] > 0:\n        {accident}\n{LQR}"


@pytest.fixture
def score(tmp_path, monkeypatch, capfd):
    """Return what was printed, and the rows of the JSON by controller and scenario."""
    monkeypatch.chdir(tmp_path)

    def run(files, scenarios, *options):
        for name, text in {**files, "set.yaml": scenarios}.items():
            (tmp_path / name).write_text(text, encoding="utf-8")
        command = "score", "cartpole", "--scenarios", "set.yaml", "--json", "marks.json", *options
        assert main([*command, "--", *files]) == 0
        printed, errors = capfd.readouterr()
        assert errors == ""
        rows = json.loads((tmp_path / "marks.json").read_text())
        return printed, {(row["controller"], row["scenario"]): row for row in rows}

    return run


@pytest.mark.slow
def test_an_accident_is_that_students_verdict_in_that_scenario_alone(score):
    files = {f"{index}.py": student(accident) for index, accident in enumerate(ACCIDENTS)}
    _, rows = score(files, TWO, "--timeout", "60", "--jobs", "1")
    for name, (verdict, problem) in zip(files, ACCIDENTS.values(), strict=True):
        assert rows[name, "first"]["verdict"] == verdict
        assert rows[name, "first"]["reason"].startswith(f"at 0.010 s, {name}, line 4: {problem}")
        assert rows[name, "second"]["verdict"] == "passed"


def test_a_hang_is_located_and_slowness_changes_no_figure(score):
    files = {
        "loop.py": student("sum(itertools.count())"),  # which holds the GIL
        "slow.py": student("time.sleep(0.1); print('thinking')"),
        "quick.py": student("pass"),
    }
    _, rows = score(files, TWO, "--timeout", "1")
    assert rows["loop.py", "first"]["verdict"] == "hung"
    assert rows["loop.py", "first"]["reason"].startswith("at 0.010 s, loop.py, line 4: ")
    assert rows["slow.py", "first"]["figures"] == rows["quick.py", "first"]["figures"]


def test_marks_are_those_of_simulate_and_names_stay_text(score, tmp_path):
    scenarios = """\ufeffscenarios:
      '@limits':
        seconds: 5
        settings: {initial_state: [0, 0, 0, 0], sensor: {position_noise: 1e-3}}
        plant:
          model: {pole_mass: 0.2}
        pushes:
          - [0.5, {cart: 4}]
        targets: {1: {cart: 0.01}}
        seeds: [3, 8]
        limits: {peak_force: 1, slowest_recovery: 4}
      hanging: {seconds: 1}
    """
    name = "=1+1 \x1b[2Jé.py"
    printed, rows = score({name: student("pass")}, scenarios, "--csv", "marks.csv", "--jobs", "1")
    runs = [
        simulate(
            "cartpole",
            tmp_path / name,
            seconds=5,
            settings={"initial_state": [0] * 4, "sensor": {"position_noise": 1e-3, "seed": seed}},
            plant={"model.pole_mass": 0.2},
            pushes=[(0.5, {"cart": 4})],
            targets=[(1, {"cart": 0.01})],
        )
        for seed in (3, 8)
    ]
    forces, row = [run.figures["peak_force"] for run in runs], rows[name, "@limits"]
    assert row["figures"]["peak_force"] == max(forces) != min(forces)
    assert row["reason"] == f"with seed 3, peak_force is {forces[0]:.4g}, over the limit of 1"
    assert rows[name, "hanging"]["reason"] == "it does not end settled"
    assert rows[name, "hanging"]["figures"]["settled_at"] is None
    assert "\x1b" not in printed and "0/2" in printed
    with (tmp_path / "marks.csv").open(encoding="utf-8", newline="") as file:
        baseline, _, theirs, _ = csv.DictReader(file)
    assert (baseline["controller"], theirs["controller"]) == ("polestep", f"'{name}")
    assert (theirs["scenario"], float(theirs["peak_force"])) == ("'@limits", max(forces))


@pytest.mark.slow  # the tutorial's test marks the cart-pole on its standard set, and is not slow
@pytest.mark.parametrize("rig", [name for name, rig in RIGS.items() if not rig.has_servos])
def test_ours_passes_the_standard_set_and_doing_nothing_passes_none(rig, tmp_path, capsys):
    motors = load_config(rig).rig.motors
    (tmp_path / "idle.py").write_text(f"control = lambda: {[0] * len(motors)}")
    assert main(["score", rig, str(tmp_path), "--jobs", "1"]) == 0
    _, ours, idle = capsys.readouterr().out.splitlines()[:3]
    count = len(yaml.safe_load(RIGS[rig].scenarios.read_text())["scenarios"])
    assert ours.endswith(f" {count}/{count}") and idle.endswith(f" 0/{count}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lean: {seconds: 6}", "set.yaml:1: this is no file of scenarios"),
        ("scenarios:\n- lean: {}", "this is no file of scenarios"),
        ("", "it must hold 1 to 100 scenarios"),
        ("scenarios:\n a: {}\n b: {second: 6}", "set.yaml:3: in b, the key second is unknown; did"),
        ("scenarios: {a: {seconds: 6 s}}", "seconds is 6 s, but must be a number"),
        ("scenarios: {a: {settings: {pole_mass: 1}}}", "did you mean model.pole_mass"),
        ("scenarios: {a: {pushes: [3, {cart: 1}]}}", "as in [[3.0, {'cart': 0.5}]]"),
        ("scenarios: {a: {pushes: [{time: 3, cart: 1}]}}", "as in [[3.0, {'cart': 0.5}]]"),
        ("scenarios: {a: {seeds: 1.5}}", "a count, or a list"),
        ("scenarios: {a: {limits: {settle_at: 1}}}", "did you mean settled_at"),
        ("scenarios: {a: {limits: {slowest_recovery: 1}}}", "this run has no figure"),
        ("scenarios: {a: {limits: {peak_force: [0, 1]}}}", "must be a number"),
    ],
)
def test_a_slip_in_the_scenarios_is_named_before_anything_runs(tmp_path, text, message):
    (tmp_path / "set.yaml").write_text(text)
    with pytest.raises(ValueError) as error:
        read_scenarios(tmp_path / "set.yaml", load_config("cartpole"))
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cartpole absent.py", "there is no controller file absent.py"),
        ("cartpole *.py --csv mine.py", "ends in .csv"),
        ("cartpole mine.py --json no/marks.json", "there is no folder no"),
        ("cartpole mine.py --timeout 0", "must be above 0"),
        ("biped mine.py", "servos take positions"),
    ],
)
def test_bad_arguments_lose_nothing(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text("mine")
    assert main(["score", *arguments.split()]) == 2
    assert message in capsys.readouterr().err and (tmp_path / "mine.py").read_text() == "mine"


def test_ctrl_c_leaves_no_process_behind(tmp_path):
    stuck = "import os\nopen('pid', 'w').write(f'{os.getpid()} ')\nwhile True: pass"
    (tmp_path / "stuck.py").write_text(stuck)
    (tmp_path / "set.yaml").write_text(TWO)
    command = [sys.executable, "-m", "polestep", "score", "cartpole", "stuck.py"]
    command += ["--scenarios", "set.yaml"]
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job does not
    with subprocess.Popen(command, cwd=tmp_path, preexec_fn=heed_ctrl_c) as process:
        pid = wait_for(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
        child = psutil.Process(int(pid))
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    wait_for(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
