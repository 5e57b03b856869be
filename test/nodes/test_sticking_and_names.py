"""Joints that stick, and joints with any name, in real nodes."""

import pytest

pytest.importorskip("rclpy")

from sensor_msgs.msg import JointState

from polestep import simulate
from polestep.ros.messages import to_nanoseconds
from support import wait_for
from support.mechanisms import joint, link, robot, saved


def test_in_lockstep_a_plant_that_sticks_gives_the_bits_of_simulate(ros):
    shared = {"model.cart_coulomb": 1.5, "model.cart_stiction": 2.1, "model.pole_coulomb": 0.001}
    start = {"initial_state": [0.0, 0.01, 0.0, 0.0]}
    states = ros.listen(JointState, "joint_states")
    ros.start("cartpole_sim", {**shared, **start, "lockstep": True, "real_time_factor": 3})
    wait_for(lambda: states)
    ros.start("cartpole_lqr", shared)

    def heard():
        return {
            (to_nanoseconds(s.header.stamp) - 10**9) // 5_000_000: [*s.position, *s.velocity]
            for s in list(states)
        }

    wait_for(lambda: max(heard()) >= 600)
    expected = simulate("cartpole", settings=shared, plant=start, seconds=3).state.tolist()
    seen = {period: state for period, state in heard().items() if period < 600}
    assert len(seen) > 300 and seen == {period: expected[period] for period in seen}
    assert any(state[2] == 0 for state in expected[10:])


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
