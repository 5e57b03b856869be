"""Messages that come only once, that are huge, or that hold extreme values."""

import math
import sys

import pytest
from pytest import approx

pytest.importorskip("rclpy")

from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Point, PointStamped, Pose, PoseArray, Twist, Vector3
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import serialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Header, String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from support import adapter, wait_for
from support.speed import slow_case

ESCAPE = "\x1b[2J\x9b\x07"
NUMBERS = (0.1, 1e308, -1e308, 1e150, 5e-324, math.nan, math.inf)
STAMPS = [(0, 0), (2**31 - 1, 2**32 - 1), (2**31 - 1, 10**9 - 1), (-(2**31), 0), (1, 2**32 - 1)]
JOINTS = ["cart", "pole"], ["shoulder", "elbow"], list(adapter.LEG_JOINTS), [ESCAPE]
NODES = {
    "cartpole": ("cartpole_sim", "cartpole_lqr"),
    "arm": ("arm_dynamics", "arm_controller"),
    "biped": ("krs3301_bridge", "leg_ik", "biped_motion", "biped_odometry"),
    "servos": ("krs3301_bridge", "servo_player"),
}
PUSH_ONCE = """
import time, rclpy
from sensor_msgs.msg import JointState
rclpy.init()
publisher = rclpy.create_node("once").create_publisher(JointState, "disturbance", 1)
while not publisher.get_subscription_count():
    time.sleep(0.0001)
publisher.publish(JointState(name=["cart"], effort=[0.11]))
time.sleep(100)
"""


def extreme_messages():
    for sec, nanosec in STAMPS:
        stamp, duration = Time(sec=sec, nanosec=nanosec), Duration(sec=sec, nanosec=nanosec)
        yield "/clock", Clock(clock=stamp)
        for x in NUMBERS:
            header, point = Header(stamp=stamp), Point(x=x, y=x, z=x)
            for names in JOINTS:
                values = [x] * len(names)
                state = JointState(
                    header=header, name=names, position=values, velocity=values, effort=values
                )
                yield from (
                    (topic, state) for topic in ("joint_states", "joint_commands", "disturbance")
                )
            yield "cart_target", Float64(data=x)
            yield "tip_target", PointStamped(header=header, point=point)
            yield "cmd_vel", Twist(linear=Vector3(x=x, y=x), angular=Vector3(x=x, z=x))
            feet = PoseArray(header=header, poses=[Pose(position=point)] * 2)
            yield from ((topic, feet) for topic in ("foot_goals", "foot_targets"))
            waypoint = JointTrajectoryPoint(positions=[x], velocities=[x], time_from_start=duration)
            for name in ("elbow", "l_knee"):
                yield "joint_trajectory", JointTrajectory(joint_names=[name], points=[waypoint])
    yield "motion", String(data=ESCAPE)


@pytest.mark.parametrize("rig", ["cartpole", "arm", "servos", slow_case("biped")])
def test_no_extreme_message_ends_a_node_or_reaches_the_terminal(ros, rig):
    diagnostics = ros.hear_diagnostics()
    nodes = {
        name: ros.start(name, {"command_delay": 0.01} if rig == "arm" else {})
        for name in NODES[rig]
    }
    for name in nodes:
        ros.latest(name)
    ros.listen(JointState, "joint_reference")
    messages = [(t, m) for t, m in extreme_messages() if ros.node.count_subscribers(t)]
    kinds = {topic: type(message) for topic, message in messages}
    publishers = {topic: ros.publisher(kind, topic) for topic, kind in kinds.items()}
    heard = ros.listen(JointState, "joint_states", 5000)
    for index, (topic, message) in enumerate(messages):
        publishers[topic].publish(message)
        if index % 6 == 0:  # at the pace of the rig's own states, so that no queue overflows
            heard.clear()
            wait_for(lambda: heard)
    if rig == "biped":
        ros.status(
            "biped_motion", "?[2J??", meanwhile=lambda: publishers["motion"].publish(message)
        )
    diagnostics.clear()  # so that each node must show that it still runs
    for name in nodes:
        ros.latest(name)
    for node in nodes.values():
        assert node.stop() == 0
        assert not {*ESCAPE} & {*node.output} - {*"[2J"} and "Traceback" not in node.output


@pytest.mark.slow
def test_each_one_off_disturbance_acts_once(ros):
    """With no gravity, each push of 0.11 N for 0.2 s adds 0.022 N·s to the momentum."""
    ros.start(
        "cartpole_sim", {"model.gravity": 0, "track_limit": 40, "initial_state": [0, 0, 0, 0]}
    )
    states = ros.listen(JointState, "joint_states")

    def pushes():
        (_, theta), (v, w) = states[-1].position, states[-1].velocity
        return (1.1 * v + 0.05 * math.cos(theta) * w) / 0.022

    wait_for(lambda: states)
    for count in range(1, 3):
        sender = ros.run(sys.executable, "-c", PUSH_ONCE)
        wait_for(lambda count=count: pushes() > count - 1e-6)
        sender.end()
    best_effort = ros.node.create_publisher(JointState, "disturbance", qos_profile_sensor_data)
    wait_for(best_effort.get_subscription_count)
    ros.status("cartpole_sim")
    best_effort.publish(JointState(name=["cart"], effort=[0.11]))
    wait_for(lambda: pushes() > 3 - 1e-6)
    heard = len(states)
    wait_for(lambda: len(states) > heard + 60)  # longer than a second copy of the push would last
    assert pushes() == approx(3)


@pytest.mark.slow
def test_a_tiny_cmd_vel_is_zero(ros):
    motion = ros.start("biped_motion")
    targets, cmd_vel = ros.listen(PoseArray, "foot_targets"), ros.publisher(Twist, "cmd_vel")
    noise = Twist(linear=Vector3(x=1e-6, y=-1e-4), angular=Vector3(z=1e-9))
    wait_for(lambda: len(targets) > 75, meanwhile=lambda: cmd_vel.publish(noise))
    assert all(target.poses == targets[0].poses for target in targets)
    assert "cmd_vel" not in motion.output and "angular" not in motion.output
    slow = Twist(linear=Vector3(x=0.005))
    ros.latest("biped_motion", "walk", meanwhile=lambda: cmd_vel.publish(slow))


@pytest.mark.slow
def test_the_longest_trajectory_is_followed_and_a_longer_one_refused(ros):
    points = [
        JointTrajectoryPoint(positions=[k / 10_000], time_from_start=Duration(nanosec=k * 10**5))
        for k in range(10_001)
    ]

    def trajectory(count):
        return serialize_message(JointTrajectory(joint_names=["shoulder"], points=points[:count]))

    ros.start("arm_dynamics", {"wait_for_controller": True})
    ros.start("arm_controller", {"mode": "hold"})
    states, paths = (
        ros.listen(JointState, "joint_states"),
        ros.publisher(JointTrajectory, "joint_trajectory"),
    )
    ros.latest("arm_controller", "following")
    paths.publish(trajectory(10_000))
    wait_for(lambda: states[-1].position[0] == approx(0.9999, abs=1e-5))
    paths.publish(trajectory(10_001))
    ros.latest("arm_controller", "10,001 points")
