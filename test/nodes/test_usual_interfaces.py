"""What other ROS tools send and expect: clicks, stamped twists, slow motion and /clock."""

import sys

import pytest
import yaml

pytest.importorskip("rclpy")

from geometry_msgs.msg import Point, PointStamped, Twist, TwistStamped, Vector3
from sensor_msgs.msg import JointState
from std_msgs.msg import Float32, Header

from polestep.rig.config.loader import load_config
from polestep.ros.startup.launch_plan import Surroundings, launch_plan
from support import RIGS, ROOT, polestep, wait_for
from support.graph import FAST, trajectory, upright

FORWARD = Twist(linear=Vector3(x=0.05))


def test_a_click_in_rviz_sets_the_carts_target(ros):
    states = ros.listen(JointState, "a/joint_states")
    for node in RIGS["cartpole"].nodes:
        ros.start(node, {"initial_state": [0, 0, 0, 0]}, "-r", "__ns:=/a")
    ros.status("a/cartpole_lqr", "balanc")
    clicks = ros.publisher(PointStamped, "a/clicked_point")
    clicks.publish(PointStamped(header=Header(frame_id="map"), point=Point(x=-1.0)))
    ros.status("a/cartpole_sim", "send it in a/world")
    click = PointStamped(header=Header(frame_id="a/world"), point=Point(x=0.4, y=0.1, z=0.1))
    wait_for(
        lambda: abs(states[-1].position[0] - 0.4) < 0.02, meanwhile=lambda: clicks.publish(click)
    )


def test_a_new_real_time_factor_changes_the_pace_and_not_the_motion(ros):
    runs = {name: ros.listen(JointState, f"{name}/joint_states", 5000) for name in "ab"}
    for name, pace in (("a", FAST), ("b", {"lockstep": True, "real_time_factor": 1e-4})):
        for node in RIGS["cartpole"].nodes:
            ros.start(node, pace, "-r", f"__ns:=/{name}")
    assert not ros.set_parameters("b/cartpole_sim", {"real_time_factor": -1}).successful
    wait_for(lambda: max(trajectory(runs["a"]), default=0) > 600)
    assert len(trajectory(runs["b"])) <= 2  # at this pace a step takes 50 s
    assert ros.set_parameters("b/cartpole_sim", {"real_time_factor": 0.5}).successful
    wait_for(lambda: len(trajectory(runs["b"])) > 50)
    assert ros.set_parameters("b/cartpole_sim", {"real_time_factor": 0}).successful
    # A listener can lose messages at full speed, so compare the steps that it has of both runs.
    steps = wait_for(lambda: sorted(trajectory(runs["a"]).keys() & trajectory(runs["b"]))[600:])
    a, b = trajectory(runs["a"]), trajectory(runs["b"])
    assert [a[step] for step in steps] == [b[step] for step in steps]


def test_a_stamped_twist_walks_the_biped_and_is_in_its_report(ros):
    pytest.importorskip("rosbags")
    pytest.importorskip("matplotlib")
    from polestep.bags.reader import Bag

    bag = ros.folder / "bag"
    demo = ros.demo("biped", "--headless", "--set", "enable_stamped_cmd_vel=true", "--record", bag)
    twists = ros.publisher(TwistStamped, "cmd_vel", subscribers=2)

    def walk():
        twists.publish(TwistStamped(twist=FORWARD))

    ros.status("biped_motion", "walk", meanwhile=walk)
    demo.says("Recording joint_states")
    states = ros.listen(JointState, "joint_states")
    wait_for(lambda: len(states) > 25, meanwhile=walk)  # enough for a report
    assert demo.stop() == 0
    with Bag(bag) as opened:
        _, _, data = next(opened.raw(["cmd_vel"]))
        assert opened.decode("cmd_vel", data).twist.linear.x == 0.05
    assert polestep("report", bag, "-o", ros.folder / "plots.svg").returncode == 0


@pytest.mark.parametrize(
    ("node", "parameters", "kind", "topic", "advice"),
    [
        ("biped_motion", {}, TwistStamped, "cmd_vel", "enable_stamped_cmd_vel set to true"),
        ("biped_motion", {"enable_stamped_cmd_vel": True}, Twist, "cmd_vel", "set to false"),
        ("cartpole_lqr", {}, Float32, "cart_target", "Send std_msgs/msg/Float64"),
    ],
)
def test_a_publisher_of_another_type_is_named(ros, node, parameters, kind, topic, advice):
    process = ros.start(node, parameters)
    ros.publisher(kind, topic, subscribers=0)
    assert f"probe publishes {topic} as " in ros.status(node, advice).message
    process.says(advice)


def test_simulated_time_with_no_clock_gets_a_warning(ros):
    info = ros.start("rig_info", {"rig_config": load_config("arm").text(), "use_sim_time": True})
    info.says("nobody publishes /clock")
    ros.status("rig_info", "nobody publishes /clock")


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
