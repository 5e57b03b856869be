"""The mechanism's two nodes, as real processes on real topics."""

import math

import numpy as np
import pytest

pytest.importorskip("rclpy")

from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from polestep.cli import main
from polestep.mechanism import Mechanism
from polestep.numerics.arrays import wrap
from support import wait_for
from support.mechanisms import joint, link, robot, saved


def is_at(state, pose):
    return abs(wrap(np.subtract(state.position, pose[: len(state.position)]))).max() < 0.02


def test_it_swings_up_over_topics_and_answers_while_it_plans(ros):
    name = "double_cartpole"
    ros.hear_diagnostics()
    states = ros.listen(JointState, "joint_states")
    commands = ros.listen(JointState, "joint_commands")
    errors = {"start_error": 0.03, "motor_gain": 0.95, "wait_for_controller": True}
    ros.start("mechanism_sim", {"urdf": name, **errors})
    ros.start("mechanism_lqr", {"urdf": name})
    ros.status("mechanism_lqr", "planning")
    answered = len(commands)
    ros.status("mechanism_lqr", "swinging")
    assert len(commands) > answered + 20
    upright = Mechanism.from_urdf(name).upright
    wait_for(lambda: all(is_at(states[-k], upright) for k in range(1, 100)), timeout=60)


@pytest.mark.slow
def test_the_demo_runs_a_users_urdf_to_a_new_goal_and_its_bag_needs_no_file(ros, tmp_path, capsys):
    pytest.importorskip("rosbags")
    parts = joint("my arm/1", "base", "A", effort=8), link("A")
    urdf = saved(tmp_path, robot(*parts, name="one_link"))
    bag = tmp_path / "bag"
    states = ros.listen(JointState, "joint_states")
    demo = ros.demo("mechanism", "--urdf", urdf, "--set", "rate=50", "--headless", "--record", bag)
    wait_for(lambda: is_at(states[-1], [math.pi]))
    assert "no equilibrium" not in ros.set_parameters("mechanism_lqr", {"goal": [1.0]}).reason
    assert "needs the position" in ros.set_parameters("mechanism_lqr", {"goal": [1.0] * 3}).reason
    wait_for(lambda: is_at(states[-1], [1.0]))
    assert ros.call(Trigger, "reset").success
    wait_for(lambda: any(state.position[0] == 0 for state in states[-50:]))
    wait_for(lambda: all(is_at(state, [1.0]) for state in states[-50:]))
    assert demo.stop() == 0
    urdf.unlink()
    assert main(["report", str(bag), "-o", str(tmp_path / "report.png")]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert printed.startswith("One link") and "Final position, my arm/1 57.3°" in printed
