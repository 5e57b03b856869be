"""Where the parameters give a joint no limits, those of the URDF hold."""

import math

import pytest
import yaml
from pytest import approx

from polestep.biped.legs.joints import JOINTS
from support import adapter
from support.servos import Desk, write_motion
from support.workshop import DeskRobot, write_urdf

LIMITS = {"pan": (-0.5, 0.3), "l_knee": (-1.1, 0.2), "tilt": (-0.2, 0.1), "wheel": None}


@pytest.fixture
def robot(monkeypatch, capsys, tmp_path):
    write_urdf(tmp_path / "robot.urdf", LIMITS)
    parameters = {"urdf": "robot.urdf", "joints": {"tilt": {"limits": [-0.9, 0.7]}}}
    return DeskRobot(Desk(monkeypatch, capsys), tmp_path, dict.fromkeys(LIMITS, 1), **parameters)


def test_every_node_and_the_rig_config_have_them(robot, tmp_path):
    expected = {"pan": [-0.5, 0.3], "l_knee": [-1.1, 0.2], "tilt": [-0.9, 0.7]}
    expected["wheel"] = [-4.713, 4.713]
    saved = yaml.safe_load(adapter.rig_config("servos", robot.file))
    told_to_the_page = saved["/**/servo_player"]["ros__parameters"]
    for values in (*adapter.parameters("servos", robot.file).values(), told_to_the_page):
        assert {name: values[f"joints.{name}.limits"] for name in LIMITS} == expected

    other = write_urdf(tmp_path / "other.urdf", {"pan": (-6.3, 0.8)})
    nodes = adapter.parameters("servos", robot.file, f"servo_player.urdf={other}")
    assert nodes["krs3301_bridge"]["joints.pan.limits"] == [-4.713, 0.8]


def test_jog_record_check_and_play_keep_to_them(robot, config_home):
    robot.calibrate()
    robot.pose({"pan": 0})
    assert "its limit" in robot.run("servo", "jog", "pan", 40)
    assert robot.degrees()["pan"] == approx(math.degrees(0.3), abs=0.1)
    assert "11.6° past its limit" in robot.record("look", {"pan": -40.25})
    write_motion(config_home, "far", ["pan"], (0, 25))
    assert "within -28.6° to 17.2°" in robot.run("motion", "check", "far", code=1)
    assert "within -28.6° to 17.2°" in robot.run("motion", "play", "far", code=2)


def test_they_also_hold_for_a_robot_with_both_legs(monkeypatch, capsys, tmp_path, config_home):
    write_urdf(tmp_path / "robot.urdf", {"neck": (-0.5, 0.3)})
    mounts = dict.fromkeys([*JOINTS, "neck"], 1)
    robot = DeskRobot(Desk(monkeypatch, capsys), tmp_path, mounts, urdf="robot.urdf")
    write_motion(config_home, "far", ["neck"], (0, 25))
    assert "within -28.6° to 17.2°" in robot.run("motion", "check", "far", code=1)


def test_calibrate_says_which_way_the_urdf_turns_each_joint(robot):
    robot.calibrate("pan", "l_knee")
    turns = [question for question in robot.questions if "Now" in question]
    assert "anticlockwise, seen from its right" in turns[0]  # z, rolled by 90°
    assert "anticlockwise, seen from below" in turns[1]  # and by 180°


def test_limits_in_degrees_are_refused_and_no_urdf_keeps_a_servo_from_going_limp(robot, tmp_path):
    robot.run("servo", "jog", "pan", 5)
    write_urdf(tmp_path / "robot.urdf", {"pan": (-90, 90)})
    assert "look like degrees" in robot.run("servo", "jog", "pan", 5, code=2)
    robot.run("servo", "free")
    assert robot.servos["pan"].limp
