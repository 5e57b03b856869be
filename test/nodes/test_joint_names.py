"""Joints with any name, in real nodes."""

import pytest

pytest.importorskip("rclpy")

from sensor_msgs.msg import JointState

from support import wait_for
from support.mechanisms import joint, link, robot, saved


@pytest.mark.slow
def test_the_demo_drives_joints_with_any_names(ros, tmp_path):
    names = ["肘", "coudé", "Revolute (2)"]
    parts = [link(f"L{k}") for k in range(3)]
    for k, name in enumerate(names):
        parts.append(joint(name, f"L{k - 1}" if k else "base", f"L{k}", xyz="0 0 -0.4"))
    states = ros.listen(JointState, "joint_states")
    given = [f"motors=[{', '.join(names)}]", "effort_limits=[40, 30, 20]", "start=upright"]
    options = [word for each in [*given, "start_error=0.1"] for word in ("--set", each)]
    demo = ros.demo("mechanism", "--urdf", saved(tmp_path, robot(*parts)), "--headless", *options)
    wait_for(lambda: states and abs(states[-1].position[2]) < 1e-3)
    assert states[-1].name == names and demo.stop() == 0
