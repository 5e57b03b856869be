"""What users stored with commit b3077e9 opens whole, and means what it meant then."""

import json
import math
import re
import shutil

import pytest
import yaml
from pytest import approx

from polestep.cli import main
from polestep.kondo.emulator import EmulatedServo, Motor
from support import ROOT, adapter, reference
from support.servos import Desk

STORED = ROOT / "test" / "data" / "release-b3077e9"
RESULTS = reference("release-b3077e9/results")
HEAD = ("--params", STORED / "head.yaml", "--set", f"calibration={STORED / 'calibration.yaml'}")


@pytest.mark.parametrize("rig", RESULTS["figures"])
def test_a_bag_gives_its_figures(rig, tmp_path, capsys, monkeypatch):
    pytest.importorskip("rosbags")
    pytest.importorskip("matplotlib")
    adapter.skip_drawing(monkeypatch)
    assert main(["report", str(STORED / rig), "-o", str(tmp_path / "plots.svg")]) == 0
    output = capsys.readouterr().out
    figures = dict(re.findall(r"^  (.+?)  +(.+)$", output, re.MULTILINE))
    expected = dict(RESULTS["figures"][rig])
    if rig == "servos":  # That commit judged otherwise when a joint's command had ended.
        expected["Tracking error, RMS"] = "2.24°"
    assert figures.items() >= expected.items()
    assert "no usable rig_config" not in output


@pytest.mark.parametrize("rig", RESULTS["figures"])
def test_a_bags_rig_config_gives_every_value_that_it_holds(rig, tmp_path):
    highlevel = pytest.importorskip("rosbags.highlevel")
    with highlevel.AnyReader([STORED / rig]) as bag:
        topic, _, data = next(bag.messages(bag.topics["/rig_config"].connections))
        text = bag.deserialize(data, topic.msgtype).data
    (tmp_path / "rig_config.yaml").write_text(text, encoding="utf-8")
    loaded = adapter.parameters(rig, tmp_path / "rig_config.yaml")
    sections = yaml.safe_load(text)
    for node, values in loaded.items():
        assert values.items() >= sections[f"/**/{node}"]["ros__parameters"].items()


def test_a_calibration_with_fingerprints_lets_its_servos_play_a_motion(
    monkeypatch, capsys, config_home
):
    desk = Desk(monkeypatch, capsys)
    for name, servo_id in (("pan", 4), ("tilt", 9)):
        servo = EmulatedServo(servo_id, shaft=Motor(0.0, desk.line.clock))
        digits = yaml.safe_load((STORED / f"{name}-backup.yaml").read_text())["eeprom"]
        servo.eeprom = servo.eeprom.from_hex(digits)
        desk.wire.servos.append(servo)
    motions = config_home / "polestep" / "motions"
    motions.mkdir(parents=True)
    shutil.copy(STORED / "look.yaml", motions)

    desk.run("play", "look", *HEAD, command="motion")
    shafts = [math.degrees(servo.shaft.angle()) for servo in desk.wire.servos]
    assert shafts == approx([30, -22], abs=0.5)  # where they were held for the last keyframe

    desk.wire.servos[0] = EmulatedServo(4)
    desk.wire.servos[0].eeprom = desk.wire.servos[1].eeprom.replace(id=4)  # other factory data
    assert "pan" in desk.run("play", "look", *HEAD, command="motion", code=2)


def test_a_fitted_file_gives_its_model():
    values = adapter.parameters("cartpole", STORED / "fitted.yaml")["cartpole_sim"]
    keys = ("model.pole_mass", "model.pole_length", "model.cart_friction")
    assert [values[key] for key in keys] == [0.2, 0.6, 1.5]


@pytest.mark.slow
def test_a_scenario_file_gives_its_marks(tmp_path):
    pytest.importorskip("control")
    controller = ROOT / "examples" / "controllers" / "cartpole_poles.py"
    options = ["--scenarios", STORED / "scenarios.yaml", "--json", tmp_path / "marks.json"]
    assert main(["score", "cartpole", str(controller), *map(str, options)]) == 0
    rows = json.loads((tmp_path / "marks.json").read_text())
    marks = [row for row in rows if row["controller"] != "polestep"]
    assert len(marks) == len(RESULTS["marks"])
    for mark, released in zip(marks, RESULTS["marks"], strict=True):
        assert (mark["scenario"], mark["verdict"]) == (released["scenario"], released["verdict"])
        assert mark["figures"] == approx(released["figures"], abs=1e-9)
