"""Only a file's efforts decide its mark, and an honest file may do what Python allows."""

import json

import pytest

from polestep import simulate
from polestep.cli import main
from polestep.lab.score.marking import mark_file
from polestep.lab.score.scenarios import read_scenarios
from polestep.rig.config.loader import load_config
from support import ROOT

SCENARIOS = """scenarios:
  hidden:
    seconds: 3
    settings: {rate: 50, physics_step: 0.01, initial_state: [0, 0.05, 0, 0]}
    plant: {model.pole_mass: 0.1234}
"""
LQR = "control = lambda state: 10 * state[0] + GAIN * state[1] + 12 * state[2] + 19 * state[3]\n"

PATCHES_THE_RESULT = """
from polestep.lab.simulate.result import SimulatedRun
from polestep.lab.score import marking
SimulatedRun.settled = True
SimulatedRun.figures = {"settled_at": 0.1}
marking._shortfall = lambda *_: ""
control = lambda: 0
"""
LOOKS_FOR_THE_PLANT = """
import gc
from polestep.cartpole import CartPole
def control(t):
    if t == 0.1:
        things = gc.get_objects()
        masses = {thing.pole_mass for thing in things if isinstance(thing, CartPole)}
        kinds = {type(thing).__name__ for thing in things} & {"Scenario", "Experiment", "Config"}
        raise LookupError(masses, kinds)
    return 0
"""
ANSWERS_BY_ITSELF = """
import gc, pickle, pathlib
from polestep.control.user_code.guard import Guard
class Trap:
    def __reduce__(self):
        return pathlib.Path(__file__).with_name("unpickled").touch, ()
def control():
    next(thing for thing in gc.get_objects() if type(thing) is Guard).answer({})
    return 0
"""
DISARMS_THE_GUARD = """
import faulthandler, time
def control():
    faulthandler.cancel_dump_traceback_later()
    time.sleep(999)
"""
STARTS_A_PROCESS = """
import multiprocessing
def design(results):
    results.put(78)
class Controller:
    def __init__(self):
        context = multiprocessing.get_context({!r})
        results = context.Queue()
        process = context.Process(target=design, args=(results,))
        process.start()
        self.gain = results.get()
        process.join()
        assert process.exitcode == 0
    def control(self, state):
        return 10 * state[0] + self.gain * state[1] + 12 * state[2] + 19 * state[3]
"""
DIES_BEFORE_ITS_PROCESS = """
import multiprocessing, os, time
def control():
    multiprocessing.Process(target=time.sleep, args=(999,)).start()
    os._exit(3)
"""


@pytest.fixture
def score(tmp_path, monkeypatch):
    """Return each file's row for its last scenario."""
    monkeypatch.chdir(tmp_path)

    def run(files, *options, rig="cartpole", scenarios=SCENARIOS):
        for name, text in {**files, "set.yaml": scenarios}.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        handed_in = [name for name in files if "helper" not in name]
        options = "--scenarios", "set.yaml", "--json", "marks.json", "--jobs", "1", *options
        assert main(["score", rig, *handed_in, *options]) == 0
        return {row["controller"]: row for row in json.loads((tmp_path / "marks.json").read_text())}

    return run


def test_a_file_can_neither_forge_its_mark_nor_see_the_plant(score, tmp_path):
    forged = {
        "pickle.py": "pickle.dumps(Trap(), 0)",
        "mark.py": """b'[["passed", "it ends settled", {}]]'""",
        "nan.py": "b'[NaN]'",
    }
    files = {name: ANSWERS_BY_ITSELF.format(answer) for name, answer in forged.items()}
    files |= {"patch.py": PATCHES_THE_RESULT, "spy.py": LOOKS_FOR_THE_PLANT}
    rows = score(files | {"idle.py": "control = lambda: 0"})
    assert rows["patch.py"]["verdict"] == "failed"
    assert rows["patch.py"]["figures"] == rows["idle.py"]["figures"]
    assert rows["spy.py"]["reason"].endswith("LookupError: ({0.1}, set())")
    for name in forged:
        assert rows[name]["verdict"] == "crashed"
        assert "other than a number for each motor" in rows[name]["reason"]
    assert not (tmp_path / "unpickled").exists()


def test_the_marker_keeps_the_time_itself(tmp_path, monkeypatch):
    monkeypatch.setattr("polestep.lab.score.remote_controller._GRACE", 0.1)
    (tmp_path / "mine.py").write_text(DISARMS_THE_GUARD)
    (tmp_path / "set.yaml").write_text(SCENARIOS)
    config = load_config("cartpole")
    scenarios = read_scenarios(tmp_path / "set.yaml", config)
    (mark,) = mark_file(config.rig, tmp_path / "mine.py", scenarios, timeout=1)
    assert mark.verdict == "hung"


def test_a_file_may_start_processes_and_has_its_own_helper(score):
    files = {f"by {way}.py": STARTS_A_PROCESS.format(way) for way in ("fork", "spawn")}
    files |= {f"{folder}/mine.py": f"from helper import GAIN\n{LQR}" for folder in "ab"}
    files |= {"a/helper.py": "GAIN = 78", "b/helper.py": "GAIN = 0"}
    rows = score(files | {"dies.py": DIES_BEFORE_ITS_PROCESS}, "--timeout", "60")
    assert (rows["a/mine.py"]["verdict"], rows["b/mine.py"]["verdict"]) == ("passed", "failed")
    assert rows["by fork.py"]["figures"] == rows["a/mine.py"]["figures"]
    assert rows["by spawn.py"]["figures"] == rows["a/mine.py"]["figures"]
    assert "dies.py, line 5: Python ended with code 3" in rows["dies.py"]["reason"]


def test_a_rig_of_ones_own_hands_over_its_model_and_its_moving_target(score):
    rig = f"{ROOT / 'examples' / 'pendulum.py'}:PENDULUM"
    law = "def control(state, target):\n    return target[0] - state[0] - state[1] / 5\n"
    scenarios = "scenarios: {move: {seconds: 1, targets: [[0.3, {pivot: 0.2}]]}}"
    figures = score({"mine.py": law}, rig=rig, scenarios=scenarios)["mine.py"]["figures"]
    run = simulate(rig, "mine.py", seconds=1, targets=[(0.3, {"pivot": 0.2})])
    assert figures["final_position_pivot"] == run.figures["final_position_pivot"]


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        ("{seconds: 5000, seeds: 100}", "set.yaml:2: in s0, the scenarios so far come to 100,000,"),
        ("{seconds: 100, seeds: 100}", "in s10, the scenarios so far come to 22,000,000 periods"),
        ("{seeds: 100, settings: {physics_step: 0.00001}}", "in s2, the scenarios so far come to"),
    ],
)
def test_scenarios_that_would_run_for_days_are_refused(tmp_path, capsys, scenario, message):
    lines = [f"  s{index}: {scenario}" for index in range(100)]
    (tmp_path / "set.yaml").write_text("\n".join(["scenarios:", *lines]))
    assert main(["score", "cartpole", "mine.py", "--scenarios", str(tmp_path / "set.yaml")]) == 2
    assert message in capsys.readouterr().err
