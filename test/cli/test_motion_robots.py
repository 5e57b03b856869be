"""A motion stays with its robot, and a calibration with its servos."""

import shutil

import pytest
from pytest import approx

from polestep.kondo.wire.eeprom import Flag
from support.servos import Desk, write_motion
from support.workshop import DeskRobot

JOINTS = {"servo1": 1, "servo2": -1}
WAVE = {"servo1": 40, "servo2": -25}


@pytest.fixture
def desk(monkeypatch, capsys):
    return Desk(monkeypatch, capsys)


@pytest.fixture
def first(desk, tmp_path):
    robot = DeskRobot(desk, tmp_path / "first", JOINTS)
    robot.calibrate()
    robot.record("wave", WAVE)
    return robot


@pytest.fixture
def second(desk, tmp_path):
    return DeskRobot(desk, tmp_path / "second", JOINTS)


def assert_plays_wave(robot):
    robot.pose(dict.fromkeys(JOINTS, 0))
    robot.run("motion", "play", "wave")
    assert robot.degrees() == approx(WAVE, abs=0.2)
    robot.run("servo", "free")


def assert_refuses_wave(robot):
    assert "taught on another robot" in robot.run("motion", "play", "wave", code=2)
    assert all(servo.limp for servo in robot.servos.values())


def test_another_robot_with_the_same_joints_plays_a_motion_only_once_it_adopts_it(first, second):
    second.calibrate()
    assert_refuses_wave(second)
    assert "motion adopt wave" in second.run("motion", "check", "wave", code=1)
    assert "servo2 (not this robot's)" in second.run("motion", "list")
    assert "servo2 (not" not in first.run("motion", "list")
    second.run("motion", "adopt", "wave")
    assert_plays_wave(second)
    assert_plays_wave(first)


def test_a_motion_outlasts_a_new_calibration_new_servos_and_a_moved_file(first, tmp_path):
    first.calibration.unlink()
    first.calibrate()
    assert_plays_wave(first)
    for number, name in enumerate(JOINTS, 1):
        first.fit(name, number, direction=-1)
        first.calibrate(name, "--replace")
        assert_plays_wave(first)
    first.calibration.rename(tmp_path / "moved.yaml")
    first.run("motion", "play", "wave", "--set", f"calibration={tmp_path / 'moved.yaml'}")


def test_a_copied_calibration_does_not_make_all_new_servos_the_same_robot(first, second):
    shutil.copy(first.calibration, second.calibration)
    assert "counts as another robot" in second.calibrate("--replace")
    assert_refuses_wave(second)


def test_an_older_calibration_ties_a_motion_unchanged_and_keeps_it_through_a_new_servo(
    desk, tmp_path, second
):
    robot = DeskRobot(desk, tmp_path / "first", JOINTS)
    for each in (robot, second):
        each.write_older_calibration(JOINTS)
    before = robot.calibration.read_bytes()
    robot.record("wave", WAVE)
    assert robot.calibration.read_bytes() == before
    assert_plays_wave(robot)
    assert_refuses_wave(second)
    robot.fit("servo1", 1)
    robot.calibrate("servo1", "--replace")
    assert_plays_wave(robot)


def test_a_motion_that_names_no_robot_plays_on_any_until_one_adopts_it(first, second, config_home):
    second.calibrate()
    write_motion(config_home, "wave", JOINTS, (0, *WAVE.values()))
    assert_plays_wave(second)
    first.run("motion", "adopt", "wave")
    assert_plays_wave(first)
    assert_refuses_wave(second)


@pytest.mark.parametrize("robots", ["", "robot: a", "robot: [a, b]", 'robot:\r\n- "a"\r\n- b'])
def test_adopting_changes_nothing_else_in_the_file(first, config_home, robots):
    path = write_motion(config_home, "wave", JOINTS, (0, *WAVE.values()))
    name = first.calibration.read_text().split("robot: ")[1].split()[0]
    text = f"# a 手を振る\n{path.read_text()}".replace("\n", "\r\n") + robots
    path.write_bytes(text.encode("cp932"))
    first.run("motion", "adopt", "wave")
    assert_plays_wave(first)
    addition = f", {name}" if robots else f"robot: {name}\r\n"
    assert path.read_bytes().replace(addition.encode(), b"") == text.encode("cp932")


def test_servos_with_the_same_factory_data_are_named_and_their_robots_still_differ(first, second):
    assert "same fingerprint" not in first.run("servo", "doctor")
    for servo in second.servos.values():
        servo.eeprom = first.servos["servo1"].eeprom.replace(id=servo.id)
    assert "servo1 and servo2 have the same fingerprint" in second.calibrate()
    assert "servo1 and servo2 have the same fingerprint" in second.run("servo", "doctor")
    assert_refuses_wave(second)


@pytest.mark.parametrize("change", [{"flags": Flag.ALWAYS | Flag.REVERSE}, {"user_offset": 40}])
def test_a_servo_that_counts_differently_is_refused_until_it_is_calibrated_again(first, change):
    servo = first.servos["servo2"]
    servo.eeprom = servo.eeprom.replace(**change)
    servo.power(True)
    for refusal in (
        first.run("motion", "play", "wave", code=2),
        first.run("servo", "jog", "servo2", 5, code=2),
        first.run("servo", "trim", code=2),
        first.run("servo", "doctor", code=1),
    ):
        assert "user offset of servo2 (ID 2) has changed" in refusal
    assert all(servo.limp for servo in first.servos.values())
    first.calibrate("servo2")
    assert_plays_wave(first)


def test_settings_that_leave_the_angles_alone_leave_the_fingerprint_alone(first):
    first.run("servo", "configure", "--serial-only")
    assert_plays_wave(first)
