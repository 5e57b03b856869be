"""A controller file in the nodes, and nodes in lock-step against `simulate`."""

import time

import pytest
from pytest import approx

from polestep import simulate
from support import RIGS, ROOT, wait_for

pytest.importorskip("rclpy")
from geometry_msgs.msg import Point, PointStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64
from std_srvs.srv import Trigger

from polestep.arm import Arm
from polestep.ros.messages import to_nanoseconds
from polestep.settings.keys import specs
from support.graph import FAST

CONTROLLERS = ROOT / "examples" / "controllers"
START = 10**9  # ns, the stamp of a plant's first state
PERIOD = 5_000_000  # ns
IMPERFECT = {
    "sensor.position_noise": 0.001,
    "command_delay": 0.01,
    "initial_state": [0.2, 0.1, 0.0, 0.0],
}
STICKING = {
    "model.cart_coulomb": 1.5,
    "model.cart_stiction": 2.1,
    "model.pole_coulomb": 0.001,
    "initial_state": [0.0, 0.01, 0.0, 0.0],
}


def start_in_lock_step(ros, rig, settings, file=None):
    """Start a rig's two nodes, and return the list of its states."""
    plant, controller = RIGS[rig].plant, RIGS[rig].controller
    states = ros.listen(JointState, "joint_states")
    ros.start(plant, settings | {"lockstep": True, "real_time_factor": 3})
    wait_for(lambda: states)
    known = specs(RIGS[rig].nodes[controller])
    told = {key: value for key, value in (settings | {"lockstep": True}).items() if key in known}
    ros.start(controller, told, *(["--", "--controller", file] if file else []))
    return states


def assert_same_bits(states, run, first_stamp=START):
    """Compare each state that was heard with the run. A state has the efforts that led to it."""
    periods, motors = run.effort.shape

    def heard():
        by_stamp = {to_nanoseconds(state.header.stamp): state for state in list(states)}
        stamps = range(first_stamp, first_stamp + periods * PERIOD, PERIOD)
        return {k: by_stamp[stamp] for k, stamp in enumerate(stamps) if stamp in by_stamp}

    wait_for(lambda: to_nanoseconds(states[-1].header.stamp) >= first_stamp + periods * PERIOD)
    messages = heard()
    assert len(messages) > periods / 2
    for k, message in messages.items():
        assert k == 0 or list(message.effort[:motors]) == run.effort[k - 1].tolist()
    return messages


def test_in_lock_step_a_file_gives_the_bits_of_simulate_also_after_a_reset(ros):
    file = CONTROLLERS / "cartpole_mpc.py"
    states = start_in_lock_step(ros, "cartpole", IMPERFECT, file)
    run = simulate("cartpole", file, seconds=1, settings=IMPERFECT)
    assert_same_bits(states, run)

    assert ros.call(Trigger, "reset").success
    wait_for(lambda: states[-1].header.stamp.nanosec % 10)  # a reset shifts the stamps
    stamps = [to_nanoseconds(state.header.stamp) for state in states]
    assert_same_bits(states, run, next(stamp for stamp in stamps if stamp % 10))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rig", "settings", "file", "seconds"),
    [
        ("arm", IMPERFECT, CONTROLLERS / "arm_pid.py", 1),
        ("mechanism", {"urdf": "furuta", "sensor.position_noise": 0.001}, None, 2),
    ],
    ids=["a target that moves", "time waits for a plan"],
)
def test_in_lock_step_the_other_rigs_give_the_bits_of_simulate(ros, rig, settings, file, seconds):
    states = start_in_lock_step(ros, rig, settings, file)
    assert_same_bits(states, simulate(rig, file, seconds=seconds, settings=settings))


@pytest.mark.slow
def test_in_lock_step_a_plant_that_sticks_gives_the_bits_of_simulate(ros):
    states = start_in_lock_step(ros, "cartpole", STICKING)
    run = simulate("cartpole", settings=STICKING, seconds=3)
    messages = assert_same_bits(states, run)
    seen = {k: [*message.position, *message.velocity] for k, message in messages.items()}
    expected = run.state.tolist()
    assert len(seen) > 300 and seen == {period: expected[period] for period in seen}
    assert any(state[2] == 0 for state in expected[10:])


def test_a_fault_gives_its_line_and_zero_effort_and_saving_mends_it(ros, tmp_path):
    file = tmp_path / "my: file.py"
    file.write_text("def control(state, t)")
    ros.hear_diagnostics()
    commands = ros.listen(JointState, "joint_commands")
    ros.start("cartpole_sim", {"rate": 50})
    node = ros.start("cartpole_lqr", {"rate": 50}, "--", "--controller", file)

    def save(body, effort, status):
        file.write_text(f"def control(state, t, target):\n    u = 0\n    {body}\n")
        ros.latest("cartpole_lqr", status)
        commands.clear()
        assert wait_for(lambda: commands[5:])[-1].effort[0] == effort

    ros.latest("cartpole_lqr", "zero effort: my: file.py, line 1: SyntaxError")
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
    report_sooner = "from polestep.ros import controller_file; controller_file._STUCK_AFTER = 0.5"
    file.write_text(f"def control(state, t):\n    while t: pass\n{report_sooner}")
    ros.latest("cartpole_lqr", "line 2: still running")
    save("return 99", 15, "running my: file.py")
    assert node.stop() == 0 and "Traceback" not in node.output


@pytest.mark.slow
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


@pytest.mark.slow
def test_on_the_arm_it_is_handed_the_tips_target_as_angles(ros):
    states, wanted = (ros.listen(JointState, f"joint_{name}") for name in ("states", "reference"))
    ros.start("arm_dynamics", FAST)
    ros.start("arm_controller", None, "--", "--controller", CONTROLLERS / "arm_pid.py")
    targets, point = ros.publisher(PointStamped, "tip_target"), Point(x=0.3, z=-0.4)
    wait_for(
        lambda: states and Arm().tip(states[-1].position) == approx((0.3, -0.4), abs=1e-5),
        meanwhile=lambda: targets.publish(PointStamped(point=point)),
    )
    assert Arm().tip(wanted[-1].position) == approx((0.3, -0.4))
