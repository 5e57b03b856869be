"""The page of any servos in real Chromium."""

import math

import pytest
from pytest import approx

pytest.importorskip("rclpy")
pytest.importorskip("aiohttp")
pytest.importorskip("viser")
pytest.importorskip("playwright")

from sensor_msgs.msg import JointState

from support import ROOT, wait_for
from support import browser as web
from support.browser import PHONE, button, field
from support.servos import write_motion


def test_a_slider_and_a_motion_move_a_head_until_stop(ros, browser, config_home):
    write_motion(config_home, "sweep", ["pan"], (0, 20), (20, -80))
    demo = ros.demo("servos", "--params", ROOT / "config" / "pan_tilt.yaml", "--set", "web_port=0")
    states = ros.listen(JointState, "joint_states")
    page = web.visit(browser, web.address(demo), PHONE, scene=False)
    web.says(page, "Enabled")
    web.enter(page, "tilt", "-25")
    wait_for(lambda: states[-1].position[1] == approx(math.radians(-25), abs=0.001))
    web.enter(page, "tilt", "40")
    web.refuses(page, "tilt must be from -57 to 34")
    wait_for(lambda: field(page, "tilt").input_value() == "-25")
    assert not button(page, "bow").count()

    button(page, "sweep").click()
    wait_for(lambda: states[-1].position[0] > 0.3)
    button(page, "STOP").click()
    web.says(page, "Stopped")
    web.enter(page, "tilt", "0")
    web.refuses(page, "It cannot move now")
    button(page, "Enable").click()
    web.says(page, "Enabled")
    ros.status("servo_player", "idle")
    assert states[-1].position[1] == approx(math.radians(-25), abs=0.002)
