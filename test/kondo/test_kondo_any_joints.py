"""The bridge's driver on joints that are not the biped's, and on several buses."""

import math
import threading

import pytest
from pytest import approx

from polestep.kondo.calibration.mounting import lost_travel
from polestep.kondo.emulator import Fault
from polestep.kondo.joints import Joint, Joints
from polestep.kondo.safety.states import DriverEvent, DriverState, next_state
from polestep.kondo.settings import BridgeSettings
from polestep.kondo.wire import frames
from polestep.rig.config.loader import config_from_text, load_config
from polestep.settings.errors import UserError
from support import ROOT
from support.servos import VirtualRobot

HEAD = {
    "pan": Joint(id=4),
    "jaw": Joint(id=4, port="/second"),
    "tilt": Joint(id=9, direction=-1, limits=(-0.2, 0.5)),
}


def robot_with(joints=HEAD, pose=None, **options):
    return VirtualRobot(pose, joint_names=tuple(joints), joints=Joints(joints), **options)


def enabled(joints=HEAD, **options):
    robot = robot_with(joints, **options)
    assert robot.enable().success
    return robot


@pytest.mark.parametrize("version", ["3.5", "3.6"])
def test_joints_on_two_buses_follow_their_commands_in_one_state(version):
    robot = enabled(version=version)
    angles = robot.run(4, {"pan": -0.7, "tilt": math.pi, "jaw": 0.3})
    assert list(angles) == list(HEAD)
    assert angles == approx({"pan": -0.7, "jaw": 0.3, "tilt": 0.5}, abs=0.002)
    assert robot.motors["jaw"].angle() == approx(0.3, abs=0.002)


def test_a_joint_with_no_limits_has_its_servos_whole_range_wherever_its_zero_is():
    joint = Joint(zero=5000)
    robot = enabled({"only": joint})
    assert robot.run(6, {"only": 9})["only"] == approx(math.radians(270 * 6500 / 8000), abs=0.001)
    assert not lost_travel("only", joint)


def test_each_bus_is_served_while_the_other_waits_for_its_reply():
    robot, meeting = enabled(), threading.Barrier(2, timeout=30)

    def meet(request):
        if request[0] == 0x84:  # a move of ID 4, which both buses have
            meeting.wait()

    for line in robot.lines.values():
        line.bus.fault = meet
    assert robot.cycle().keys() == HEAD.keys()


@pytest.mark.parametrize("failure", ["power", "cable"])
def test_a_fault_on_one_bus_holds_the_other_and_going_limp_still_reaches_it(failure):
    robot = enabled()
    robot.run(0.3, {"pan": 1.5, "jaw": 1.5})
    if failure == "power":
        robot.servos["jaw"].power(False)
    else:
        robot.lines["/second"].plugged = False
    robot.cycle({"pan": 1.5})
    sent = len(robot.tap.counts())
    robot.run(1, {"pan": 1.5})
    assert robot.driver.state in (DriverState.FAULT, DriverState.DISCONNECTED)
    assert len(robot.tap.counts()) == sent and not robot.servos["pan"].limp
    assert not robot.enable().success and len(robot.tap.counts()) == sent
    disabling = robot.driver.disable()
    robot.cycle()
    assert robot.servos["pan"].limp and robot.servos["tilt"].limp
    assert not disabling.result(0).success


def test_a_joint_that_starts_to_move_ramps_without_slowing_those_that_are_under_way():
    robot, swing = enabled(), []
    robot.run(0.5, {"pan": 0.1})
    for step in range(1, 26):
        swing.append(robot.cycle({"pan": 0.1 + 0.06 * step, "jaw": 2.0}))
    assert swing[-1]["pan"] == approx(0.1 + 0.06 * 24, abs=0.01)
    assert 0.3 < swing[-1]["jaw"] < 0.1 + 0.9 * 0.5


def test_stretch_is_written_only_where_it_differs_and_again_after_a_power_cut():
    stretches = {"soft": 20, "as_stored": 60, "left_alone": 0}
    robot = enabled({n: Joint(id=i, stretch=s) for i, (n, s) in enumerate(stretches.items())})

    def writes():
        return [tuple(request) for request in robot.tap.requests if request[0] >= frames.WRITE]

    robot.run(0.5)
    robot.driver.stop()
    robot.enable()
    robot.driver.disable()
    robot.cycle()
    robot.enable()
    assert writes() == [(0xC0, 1, 20)]
    robot.driver.stretches = stretches | {"as_stored": 127}
    robot.tap.spoil(b"\xa1\x01", Fault.SILENT)
    robot.run(0.5)
    assert writes()[1:] == [(0xC1, 1, 127)]
    robot.servos["soft"].power(False)
    robot.run(0.5)
    robot.servos["soft"].power(True)
    robot.enable()
    assert writes()[2:] == [(0xC0, 1, 20)]


def test_only_a_completed_enable_leads_to_enabled_and_every_other_event_leaves_it():
    for state in DriverState:
        for event in set(DriverEvent) - {DriverEvent.TOOK_HOLD}:
            assert next_state(state, event) is not DriverState.ENABLED


def load(tmp_path, rig, *lines):
    text = "".join(f"    {line}\n" for line in lines)
    (path := tmp_path / "robot.yaml").write_text(f"/**:\n  ros__parameters:\n{text}")
    return load_config(rig, path)


def test_a_parameter_file_names_the_joints_and_its_rig_config_repeats_it(tmp_path):
    joints = "joints: {pan: {id: 4}, l_knee: {}, jaw: {id: 4, port: /dev/kondo1}, new: }"
    config = load(
        tmp_path, "servos", "port: /dev/kondo0", "joint_names: [pan, l_knee, jaw, new]", joints
    )
    again = config_from_text(config.text())
    assert again.text() == config.text() and again.rig.joints == ("pan", "l_knee", "jaw", "new")
    buses = again.plant_settings().buses
    assert {port: [joint.id for joint in on.values()] for port, on in buses.items()} == {
        "/dev/kondo0": [4, 3, 0],
        "/dev/kondo1": [4],
    }


@pytest.mark.parametrize(
    ("rig", "names", "joints", "message"),
    [
        ("servos", "[pan, tilt]", "{pan: {id: 1}, tlit: {id: 2}}", ":4: .* did you mean tilt"),
        ("servos", "[pan]", "{pan: {idd: 1}}", ":4: .* did you mean joints.pan.id"),
        ("servos", "[pan]", "{pan: 4}", ":4: .* it is a group"),
        ("servos", "[pan, tilt]", "{}", "tilt.id is 0, as is pan.id"),
        ("servos", "[a, b]", "{b: {port: emulator}}", "b.id is 0, as is a.id"),
        ("servos", "[pan, pan]", "{}", ":3: .* has pan twice"),
        ("servos", "[my.pan]", "{}", ":3: joint_names has 'my.pan'"),
        ("servos", "[]", "{}", ":3: joint_names must list 1 to 128"),
        ("servos", "[pan]", "{pan: {stretch: 128}}", ":4: .* at most 127"),
        ("servos", "[pan]", "{pan: {limits: [-90, 90]}}", "angles are in radians"),
        ("biped", "[l_knee, head]", "{}", ":3: .* or run the rig servos"),
    ],
)
def test_a_slip_in_the_joints_gets_its_line_and_the_fix(tmp_path, rig, names, joints, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, rig, f"joint_names: {names}", f"joints: {joints}")


@pytest.mark.parametrize("rig", ["biped", "servos"])
def test_the_kxr_l2s_shape_has_the_same_eight_ids_on_two_buses(rig):
    buses = load_config(rig, ROOT / "config" / "kxr_l2.yaml").plant_settings().buses
    assert [[joint.id for joint in bus.values()] for bus in buses.values()] == [[*range(1, 9)]] * 2


def test_both_shipped_rigs_give_the_bridge_the_defaults_that_it_has_alone():
    for rig in ("servos", "biped"):
        assert load_config(rig).plant_settings() == BridgeSettings()
