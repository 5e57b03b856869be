"""Through real nodes: `enable` starts nothing old, and a second copy of a rig moves nothing."""

import pytest
from pytest import approx

pytest.importorskip("rclpy")

from geometry_msgs.msg import Point, Pose, PoseArray, PoseStamped, Twist, Vector3
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from polestep.biped.legs.joints import JOINTS
from support import wait_for

BRIDGE, MOTION = "krs3301_bridge", "biped_motion"
WALK = Twist(linear=Vector3(x=0.05))
STANDING_KNEE = 1.372  # rad


def values(status):
    return {pair.key: pair.value for pair in status.values}


class Knee:
    """The measured angles of `l_knee`."""

    def __init__(self, ros):
        self.angles = []
        ros.node.create_subscription(JointState, "joint_states", self._on_state, 1000)

    def _on_state(self, state):
        if tuple(state.name) == JOINTS:
            self.angles.append(state.position[2])

    def next(self, count, meanwhile=None):
        since = len(self.angles)
        wait_for(lambda: len(self.angles) >= since + count, meanwhile=meanwhile)
        return self.angles[since:]


def test_enable_starts_nothing_that_the_biped_was_asked_before(ros):
    ros.hear_diagnostics()
    for node in (BRIDGE, "leg_ik", "biped_odometry"):
        ros.start(node)
    ros.start(MOTION, {"motion": "squat"})
    knee, motions = Knee(ros), ros.publisher(String, "motion")
    cmd_vel, feet = ros.publisher(Twist, "cmd_vel"), ros.publisher(PoseArray, "foot_goals")
    goals = ros.publisher(PoseStamped, "goal_pose", subscribers=2)

    def stream():
        cmd_vel.publish(WALK)

    def enable_and_see_it_stand(meanwhile=None):
        assert ros.call(SetBool, "enable", data=True).success
        wait_for(lambda: values(ros.status(MOTION, meanwhile=meanwhile))["standing"] == "True")
        assert knee.next(60, meanwhile)[10:60] == approx([STANDING_KNEE] * 50, abs=0.01)

    wait_for(lambda: knee.angles[-1] > STANDING_KNEE + 0.2)
    assert ros.call(Trigger, "stop").success
    wait_for(lambda: ros.parameter(MOTION, "motion") == "stand")
    assert "not enabled" in ros.set_parameters(MOTION, {"motion": "sway"}).reason
    motions.publish(String(data="march"))
    ros.latest(MOTION, "Ignored motion: the servos are not enabled")
    feet.publish(PoseArray(poses=[Pose(position=Point(y=y, z=-0.16)) for y in (0.03, -0.03)]))
    ros.latest(MOTION, "Ignored foot_goals: the servos are not enabled")
    enable_and_see_it_stand()

    motions.publish(String(data="march"))
    ros.status(MOTION, "march")
    ros.status(MOTION, "walk", meanwhile=stream)
    wait_for(lambda: ros.parameter(MOTION, "motion") == "stand", meanwhile=stream)
    assert ros.call(Trigger, "stop").success
    enable_and_see_it_stand(meanwhile=stream)
    ros.latest(MOTION, "send zero first", meanwhile=stream)
    cmd_vel.publish(Twist())
    ros.status(MOTION, "walk", meanwhile=stream)

    for attempt in range(5):
        goal = PoseStamped(pose=Pose(position=Point(x=5.0 + attempt)))
        goal.header.frame_id = "odom"
        assert ros.call(Trigger, "stop").success
        wait_for(lambda: values(ros.latest(MOTION))["goal_pose"] != "on its way")
        assert ros.call(SetBool, "enable", data=True).success
        goals.publish(goal)
        wait_for(lambda: values(ros.latest(MOTION))["goal_pose"] == "on its way")


def test_servos_refuse_what_they_cannot_follow_and_a_second_copy_of_the_rig_moves_nothing(ros):
    bridge, player = ros.start(BRIDGE), ros.start("servo_player")
    knee, paths = Knee(ros), ros.publisher(JointTrajectory, "joint_trajectory")

    def send(angle, **fields):
        point = JointTrajectoryPoint(positions=[angle], **fields)
        paths.publish(JointTrajectory(joint_names=["l_knee"], points=[point]))

    send(0.2, velocities=[-3.0])
    player.says("its last point has l_knee moving at -3 rad/s")
    send(2.2)
    wait_for(lambda: knee.angles[-1] > 0.05)

    second_bridge = ros.start(BRIDGE)
    second_player = ros.start("servo_player", {"motion": "bow"})
    assert second_bridge.wait() == second_player.wait() == 2
    assert "publishes /joint_commands already" in second_player.output
    bridge.says("Stopped, since a second bridge tried to start")
    assert values(ros.status(BRIDGE))["state"] == "stopped"

    send(0.0)
    ros.latest("servo_player", "not enabled")
    held = knee.angles[-1]
    assert ros.call(SetBool, "enable", data=True).success
    assert knee.next(50)[:50] == approx([held] * 50, abs=0.001)


@pytest.mark.slow
def test_in_physics_a_reset_enables_unless_a_stop_is_sent_after_it(ros):
    pytest.importorskip("mujoco")
    port = {"port": str(ros.folder / "pty")}
    ros.start("biped_sim", port)
    ros.start(BRIDGE, port | {"emulated": True})
    knee = Knee(ros)
    ros.status(BRIDGE, "enabled")
    reset, stop = (ros.node.create_client(Trigger, name) for name in ("reset", "stop"))
    for _ in range(7):
        assert ros.call(Trigger, "stop").success and ros.call(Trigger, "reset").success
        wait_for(lambda: values(ros.latest(BRIDGE))["state"] == "enabled")
        wait_for(lambda: reset.service_is_ready() and stop.service_is_ready())
        calls = [client.call_async(Trigger.Request()) for client in (reset, stop)]
        wait_for(lambda calls=calls: all(call.done() for call in calls))
        knee.next(10)
        assert values(ros.status(BRIDGE))["state"] == "stopped"


def test_a_node_that_fights_the_gait_for_a_joint_stops_the_servos(ros):
    for node in (BRIDGE, "leg_ik", MOTION):
        ros.start(node)
    ros.status(BRIDGE, "following commands")
    commands = ros.publisher(JointState, "joint_commands", subscribers=2)
    mine = JointState(name=["l_knee"], position=[0.5])
    line = ros.status(BRIDGE, "so the servos are stopped", meanwhile=lambda: commands.publish(mine))
    assert values(line)["state"] == "stopped"
