import math

import pytest
from pytest import approx

pytest.importorskip("rclpy")
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, PointStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint
from visualization_msgs.msg import MarkerArray

from polestep.arm import Arm
from polestep.ros.messages import to_nanoseconds
from support import reference, wait_for


@pytest.mark.slow
def test_the_free_swing_matches_the_reference(ros):
    swing = reference("arm")["sets"][0]["free_swing"]["state"]
    states, trails = ros.listen(JointState, "joint_states"), ros.listen(MarkerArray, "markers")
    ros.start("arm_dynamics", {"initial_state": swing[0], "wait_for_controller": True})
    commands, idle = (
        ros.publisher(JointState, "joint_commands"),
        JointState(name=["elbow"], effort=[0.0]),
    )

    def moving():
        return [[*s.position, *s.velocity] for s in list(states) if s.velocity[0]]

    wait_for(lambda: states)
    wait_for(lambda: len(moving()) >= 400, meanwhile=lambda: commands.publish(idle))
    for state, expected in zip(moving()[9:400:10], swing[1:], strict=True):
        assert state == approx(expected, abs=1e-4)
    wait_for(lambda: trails and len(trails[-1].markers[0].points) > 50)


def test_the_arm_draws_the_circle_then_takes_targets_and_trajectories(ros):
    arm = Arm()
    states, wanted = (
        ros.listen(JointState, "joint_states"),
        ros.listen(JointState, "joint_reference"),
    )
    # Lock-step, so that a busy machine cannot make a command late.
    ros.start("arm_dynamics", {"lockstep": True, "real_time_factor": 5, "rate": 100})
    wait_for(lambda: states)
    ros.start("arm_controller", {"rate": 100})
    wait_for(lambda: len(wanted) > 400)
    tips = {to_nanoseconds(s.header.stamp): arm.tip(s.position) for s in list(states)}
    for goal in wanted[190:390]:  # a whole circle, after the lead-in
        tip = tips[to_nanoseconds(goal.header.stamp)]
        assert math.dist(tip, arm.tip(goal.position)) < 1e-3
        assert math.dist(tip, (0.5, 0.1)) == approx(0.15, abs=1e-3)

    targets = ros.publisher(PointStamped, "tip_target")
    paths = ros.publisher(JointTrajectory, "joint_trajectory")
    point = JointTrajectoryPoint(positions=[0.5, 1.0], time_from_start=Duration(sec=1))
    for publisher, bad, reason in [
        (targets, PointStamped(point=Point(x=2.0)), "out of reach"),
        (targets, PointStamped(header=Header(frame_id="map")), "send it in world"),
        (paths, JointTrajectory(joint_names=["elbow"], points=[point]), "2 positions for 1"),
    ]:
        line = ros.latest(
            "arm_controller", reason, meanwhile=lambda p=publisher, m=bad: p.publish(m)
        )
        assert "drawing a circle" in line.message

    targets.publish(PointStamped(header=Header(frame_id="world"), point=Point(x=0.2, y=0.1, z=0.6)))
    wait_for(lambda: math.dist(arm.tip(states[-1].position), (0.2, 0.6)) < 1e-4)
    assert ros.latest("arm_controller", "following").values[0].value == "hold"
    paths.publish(JointTrajectory(joint_names=["elbow", "shoulder"], points=[point]))
    wait_for(lambda: list(states[-1].position) == approx([1.0, 0.5], abs=1e-4))
