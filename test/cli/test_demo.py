import os
import signal

import psutil
import pytest

from polestep.rig.config.loader import config_from_text
from support import polestep, wait_for


def nodes_of(demo):
    def name(child):
        return child.cmdline()[child.cmdline().index("polestep.nodes") + 1]

    return {name(child): child for child in psutil.Process(demo.pid).children()}


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_it_runs_in_a_namespace_describes_itself_to_latecomers_and_exits_cleanly(ros):
    from std_msgs.msg import String

    from polestep.ros.node import LATCHED

    ros.env["ROS_STATIC_PEERS"] = "127.0.0.3"
    demo = ros.demo("cartpole", "--headless", "--namespace", "a", "--set", "q=[1, 1.5, 1, 1]")
    demo.says("energy residual")
    urdf = ros.listen(String, "a/robot_description", LATCHED)
    config = ros.listen(String, "a/rig_config", LATCHED)
    wait_for(lambda: urdf and config)
    assert '<robot name="cartpole">' in urdf[0].data
    assert config_from_text(config[0].data).parameters("cartpole_lqr")["q"] == [1, 1.5, 1, 1]
    nodes = nodes_of(demo)
    assert set(nodes) == {"cartpole_sim", "cartpole_lqr", "rig_info"}
    assert "ROS_STATIC_PEERS" not in nodes["cartpole_sim"].environ()
    demo.signal(signal.SIGTERM)
    assert demo.stop(signal.SIGINT) == 0
    assert "Traceback" not in demo.output
    assert all(map(gone, nodes.values()))


@pytest.mark.slow
def test_it_ends_by_itself_after_the_duration(ros):
    demo = ros.demo("biped", "--headless", "--motion", "squat", "--duration", "0.5")
    assert demo.wait() == 0
    assert "l_knee" in demo.output


@pytest.mark.parametrize("victim", [pytest.param("arm_controller", marks=pytest.mark.slow), "demo"])
def test_a_death_is_named_and_leaves_no_process_behind(ros, victim):
    demo = ros.demo("arm", "--headless")
    demo.says("drawing a circle")
    nodes = nodes_of(demo)
    os.kill(nodes[victim].pid if victim in nodes else demo.pid, signal.SIGKILL)
    wait_for(lambda: all(map(gone, nodes.values())))
    if victim in nodes:
        assert demo.wait() == 1
        assert "arm_controller was killed by signal 9" in demo.output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--physics"], "are for a rig with servos"),
        (["--duration", "nan"], "must be above 0 s"),
        (["--namespace", "my robot"], "use letters, digits and _"),
        (["--set", "model.l1=500"], "did you mean 0.5?"),
    ],
)
def test_bad_options_are_refused_before_anything_starts(options, message):
    result = polestep("demo", "arm", *options)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
