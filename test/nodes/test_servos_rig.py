"""The rig `servos`, and saved motions on the biped, as processes over ptys."""

import math
import re
import shlex
import signal
import subprocess
import sys

import pytest
from pytest import approx

pytest.importorskip("rclpy")

from geometry_msgs.msg import Twist, Vector3
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from polestep.kondo.emulator import EmulatedBus, EmulatedServo, PtyServer
from polestep.kondo.wire.frames import Item
from support import ROOT, polestep, wait_for
from support.servos import write_motion

POLESTEP = sys.executable, "-m", "polestep"


def pose(**angles):
    point = JointTrajectoryPoint(positions=list(angles.values()))
    return JointTrajectory(joint_names=list(angles), points=[point])


def angle_of(joint, states):
    return [state.position[state.name.index(joint)] for state in states if joint in state.name][-1]


def test_a_head_on_two_real_ports_plays_stops_and_takes_a_new_stretch(ros, tmp_path, config_home):
    write_motion(config_home, "look", ["pan", "jaw"], (0, 0, 0), (0.5, 30, -20))
    write_motion(config_home, "slow", ["pan"], (0, 30), (60, -130))
    pan, jaw = EmulatedServo(4, version="3.5"), EmulatedServo(4, version="3.5")
    with PtyServer(EmulatedBus([pan])) as first, PtyServer(EmulatedBus([jaw])) as second:
        keys = {"port": first.path, "joint_names": "[pan,jaw]", "allow_uncalibrated": True}
        keys |= {"joints.pan.id": 4, "joints.jaw.id": 4, "joints.jaw.port": second.path}
        options = [f"--set={key}={value}" for key, value in (keys | {"reply_timeout": 0.2}).items()]
        demo = ros.demo("servos", "--headless", *options)
        states, motions = ros.listen(JointState, "joint_states"), ros.publisher(String, "motion")
        motions.publish(String(data="look"))
        demo.says("not enabled")
        assert ros.call(SetBool, "enable", data=True).success
        another = ros.run(*POLESTEP, "motion", "play", "look", f"--set=port={tmp_path}/absent")
        assert another.wait() == 2 and "absent does not exist" in another.output

        client = ros.run(*POLESTEP, "motion", "play", "look", "--mirror", *options)
        assert client.wait() == 0, client.output
        wait_for(lambda: states[-1].position == approx([-math.pi / 6, -math.pi / 9], abs=0.002))
        assert all(state.name == ["pan", "jaw"] for state in states)

        ros.publisher(JointTrajectory, "joint_trajectory").publish(pose(pan=0.5))
        wait_for(lambda: pan.shaft.angle() == approx(0.5, abs=0.002))
        client = ros.run(*POLESTEP, "motion", "play", "slow", *options)
        ros.status("servo_player", "playing slow")
        assert client.stop(signal.SIGTERM) == 130 and "Stopped" in client.output
        ros.status("servo_player", "idle")
        assert ros.call(SetBool, "enable", data=True).success
        ros.status("krs3301_bridge", "holding, with no fresh command")

        assert ros.set_parameters("krs3301_bridge", {"joints.jaw.stretch": 25}).successful
        wait_for(lambda: jaw.values[Item.STRETCH] == 25)
        assert pan.values[Item.STRETCH] == 60 and demo.stop() == 0


def test_the_pan_tilt_is_recorded_and_its_bag_opens_no_file(ros, tmp_path, config_home):
    pytest.importorskip("rosbags")
    write_motion(config_home, "nod", ["tilt"], (0, 0), (0.5, 20))
    (urdf := tmp_path / "head.urdf").write_text(
        polestep("urdf", "servos", "--params", ROOT / "config" / "pan_tilt.yaml").stdout
    )
    options = "--params", ROOT / "config" / "pan_tilt.yaml", "--urdf", urdf, "--motion", "nod"
    demo = ros.demo("servos", "--headless", "--record", tmp_path / "run", *options)
    demo.says("Recording joint_states")
    states = ros.listen(JointState, "joint_states")
    wait_for(lambda: angle_of("tilt", states) == approx(math.radians(20), abs=0.002))
    assert demo.stop() == 0
    urdf.unlink()
    report = polestep("report", tmp_path / "run", "--csv", tmp_path / "run.csv", cwd=tmp_path)
    assert "Tracking error" in report.stdout and "stopped answering" not in report.stdout
    assert "tilt_wanted" in (tmp_path / "run.csv").read_text()


@pytest.mark.real_time
def test_the_kxr_l2s_shape_moves_an_arm_as_it_walks_and_then_bows_in_physics(ros, config_home):
    write_motion(config_home, "wave", ["l_elbow"], (0, 0), (60, 90))
    pytest.importorskip("mujoco")
    kxr = "--params", ROOT / "config" / "kxr_l2.yaml", "--port", "emulator"
    demo = ros.demo("biped", "--headless", "--physics", *kxr)
    states, cmd_vel = ros.listen(JointState, "joint_states"), ros.publisher(Twist, "cmd_vel")
    motions, paths = (
        ros.publisher(String, "motion"),
        ros.publisher(JointTrajectory, "joint_trajectory"),
    )

    def walk():
        cmd_vel.publish(Twist(linear=Vector3(x=0.05)))

    wait_for(lambda: sum("r_elbow" in state.name for state in states) > 25)
    ros.status("biped_motion", "walk", meanwhile=walk)
    paths.publish(pose(r_elbow=0.5))
    wait_for(lambda: angle_of("r_elbow", states) == approx(0.5, abs=0.002), meanwhile=walk)
    motions.publish(String(data="wave"))
    wait_for(lambda: angle_of("l_elbow", states) > 0, meanwhile=walk)
    motions.publish(String(data="stand"))
    demo.says("Gave up wave")
    motions.publish(String(data="bow speed=2"))
    ros.status("biped_motion", "bow")
    wait_for(lambda: angle_of("r_hip_pitch", states) < -1.3)
    ros.status("biped_motion", "walk", meanwhile=walk)
    assert ros.parameter("biped_motion", "motion") == "stand"
    assert "fallen" not in ros.status("biped_sim").message
    assert ros.call(Trigger, "stop").success and demo.stop() == 0
    assert "Two publishers" not in demo.output


class Typist:
    """A process that is typed to, once it has said something."""

    def __init__(self, words, folder):
        pipes = {"stdin": subprocess.PIPE, "stdout": (log := folder / f"{id(self)}.log").open("w")}
        self.popen = subprocess.Popen([sys.executable, "-um", *words], cwd=folder, **pipes)
        self.log, self._read = log, 0

    def hears(self, text):
        self._read = wait_for(lambda: self.log.read_text().find(text, self._read) + 1)

    def types(self, line):
        self.popen.stdin.write(f"{line}\n".encode())
        self.popen.stdin.flush()


@pytest.mark.parametrize("version", ["3.5", "3.6"])
def test_the_manual_leads_from_one_new_servo_to_a_replayed_motion(tmp_path, version):
    """The commands are the manual's, with its emulator's port in the place of the real one."""
    page = (ROOT / "docs" / "servos.md").read_text()
    bench = page[page.index("## One servo on the bench") :].split("\n## ")[0]
    lines = re.findall(r"^ *(polestep (?:servo|motion) .*?)(?: +#.*)?$", bench, re.MULTILINE)
    *commands, emulate = (
        shlex.split(line.replace("/tmp/kondo", f"{tmp_path}/kondo")) for line in lines
    )
    assert [words[2] for words in commands][-3:] == ["record", "check", "play"]
    hand, started = Typist([*emulate, "--ics", version], tmp_path), []

    def turn(degrees):
        hand.types(f"1 {degrees}")
        hand.hears("Turned")

    dialogues = {
        "set-id": [("[y/N]", None, "y")],
        "configure": [("[y/N]", None, "y")],
        "calibrate": [("[y/N]", None, "y"), ("Hold", 10, ""), ("Now", -20, "")],
        "record": [("[y/N]", None, "y"), ("1:", 0, ""), ("2:", -25, "0.3"), ("3:", 10, "q")],
        "play": [("[y/N]", None, "y")],
    }
    try:
        hand.hears("Serving")
        for words in commands:
            port = [] if "--params" in words else ["--port", f"{tmp_path}/kondo"]
            started.append(user := Typist([*words, *port], tmp_path))
            for question, degrees, answer in dialogues.get(words[2], []):
                user.hears(question)
                if degrees is not None:
                    turn(degrees)
                user.types(answer)
            assert user.popen.wait(60) == 0, user.log.read_text()
        watched = polestep(
            "servo", "watch", "--params=robot.yaml", "--duration=0", "--yes", cwd=tmp_path
        )
        assert (
            " 35.0°" in watched.stdout
        )  # the zero is at 10° on the shaft, and the direction is -1
    finally:
        for process in (hand, *started):
            process.popen.kill()
            process.popen.wait()
