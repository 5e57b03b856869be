"""What other ROS tools send and expect: clicks, stamped twists, other types and /clock."""

import sys

import pytest
import yaml

pytest.importorskip("rclpy")

from geometry_msgs.msg import Point, PointStamped, Twist, TwistStamped, Vector3
from sensor_msgs.msg import JointState
from std_msgs.msg import Float32, Float64, Header

from polestep.cli import main
from polestep.rig.config.loader import load_config
from polestep.ros.startup.launch_plan import Surroundings, launch_plan
from support import RIGS, ROOT, adapter, wait_for
from support.graph import upright

FORWARD = Twist(linear=Vector3(x=0.05))
# By namespace: a node and its parameters, what is published to it and where, and its advice.
OTHER_TYPES = {
    "plain": ("biped_motion", {}, TwistStamped, "cmd_vel", "enable_stamped_cmd_vel set to true"),
    "stamped": ("biped_motion", {"enable_stamped_cmd_vel": True}, Twist, "cmd_vel", "set to false"),
    "cart": ("cartpole_lqr", {}, Float32, "cart_target", "Send std_msgs/msg/Float64"),
}


def test_a_click_in_rviz_sets_the_carts_target(ros):
    targets = ros.listen(Float64, "a/cart_target")
    ros.hear_diagnostics()
    ros.start("cartpole_sim", {}, "-r", "__ns:=/a")
    clicks = ros.publisher(PointStamped, "a/clicked_point")
    stray = PointStamped(header=Header(frame_id="map"), point=Point(x=-1.0))
    ros.latest("a/cartpole_sim", "send it in a/world", meanwhile=lambda: clicks.publish(stray))
    click = PointStamped(header=Header(frame_id="a/world"), point=Point(x=0.4, y=0.1, z=0.1))
    wait_for(lambda: targets, meanwhile=lambda: clicks.publish(click))
    assert {target.data for target in targets} == {0.4}


@pytest.mark.slow
def test_a_stamped_twist_walks_the_biped_and_is_in_its_report(ros, monkeypatch):
    pytest.importorskip("rosbags")
    pytest.importorskip("matplotlib")
    from polestep.bags.reader import Bag

    bag = ros.folder / "bag"
    demo = ros.demo("biped", "--headless", "--set", "enable_stamped_cmd_vel=true", "--record", bag)
    twists = ros.publisher(TwistStamped, "cmd_vel", subscribers=2)

    def walk():
        twists.publish(TwistStamped(twist=FORWARD))

    ros.latest("biped_motion", "walk", meanwhile=walk)
    demo.says("Recording joint_states")
    states = ros.listen(JointState, "joint_states")
    wait_for(lambda: len(states) > 25, meanwhile=walk)  # enough for a report
    assert demo.stop() == 0
    with Bag(bag) as opened:
        _, _, data = next(opened.raw(["cmd_vel"]))
        assert opened.decode("cmd_vel", data).twist.linear.x == 0.05
    adapter.skip_drawing(monkeypatch)
    assert main(["report", str(bag), "-o", str(ros.folder / "plots.svg")]) == 0


@pytest.mark.slow
def test_the_example_packages_controller_balances_with_the_parameters_that_launch_gives(ros):
    example = ROOT / "examples" / "two_cartpoles"
    given = {"params_file": str(example / "config" / "params.yaml")}
    plan = launch_plan(RIGS["cartpole"], given, Surroundings("/right"))
    assert plan.parameters("my_controller")["model.pole_length"] == 0.8
    section = {"/**": {"ros__parameters": plan.parameters("my_controller")}}
    (path := ros.folder / "resolved.yaml").write_text(yaml.dump(section))
    states = ros.listen(JointState, "joint_states")
    ros.start("cartpole_sim", plan.parameters("cartpole_sim"))
    program = example / "two_cartpoles" / "my_controller.py"
    ros.run(sys.executable, program, "--ros-args", "--params-file", path)
    wait_for(lambda: upright(states))
    assert states[0].position[1] == 0.15


@pytest.fixture(scope="module")
def badly_wired(shared_ros):
    """Start a node for each mistake at once, since each takes some seconds to notice it."""
    shared_ros.hear_diagnostics()
    processes = {}
    for namespace, (node, parameters, kind, topic, _) in OTHER_TYPES.items():
        processes[namespace] = shared_ros.start(node, parameters, "-r", f"__ns:=/{namespace}")
        shared_ros.publisher(kind, f"{namespace}/{topic}", subscribers=0)
    parameters = {"rig_config": load_config("arm").text(), "use_sim_time": True}
    processes["no_clock"] = shared_ros.start("rig_info", parameters)
    return processes


@pytest.mark.parametrize("namespace", OTHER_TYPES)
def test_a_publisher_of_another_type_is_named(shared_ros, badly_wired, namespace):
    node, _, _, topic, advice = OTHER_TYPES[namespace]
    status = shared_ros.latest(f"{namespace}/{node}", advice)
    assert f"probe publishes {topic} as " in status.message
    badly_wired[namespace].says(advice)


@pytest.mark.slow
def test_simulated_time_with_no_clock_gets_a_warning(shared_ros, badly_wired):
    badly_wired["no_clock"].says("nobody publishes /clock")
    shared_ros.latest("rig_info", "nobody publishes /clock")
