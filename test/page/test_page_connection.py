"""The page in real Chromium, while its connection, its server or its rig goes away."""

import os
import signal
import socket
import time

import psutil
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("aiohttp")
pytest.importorskip("viser")
pytest.importorskip("playwright")

from sensor_msgs.msg import JointState

from support import browser as web
from support import wait_for
from support.browser import DESKTOP, PHONE, button
from support.proxy import Proxy


def node_of(demo, executable):
    children = psutil.Process(demo.pid).children()
    return next(child.pid for child in children if executable in child.cmdline())


def seconds_until_it_says_no_connection(page, cut, mend):
    cut()
    start = time.monotonic()
    wait_for(lambda: page.locator("#headline").inner_text() == "No connection")
    seconds = time.monotonic() - start
    mend()
    web.says(page, "Enabled")
    return seconds


def test_silence_is_shown_within_two_seconds_and_a_stop_pressed_in_it_arrives_later(ros, browser):
    demo = ros.demo("biped", "--set", "web_port=0")
    with Proxy(web.address(demo)) as proxy:
        page = web.visit(browser, proxy.url, PHONE, scene=False)
        web.says(page, "Enabled")
        page.evaluate("window.sameDocument = true")

        for ways in ({"up"}, {"down"}):
            cut = lambda ways=ways: proxy.drops.update(ways)  # noqa: E731
            # A busy machine can only add to the time, so the best of a few tries counts.
            tries = (
                seconds_until_it_says_no_connection(page, cut, proxy.drops.clear) for _ in "123"
            )
            assert any(seconds < 2 for seconds in tries), ways

        proxy.drops.update({"up", "down"})
        web.notes(page, "use its power switch")
        button(page, "STOP").tap()
        button(page, "March").tap()
        attempts = proxy.connections
        wait_for(lambda: proxy.connections > attempts)  # which is dropped too
        proxy.drops.clear()
        web.says(page, "Stopped")
        assert ros.parameter("biped_motion", "motion") == "stand"
        assert page.evaluate("window.sameDocument")

        bridge = node_of(demo, "krs3301_bridge")
        os.kill(bridge, signal.SIGSTOP)
        web.notes(page, "The rig has gone silent")
        web.says(page, "No connection")
        os.kill(bridge, signal.SIGCONT)
        web.says(page, "Stopped")
        page.context.close()


def test_an_open_tab_outlives_its_server_and_its_rig_and_a_dead_viewer_stops_nothing(ros, browser):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = f"web_port={free.getsockname()[1]}"
    demo = ros.demo("cartpole", "--set", port)
    states = ros.listen(JointState, "joint_states")
    page = web.visit(browser, web.address(demo), DESKTOP)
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
    ros.demo("arm", "--set", port)
    wait_for(lambda: page.evaluate(web.WHERE, "/world/ball0"))
    web.notes(page, "Drawing a circle")
    button(page, "Gravity").click()
    ros.status("arm_controller", "cancelling gravity")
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
