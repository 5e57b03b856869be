"""A controller file in the nodes."""

import time

import numpy as np
import pytest
from pytest import approx

from polestep import simulate
from support import ROOT, wait_for

pytest.importorskip("rclpy")
from geometry_msgs.msg import Point, PointStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64
from std_srvs.srv import Trigger

from polestep.arm import Arm
from polestep.ros.messages import to_nanoseconds
from support.graph import FAST

EXAMPLES = ROOT / "examples"
IMPERFECT = ["sensor.position_noise=0.001", "command_delay=0.01", "initial_state=[0.2,0.1,0,0]"]


@pytest.mark.parametrize(
    ("rig", "file"), [("cartpole", "cartpole_mpc.py"), ("arm", "arm_pid.py")], ids=lambda x: x
)
def test_in_lock_step_it_gives_the_numbers_of_simulate_also_after_a_reset(ros, rig, file):
    states, file = ros.listen(JointState, "joint_states"), EXAMPLES / "controllers" / file
    overrides = [*IMPERFECT, "lockstep=true", "real_time_factor=3"]
    ros.demo(rig, "--headless", "--controller", file, *(f"--set={text}" for text in overrides))
    settings = {"sensor.position_noise": 0.001, "command_delay": 0.01}
    run = simulate(rig, file, seconds=1, settings=settings | {"initial_state": [0.2, 0.1, 0, 0]})

    def efforts_since(first_stamp):
        """Return those that have come, by period. A state has the efforts that led to it."""
        periods = ((to_nanoseconds(s.header.stamp) - first_stamp) / 5e6 - 1 for s in list(states))
        pairs = zip(periods, states, strict=False)
        return {int(k): list(s.effort) for k, s in pairs if k % 1 == 0 and 0 <= k < 200}

    def check(first_stamp):
        wait_for(lambda: 199 in efforts_since(first_stamp))
        efforts, motors = efforts_since(first_stamp), run.effort.shape[1]
        assert len(efforts) > 100
        assert np.array_equal(np.array([*efforts.values()])[:, :motors], run.effort[[*efforts]])

    check(10**9)
    if rig == "cartpole":  # the arm's circle leads in from wherever it was
        assert ros.call(Trigger, "reset").success
        wait_for(lambda: states[-1].header.stamp.nanosec % 10)
        stamps = [to_nanoseconds(state.header.stamp) for state in states]
        check(next(stamp for stamp in stamps if stamp % 10))


def test_a_fault_gives_its_line_and_zero_effort_and_saving_mends_it(ros, tmp_path):
    (file := tmp_path / "my: file.py").write_text("def control(state, t)")
    commands = ros.listen(JointState, "joint_commands")
    ros.start("cartpole_sim")
    node = ros.start("cartpole_lqr", None, "--", "--controller", file)

    def save(body, effort, status):
        file.write_text(f"def control(state, t, target):\n    u = 0\n    {body}\n")
        ros.status("cartpole_lqr", status)
        commands.clear()
        assert wait_for(lambda: commands[5:])[-1].effort[0] == effort

    ros.status("cartpole_lqr", "zero effort: my: file.py, line 1: SyntaxError")
    save("return 0.5 + target[0]", 0.5, "running my: file.py")
    targets = ros.publisher(Float64, "cart_target")
    wait_for(
        lambda: commands[-1].effort[0] == 0.75,
        meanwhile=lambda: targets.publish(Float64(data=0.25)),
    )
    assert "edit that file" in ros.set_parameters("cartpole_lqr", {"r": 2.0}).reason
    assert "edit that file" in ros.set_parameters("cartpole_lqr", {"swing_up": False}).reason
    save("return 1 / u", 0, "line 3: ZeroDivisionError")
    save("return state", 0, "line 3: the controller returned 4 numbers")
    file.write_text("def control(state, t):\n    while t: pass")
    ros.status("cartpole_lqr", "line 2: still running")
    save("return 99", 15, "running my: file.py")
    assert node.stop() == 0 and "Traceback" not in node.output


def test_a_slow_file_is_called_slow_and_its_node_goes_on_answering(ros, tmp_path):
    file = tmp_path / "slow.py"
    file.write_text("import time\ndef control(state, t):\n    time.sleep(0.1)\n    return 0.5\n")
    ros.start("cartpole_lqr", None, "--", "--controller", file)
    ros.start("cartpole_sim")
    line = ros.status("cartpole_lqr", "ms a call and so misses states")
    assert {pair.key: pair.value for pair in line.values}["ignores"] == "q r swing_up cart_target"
    start = time.monotonic()
    for _ in range(3):
        ros.status("cartpole_lqr")
    assert time.monotonic() - start < 3 * 3.5  # after 3.5 s the page calls a node silent
    file.write_text("def control(state, t, target): return 0.5")
    ros.status("cartpole_lqr", "running slow.py")
    wait_for(lambda: ros.status("cartpole_lqr").message == "running slow.py")


def test_on_the_arm_it_is_handed_the_tips_target_as_angles(ros):
    states, wanted = (ros.listen(JointState, f"joint_{name}") for name in ("states", "reference"))
    ros.start("arm_dynamics", FAST)
    ros.start("arm_controller", None, "--", "--controller", EXAMPLES / "controllers" / "arm_pid.py")
    targets, point = ros.publisher(PointStamped, "tip_target"), Point(x=0.3, z=-0.4)
    wait_for(
        lambda: states and Arm().tip(states[-1].position) == approx((0.3, -0.4), abs=1e-5),
        meanwhile=lambda: targets.publish(PointStamped(point=point)),
    )
    assert Arm().tip(wanted[-1].position) == approx((0.3, -0.4))
