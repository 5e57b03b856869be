"""The nodes keep to what only the user's calibration and URDF know, under any joint names."""

import math

import pytest
import yaml
from pytest import approx

pytest.importorskip("rclpy")

from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import SetBool
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from polestep.kondo.emulator import EmulatedBus, EmulatedServo, PtyServer
from support import wait_for
from support.servos import write_motion
from support.workshop import write_urdf

LIMITS = {"左肘 roll": (-1, 1), "右肘 roll": (-1, 1), "Revolute (2)": (-0.5, 0.3)}
LEFT, RIGHT, THIRD = LIMITS


def write_parameters(folder, **parameters):
    parameters |= {"urdf": str(write_urdf(folder / "robot.urdf", LIMITS))}
    parameters |= {"joint_names": list(LIMITS)}
    parameters |= {"joints": {name: {"id": number} for number, name in enumerate(LIMITS)}}
    path = folder / "robot.yaml"
    path.write_text(yaml.safe_dump({"/**": {"ros__parameters": parameters}}))
    return path


def test_a_rig_on_real_ports_plays_its_own_motion_mirrored_as_measured(ros, tmp_path, config_home):
    for robot in ("ours", "theirs"):
        path = write_motion(config_home, robot, [LEFT], (0, 20))
        path.write_text(f"{path.read_text()}robot: {robot}\n")
    joints = {name: {"zero": 7500, "direction": 1, "outward": 1} for name in LIMITS}
    calibration = tmp_path / "calibration.yaml"
    calibration.write_text(yaml.safe_dump({"format": 1, "robot": "ours", "joints": joints}))
    servos = [EmulatedServo(number) for number in range(3)]
    with PtyServer(EmulatedBus(servos)) as server:
        keys = {"port": server.path, "calibration": str(calibration), "reply_timeout": 0.2}
        file = write_parameters(tmp_path, **keys)
        demo = ros.demo("servos", "--headless", "--params", file, "--motion", "theirs")
        motions = ros.publisher(String, "motion")
        assert ros.call(SetBool, "enable", data=True).success
        demo.says("theirs was taught on another robot")
        motions.publish(String(data="ours mirror"))
        wait_for(lambda: servos[1].shaft.angle() == approx(math.radians(20), abs=0.002))
        assert servos[0].shaft.angle() == approx(0, abs=0.002)

        point = JointTrajectoryPoint(positions=[0.4])
        too_far = JointTrajectory(joint_names=[THIRD], points=[point])
        ros.publisher(JointTrajectory, "joint_trajectory").publish(too_far)
        demo.says("keep it within -0.5 to 0.3")
        assert ros.parameter("krs3301_bridge", f"joints.{THIRD}.limits") == approx([-0.5, 0.3])
        assert demo.stop() == 0


def test_a_bridge_that_is_started_alone_keeps_to_the_urdfs_limits(ros, tmp_path):
    bridge = ros.start("krs3301_bridge", {}, "--params-file", write_parameters(tmp_path))
    states = ros.listen(JointState, "joint_states")
    commands = ros.publisher(JointState, "joint_commands")

    def command():
        commands.publish(JointState(name=[THIRD], position=[1.0]))

    wait_for(lambda: f"Held {THIRD} at the limit" in bridge.output, meanwhile=command)
    wait_for(lambda: states and states[-1].position[2] == approx(0.3, abs=0.002), meanwhile=command)
    assert states[-1].name == list(LIMITS)
