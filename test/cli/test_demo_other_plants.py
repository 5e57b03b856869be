"""A rig starts only if its joints have no plant yet."""

import sys

import pytest

pytest.importorskip("rclpy")

# Someone's driver. It names its joints, if it is given any, and prints each command that it gets.
DRIVER = """
import sys, rclpy
from sensor_msgs.msg import JointState
rclpy.init(args=[])
node = rclpy.create_node("my_driver")
joints = sys.argv[1:]
states = node.create_publisher(JointState, "joint_states", 10)
node.create_subscription(JointState, "joint_commands", lambda _: print("driven", flush=True), 10)
if joints:
    state = JointState(name=joints, position=[0.1] * len(joints))
    node.create_timer(0.02, lambda: states.publish(state))
node.create_timer(1.0, lambda: print("running", flush=True))
rclpy.spin(node)
"""


def start_driver(ros, *joints):
    """It has no profile of ours, so it announces itself only every 3 s, as other nodes do."""
    command = "env", "-u", "FASTRTPS_DEFAULT_PROFILES_FILE", sys.executable, "-c", DRIVER
    driver = ros.run(*command, *joints)
    driver.says("running")
    return driver


@pytest.mark.parametrize(
    ("joints", "cause"),
    [
        (["cart", "pole"], "/joint_states has cart and pole, from my_driver"),
        pytest.param([], "my_driver takes /joint_commands", marks=pytest.mark.slow),
    ],
)
def test_the_demo_drives_no_other_plant(ros, joints, cause):
    driver = start_driver(ros, *joints)
    demo = ros.demo("cartpole", "--headless")
    assert demo.wait() == 2
    assert cause in demo.output and "namespace" in demo.output
    assert "driven" not in driver.output


@pytest.mark.slow
def test_a_plant_of_other_joints_is_no_obstacle(ros):
    start_driver(ros, "gripper")
    assert ros.demo("cartpole", "--headless", "--duration", 0.1).wait(90) == 0


def test_a_second_rig_of_servos_leaves_the_first_alone(ros):
    first = ros.demo("servos", "--headless")
    ros.status("krs3301_bridge", "enabled: ")
    second = ros.demo("biped", "--headless", "--motion", "march")
    assert second.wait() == 2 and "Another bridge serves /enable" in second.output
    assert "no fresh command" in ros.status("krs3301_bridge").message
    assert first.stop() == 0
