"""The page in real Chromium, while its server or its rig goes away."""

import os
import signal
import socket

import pytest

pytest.importorskip("rclpy")
pytest.importorskip("aiohttp")
pytest.importorskip("viser")
pytest.importorskip("playwright")

from sensor_msgs.msg import JointState

from support import browser as web
from support import wait_for
from support.browser import DESKTOP, button, node_of


def test_an_open_tab_outlives_its_server_and_its_rig_and_a_dead_viewer_stops_nothing(ros, browser):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = f"web_port={free.getsockname()[1]}"
    demo = ros.demo("cartpole", "--set", port)
    states = ros.listen(JointState, "joint_states")
    page = web.visit(browser, web.address(demo), DESKTOP, scene=False)
    web.says(page, "Running")
    page.evaluate("window.sameDocument = true")

    os.kill(node_of(demo, "web_view"), signal.SIGKILL)
    web.says(page, "No connection")
    demo.says("web_view was killed by signal 9, and is started again")
    states.clear()
    web.says(page, "Running")
    wait_for(states.copy)

    assert demo.stop() == 0
    web.says(page, "No connection")
    web.bring_back_the_scene(page.context)
    ros.hear_diagnostics()
    ros.demo("arm", "--set", port)
    wait_for(lambda: page.evaluate(web.WHERE, "/world/ball0"))
    web.notes(page, "Drawing a circle")
    button(page, "Gravity").click()
    ros.latest("arm_controller", "cancelling gravity")
    assert page.title() == "2-link arm · polestep"
    assert page.evaluate("window.sameDocument")
    page.context.close()


@pytest.mark.slow
def test_a_page_that_cannot_start_leaves_the_rig_running(ros):
    nowhere = "lan_address=192.0.2.77"  # which no interface has, so nothing is opened
    demo = ros.demo("cartpole", "--lan", "--set", nowhere)
    demo.says("web_view exited with code 2. The rig goes on without it.")
    ros.status("cartpole_lqr")
    assert "Set another lan_address" in demo.output
    assert demo.stop() == 0
