"""`stop` always stops, and no answer contradicts the robot. The bridge takes our pty for real."""

import contextlib
import math
import os
import signal
import socket
import sys
import termios

import pytest
from pytest import approx

pytest.importorskip("rclpy")

import rclpy
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool, Trigger

from polestep.kondo.default_robot import DEFAULT_JOINTS
from polestep.kondo.emulator import EmulatedBus, PtyServer
from support import ROOT, adapter, stress, wait_for
from support.network import TwoHosts, why_not
from support.servos import QUARTER_TURN, Tap, write_calibration

NODE = "krs3301_bridge"
KNEE = 3
ENABLE = SetBool.Request(data=True)


@pytest.fixture
def pty(tmp_path):
    with PtyServer(EmulatedBus(adapter.leg_servos(), fault=Tap()), tmp_path / "kondo") as server:
        yield server


def start(ros, pty, *arguments, **parameters):
    patient = {"port": pty.path, "allow_uncalibrated": True, "reply_timeout": 0.5}
    return ros.start(NODE, patient | parameters, *arguments)


def clients(ros):
    made = ros.node.create_client(SetBool, "enable"), ros.node.create_client(Trigger, "stop")
    wait_for(lambda: all(client.service_is_ready() for client in made))
    return made


def bending(ros, angle=2.0, joint="l_knee"):
    commands = ros.publisher(JointState, "joint_commands")
    return lambda: commands.publish(JointState(name=[joint], position=[angle]))


def wait_for_cycles(tap, count, meanwhile=None):
    start = len(tap.requests)
    wait_for(lambda: len(tap.requests) > start + 10 * count, meanwhile=meanwhile)


@pytest.fixture(scope="module")
def shared_bridge(shared_ros):
    """A bridge and the Tap on its wire. Each test that shares them moves a joint of its own."""
    with PtyServer(EmulatedBus(adapter.leg_servos(), fault=Tap())) as server:
        bridge = start(shared_ros, server)
        yield bridge, server.bus.fault
        bridge.end()


@pytest.mark.parametrize(
    ("hardship", "joint"),
    [
        ("none", "l_hip_pitch"),
        ("frozen", "r_knee"),
        pytest.param("flooded", "l_knee", marks=pytest.mark.slow),
    ],
)
def test_an_enable_sent_before_a_stop_never_outlives_it(
    shared_ros, shared_bridge, request, hardship, joint
):
    ros, (bridge, tap), servo = shared_ros, shared_bridge, DEFAULT_JOINTS[joint].id
    (enable, stop), bend = clients(ros), bending(ros, joint=joint)
    assert ros.call(SetBool, "enable", data=True).success and ros.call(Trigger, "stop").success
    if hardship == "flooded":
        publishers = ros.node.count_publishers("joint_commands")
        request.addfinalizer(stress.start_flood(ros, 120, name=[joint], position=[2.0]).end)
        wait_for(lambda: ros.node.count_publishers("joint_commands") > publishers)
    for _ in range(12):
        if hardship == "frozen":
            bridge.signal(signal.SIGSTOP)
        calls = [enable.call_async(ENABLE), stop.call_async(Trigger.Request())]
        bridge.signal(signal.SIGCONT)
        wait_for(lambda calls=calls: all(call.done() for call in calls))
        assert calls[1].result().success
        wait_for_cycles(tap, 2)
        frozen = tap.counts(servo)[-1]
        wait_for_cycles(tap, 4, bend)
        assert tap.counts(servo)[-1] == frozen
    assert ros.call(Trigger, "stop").success and ros.call(SetBool, "enable", data=True).success
    wait_for(lambda: tap.counts(servo)[-1] > frozen, meanwhile=bend)


@pytest.mark.parametrize("sink", ["a stopped terminal", "a full pipe"])
def test_output_that_nobody_reads_holds_up_neither_the_wire_nor_stop(ros, pty, sink):
    if sink == "a full pipe":
        outlet, inlet = os.pipe()
        os.set_blocking(inlet, False)
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(inlet, b"x" * 512)
        os.set_blocking(inlet, True)
    else:
        outlet, inlet = os.openpty()
        termios.tcflow(inlet, termios.TCOOFF)  # as Ctrl-S does
    command = sys.executable, "-m", "polestep.nodes", NODE, "--ros-args"
    options = "-p", f"port:={pty.path}", "-p", "emulated:=true"
    bridge = ros.run(*command, *options, output=inlet)
    ros.latest(NODE, "is nan", meanwhile=bending(ros, math.nan))
    wait_for(lambda: pty.bus.fault.counts(KNEE)[-1:] > [7600], meanwhile=bending(ros))
    assert ros.call(Trigger, "stop").success
    ros.latest(NODE, "stopped")
    assert bridge.stop() == 0
    os.close(inlet)
    os.close(outlet)


@pytest.mark.slow
@pytest.mark.parametrize("own_profile", [False, True])
def test_a_node_announces_itself_often_unless_the_user_has_a_profile(ros, own_profile):
    """Counts the announcements that reach a free DDS port while the node reports three times."""
    theirs = ros.folder / "theirs.xml"
    theirs.write_text((ROOT / "config" / "fastdds.xml").read_text().replace("<sec>0<", "<sec>3<"))
    if "fastrtps" not in rclpy.get_rmw_implementation_identifier():
        pytest.skip("is about Fast DDS")
    ros.env["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(theirs) if own_profile else ""
    ros.start("leg_ik")
    for _ in range(2):
        ros.status("leg_ik")
    with socket.socket(type=socket.SOCK_DGRAM) as port:
        port.bind(("127.0.0.1", 7410 + 250 * ros.domain + 2 * 3))  # that of a fourth participant
        for _ in range(3):
            ros.status("leg_ik")
        port.setblocking(False)
        senders = []
        with contextlib.suppress(BlockingIOError):
            while True:
                senders.append(port.recv(4096)[8:20])
    pid = (ros.processes[0].pid & 0xFFFF).to_bytes(2, "little")
    count = sum(sender[4:6] == pid for sender in senders)
    assert count <= 2 if own_profile else count >= 6


@pytest.mark.parametrize("version", ["3.5", "3.6"])
def test_limits_stored_in_a_servo_never_make_it_jump(ros, pty, version):
    knee, tap = pty.bus.servos[KNEE - 1], pty.bus.fault
    knee.eeprom, knee.version = knee.eeprom.replace(lower_limit=6500, upper_limit=8500), version
    knee.power(True)
    knee.shaft.turn(math.radians(80))
    start(ros, pty, reply_timeout=0.1)
    refusal = ros.call(SetBool, "enable", data=True)
    assert not refusal.success and "l_knee (ID 3) rests 46° outside" in refusal.message
    assert set(tap.counts(KNEE)) <= {0} and knee.shaft.angle() == math.radians(80)

    knee.shaft.turn(math.radians(25))
    answer = ros.call(SetBool, "enable", data=True)
    assert answer.success and "--reset-limits" in answer.message
    line = ros.status(NODE, "Held l_knee at the limit", meanwhile=bending(ros))
    assert "within -34° to 34°" in line.message and line.level == b"\1"
    wait_for(lambda: tap.counts(KNEE)[-1] == approx(8500, abs=1), meanwhile=bending(ros))
    assert max(tap.counts(KNEE)) <= 8500


def test_enable_refuses_a_robot_whose_horn_keeps_it_from_standing(ros, pty, config_home):
    write_calibration(config_home, r_knee=7500 + QUARTER_TURN)
    start(ros, pty, allow_uncalibrated=False)
    answer = ros.call(SetBool, "enable", data=True)
    assert not answer.success and "This robot cannot stand: r_knee" in answer.message
    assert pty.bus.fault.counts() == []


def test_a_second_bridge_never_answers_for_the_first(ros, pty):
    start(ros, pty)
    ros.latest(NODE, "waiting for enable")
    twin = start(ros, pty)
    assert twin.wait() == 2 and "Another bridge serves /enable" in twin.output
    assert ros.call(SetBool, "enable", data=True).success

    start(ros, pty, "-r", "__ns:=/other")
    ros.latest(f"other/{NODE}", "is busy")
    answer = ros.call(Trigger, "other/stop")
    assert not answer.success and "may be moving the servos" in answer.message


@pytest.mark.skipif(bool(why_not()), reason=why_not())
def test_bridges_on_two_hosts_both_stop(ros):
    with TwoHosts(ros) as hosts:
        for bridge in [hosts.start(host, NODE) for host in (0, 1)]:
            bridge.says("also serves /enable, so both refuse")
            bridge.says("stopped: waiting for enable")


def test_two_publishers_on_one_joint_get_a_warning_and_on_two_joints_none(ros):
    bridge = ros.start(NODE)
    states = ros.listen(JointState, "joint_states")
    first, other_joint, same_joint = bending(ros, 1), bending(ros, 0.5, "r_knee"), bending(ros, 0.2)
    wait_for(
        lambda: states and states[-1].position[2] > 0.99, meanwhile=lambda: (first(), other_joint())
    )
    assert "Two publishers" not in bridge.output
    ros.status(
        NODE,
        "Two publishers on joint_commands command l_knee",
        meanwhile=lambda: (first(), same_joint()),
    )


def test_a_bridge_that_ends_leaves_no_servo_pushing_against_an_obstacle(ros, pty):
    bridge, knee = start(ros, pty), pty.bus.servos[KNEE - 1].shaft
    knee.blocked = True
    assert ros.call(SetBool, "enable", data=True).success
    wait_for(lambda: knee.target > knee.angle() + 0.35, meanwhile=bending(ros))
    assert bridge.stop() == 0
    assert knee.target == approx(knee.angle(), abs=math.radians(3.5))
