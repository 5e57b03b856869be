"""Our launch files inside other people's, in Python, XML and YAML, under the real `ros2 launch`."""

import shutil
import subprocess

import pytest

from support import NO_LAUNCH, ROOT, can_launch, wait_for

if not can_launch():
    pytest.skip(NO_LAUNCH, allow_module_level=True)

from sensor_msgs.msg import JointState
from std_msgs.msg import String

from support import RIGS
from support.graph import upright
from support.launching import Frames, launch, parameter

PARENTS = ROOT / "test" / "data" / "launch"


@pytest.mark.parametrize("language", ["py", "xml", "yaml"])
def test_includes_take_their_parents_namespace_and_parameters_and_leak_nothing(ros, language):
    frames = Frames(ros)
    process = launch(ros, PARENTS / f"parent.launch.{language}")
    places = {"r1/a": 0.5, "r1/b": 1.0, "r1/c/d": 1.0}  # and the length of each one's pole
    frames.await_exactly("pole_link", places)
    for place, length in places.items():
        assert parameter(ros, f"{place}/cartpole_sim", "model.pole_length") == length
        assert parameter(ros, f"{place}/cartpole_lqr", "r") == 0.7
        assert parameter(ros, f"{place}/robot_state_publisher", "use_sim_time") is True
    process.says("The namespace is still r1.")
    process.says("nobody publishes /clock")
    assert "Unknown parameter" not in process.output


def test_a_recorded_include_stays_in_its_group_and_records_nested_topics(ros):
    frames = Frames(ros)
    debug = ros.node.create_publisher(String, "/lab/my_node/debug", 1)
    ros.node.create_publisher(String, "/elsewhere/debug", 1)
    states = ros.listen(JointState, "/lab/renamed_states")
    process = launch(ros, PARENTS / "recorded.launch.xml")
    frames.await_exactly("pole_link", ["lab"])
    wait_for(lambda: upright(states) and debug.get_subscription_count())
    assert process.stop() == 0
    (metadata,) = ros.folder.glob("cartpole_lab_*/metadata.yaml")
    assert "/lab/my_node/debug" in metadata.read_text()
    assert "/elsewhere" not in metadata.read_text()


def test_only_the_first_of_two_includes_publishes_the_clock(ros):
    launch(ros, PARENTS / "two_rigs.launch.xml", "use_sim_time:=true")
    assert parameter(ros, "a/cartpole_sim", "publish_clock") is True
    assert parameter(ros, "b/arm_dynamics", "publish_clock") is False
    assert parameter(ros, "b/arm_controller", "use_sim_time") is True


def test_a_replay_stays_under_a_pushed_namespace(ros):
    pytest.importorskip("rosbags")
    frames = Frames(ros)
    launch(ros, PARENTS / "replay.launch.xml", f"bag:={ROOT}/test/data/release-9417e03/cartpole")
    frames.await_exactly("pole_link", ["lab/replay"])


def test_a_users_node_gets_its_values_and_a_misspelt_node_only_a_warning(ros):
    (path := ros.folder / "params.yaml").write_text(
        "/**:\n  ros__parameters: {model.pole_length: 2}\n"
        "my_controller:\n  ros__parameters: {horizon: 20, names: [a, '1'], code: '007', none: []}\n"
        "cartpole_lqe:\n  ros__parameters: {r: 1}\n"
        "robot_state_publisher:\n  ros__parameters: {publish_frequency: 33.0}\n"
    )
    arguments = f"params_file:={path}", "set:=my_controller.gain=2.5", "namespace:=a"
    process = launch(ros, PARENTS / "own_node.launch.py", *arguments)
    expected = {"model.pole_length": 2.0, "horizon": 20, "names": ["a", "1"], "code": "007"}
    expected |= {"gain": 2.5, "force_limit": 15.0}
    assert repr({key: parameter(ros, "a/my_controller", key) for key in expected}) == repr(expected)
    assert parameter(ros, "a/robot_state_publisher", "publish_frequency") == 33.0
    assert process.output.count("did you mean cartpole_lqr?") == 1


@pytest.mark.parametrize("rig", RIGS)
def test_the_output_of_ros2_param_dump_repeats_the_run(ros, rig):
    first = launch(ros, "polestep", f"{rig}.launch.py", "rviz:=false", "set:=rate=80")
    nodes = [*(RIGS[rig].nodes.keys() - {RIGS[rig].physics}), "rig_info", "robot_state_publisher"]
    text = ""
    for node in nodes:
        parameter(ros, node, "use_sim_time")
        dump = ros.run("ros2", "param", "dump", "--no-daemon", "--spin-time", 3, f"/{node}")
        assert dump.wait() == 0
        text += dump.output
    assert first.stop() == 0
    (path := ros.folder / "dump.yaml").write_text(text)
    arguments = f"params_file:={path}", "namespace:=again", "rviz:=false"
    second = launch(ros, "polestep", f"{rig}.launch.py", *arguments)
    assert parameter(ros, f"again/{RIGS[rig].controller}", "rate") == 80
    assert "WARN" not in second.output


def test_the_example_package_builds_and_balances_both_poles(ros):
    shutil.copytree(ROOT / "examples" / "two_cartpoles", ros.folder / "src" / "two_cartpoles")
    subprocess.run(["colcon", "build"], cwd=ros.folder, check=True, timeout=200)
    frames = Frames(ros)
    states = [ros.listen(JointState, f"{side}/joint_states") for side in ("left", "right")]
    command = "ros2 launch two_cartpoles two_cartpoles.launch.py rviz:=false"
    process = ros.run("bash", "-c", f". install/setup.bash; exec {command}", cwd=ros.folder)
    frames.await_exactly("pole_link", ["left", "right"])
    wait_for(lambda: all(map(upright, states)))
    assert parameter(ros, "right/my_controller", "poles") == [-1.5, -2.0, -5.0, -6.0]
    assert parameter(ros, "left/cartpole_lqr", "r") == 0.5
    assert "[WARNING]" not in process.output
    assert process.stop() == 0
