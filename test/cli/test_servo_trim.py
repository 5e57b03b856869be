"""`polestep servo trim`, with keys from a pipe and from a real terminal."""

import contextlib
import itertools
import os
import pty
import subprocess
import sys
import termios

import pytest
import yaml
from pytest import approx

from polestep.biped.legs.joints import JOINTS
from polestep.cli.servo import trim
from polestep.kondo.default_robot import DEFAULT_JOINTS
from polestep.kondo.emulator import EmulatedBus, Motor, PtyServer, servos_for
from support import wait_for
from support.servos import Desk, Tap, write_calibration

DOWN, RIGHT, LEFT = "\x1b[B", "\x1b[C", "\x1b[D"


@pytest.fixture
def desk(monkeypatch, capsys):
    """Its `keys` are pressed one a cycle, after three seconds and with a pause before the last."""
    desk = Desk(monkeypatch, capsys)
    desk.motors = {name: Motor(0.5, desk.line.clock) for name in JOINTS}
    desk.wire.servos = servos_for(DEFAULT_JOINTS, desk.motors)

    @contextlib.contextmanager
    def key_presses():
        *keys, last = ([key] for key in desk.keys)
        yield iter([[]] * 150 + keys + [[]] * 20 + [last]).__next__

    monkeypatch.setattr(trim, "key_presses", key_presses)
    return desk


def zeros(path):
    return {
        name: joint["zero"] for name, joint in yaml.safe_load(path.read_text())["joints"].items()
    }


def test_the_legs_straighten_slowly_and_the_saved_zero_is_where_they_were_left(desk, config_home):
    path = write_calibration(config_home)
    path.write_text(path.read_text().replace("direction: 1", "direction: -1", 1))  # l_ankle_pitch
    desk.keys = [DOWN, DOWN, *[LEFT] * 10, DOWN, *[RIGHT] * 80, "\n"]
    assert "Saved l_knee and l_ankle_pitch" in desk.run("trim")
    expected = dict.fromkeys(JOINTS, 7500) | {"l_knee": 7470, "l_ankle_pitch": 7350}
    assert zeros(path) == expected
    for servo, name in enumerate(JOINTS, 1):
        counts = [count for count in desk.tap.counts(servo) if count]
        assert counts[-1] == expected[name]
        assert max(abs(a - b) for a, b in itertools.pairwise(counts)) <= 34  # 1 rad/s
    assert zeros(path.with_name("calibration.yaml.previous"))["l_knee"] == 7500


def test_quitting_saves_nothing_and_loses_nothing_and_other_joints_stay(desk, config_home):
    path = write_calibration(config_home)
    before, desk.keys = path.read_text(), ["+", "x", "\x1b", "+", "q"]
    assert "The new zeros were: r_knee 7506" in desk.run("trim", "8")
    assert path.read_text() == before
    assert desk.motors["l_knee"].angle() == approx(0.5, abs=1e-3)


def test_nothing_moves_without_a_calibration_or_a_yes(desk, config_home):
    assert "polestep servo calibrate" in desk.run("trim", code=2)
    write_calibration(config_home)
    desk.answer = lambda question: "n"
    assert "Cancelled" in desk.run("trim", code=2)
    assert not desk.tap.counts()


def test_in_a_terminal_keys_act_without_enter_and_the_terminal_is_restored(config_home, tmp_path):
    path, tap, (ours, theirs) = write_calibration(config_home), Tap(), pty.openpty()
    mode = termios.tcgetattr(theirs)
    with PtyServer(EmulatedBus(servos_for(DEFAULT_JOINTS), fault=tap), tmp_path / "bus") as server:
        command = [
            sys.executable,
            "-m",
            "polestep",
            "servo",
            "trim",
            "--yes",
            "--port",
            server.path,
        ]
        process = subprocess.Popen(command, stdin=theirs, stdout=subprocess.PIPE, text=True)
        try:
            wait_for(lambda: termios.tcgetattr(theirs) != mode)
            os.write(ours, (RIGHT + "\x1bOC").encode())
            wait_for(lambda: 7506 in tap.counts(1))
            os.write(ours, b"\n")
            assert "Saved l_hip_roll" in process.communicate(timeout=30)[0]
        finally:
            process.kill()
    assert zeros(path)["l_hip_roll"] == 7506
    assert termios.tcgetattr(theirs) == mode
