"""The page in real Chromium, against `polestep demo`."""

import contextlib
import math
import time

import numpy as np
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("viser")
pytest.importorskip("yourdfpy")
pytest.importorskip("qrcode")
pytest.importorskip("playwright")

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PointStamped, PoseArray, Twist
from rcl_interfaces.srv import GetParameters
from sensor_msgs.msg import JointState

from polestep.arm import Arm
from support import NO_PROGRAM, ROOT, wait_for
from support import browser as web
from support.browser import DESKTOP, PHONE, Finger, button, centre

pytestmark = pytest.mark.skipif(not web.CHROMIUM, reason=f"{NO_PROGRAM} chromium")


@pytest.fixture(scope="module")
def browser():
    with web.chromium() as chromium:
        yield chromium


def parameter(ros, node, name):
    return ros.call(GetParameters, f"{node}/get_parameters", names=[name]).values[0]


def test_the_cart_pole_on_a_desktop(ros, browser):
    upright = "initial_state=[0,0,0,0]"
    demo = ros.demo("cartpole", "--namespace", "lab", "--set", "web_port=0", "--set", upright)
    states = ros.listen(JointState, "lab/joint_states")
    page = web.visit(browser, web.address(demo), DESKTOP)
    page.get_by_text("balancing").wait_for()
    page.get_by_text("cartpole_sim").wait_for()  # so the page and the plant have met

    def pole_stands_in_the_middle():
        r, g, b = np.asarray(web.picture(page), int)[:, 330:950].transpose(2, 0, 1)
        rows, columns = np.nonzero((r > b + 60) & (g > b + 40))  # what is yellow
        return len(set(rows)) > 150 and abs(columns.mean() - 310) < 40

    wait_for(pole_stands_in_the_middle)

    assert max(abs(state.position[1]) for state in wait_for(states.copy)) < 1e-6
    button(page, "Push →").dispatch_event("click")
    wait_for(lambda: min(state.position[1] for state in states) < -math.radians(1))

    web.fill(page.locator(".mantine-Slider-root + div input"), "0.3")
    wait_for(lambda: abs(states[-1].position[0] - 0.3) < 0.05)
    web.fill(page.get_by_label("Q: x, θ"), "25")
    wait_for(lambda: parameter(ros, "lab/cartpole_lqr", "q").double_array_value[0] == 25)
    web.fill(page.get_by_label("R", exact=True), "-1")
    page.get_by_text("must be above 0").wait_for()
    ros.set_parameters("lab/cartpole_lqr", {"r": 0.25})
    wait_for(lambda: page.get_by_label("R", exact=True).input_value() == "0.25")

    button(page, "Pause").dispatch_event("click")
    button(page, "Resume").wait_for()
    button(page, "Reset").dispatch_event("click")
    wait_for(lambda: list(states[-1].position) == [0, 0])

    markup = '<img src="x" onerror="window.ran = true"> **bold**'
    news = DiagnosticArray(status=[DiagnosticStatus(name="lab/other", message=markup)])
    publisher = ros.publisher(DiagnosticArray, "/diagnostics")
    wait_for(page.get_by_text(markup).count, meanwhile=lambda: publisher.publish(news))
    assert page.evaluate("window.ran") is None
    page.context.close()
    assert demo.stop() == 0
    assert "Traceback" not in demo.output
    assert "PIN" not in demo.output


def drag(page, name, right, down):
    (x, y), finger = web.where(page, name), Finger(page)
    finger.down(x, y)
    for share in (0.25, 0.5, 0.75, 1):
        page.wait_for_timeout(100)
        finger.move(x + share * right, y + share * down)
    page.wait_for_timeout(100)
    finger.up()
    return x + right, y + down


def test_the_arm_follows_a_finger_on_a_phone(ros, browser):
    demo = ros.demo("arm", "--set", "web_port=0")
    states, targets = ros.listen(JointState, "joint_states"), ros.listen(PointStamped, "tip_target")
    page = web.visit(browser, web.address(demo), PHONE)
    dropped = drag(page, "/ball0", -30, -50)
    wait_for(lambda: math.dist(web.where(page, "/ball0"), dropped) < 3)

    def tip_is_on_the_target():
        x, z = targets[-1].point.x, targets[-1].point.z
        return x < 0.4 and z > 0.3 and math.dist(Arm().tip(states[-1].position), (x, z)) < 0.001

    wait_for(lambda: states and targets and tip_is_on_the_target())
    wait_for(lambda: "gray" not in button(page, "Hold").get_attribute("style"))  # it is lit
    wait_for(lambda: "gray" in button(page, "Circle").get_attribute("style"))
    button(page, "Gravity").tap()
    ros.status("arm_controller", "cancelling gravity")
    page.context.close()


def lift(left, right):
    return left.position.z - right.position.z


def test_the_biped_on_a_phone_over_the_lan(ros, browser):
    demo = ros.demo("biped", "--lan", "--set", "lan_address=127.0.0.2", "--set", "web_port=0")
    speeds, goals = [], ros.listen(PoseArray, "foot_goals")
    ros.node.create_subscription(
        Twist, "cmd_vel", lambda twist: speeds.append((time.monotonic(), twist.linear.x)), 100
    )
    page = web.visit(browser, web.address(demo), PHONE)

    # Without the PIN there is nothing to move the robot with, but it can be stopped.
    page.get_by_text("following commands").wait_for()
    button(page, "Unlock").wait_for()
    assert web.buttons(page) == ["STOP", "Unlock"]
    assert page.evaluate("window.__viserMutable.nodeRefFromName['/ball0']") is None
    stop, undiscovered = button(page, "STOP"), page.get_by_text("No node offers stop")
    stop.tap()  # which must be enough, unless the page says that it could not pass it on
    ros.status("krs3301_bridge", "stopped", meanwhile=lambda: undiscovered.count() and stop.tap())
    web.fill(page.locator("form input"), "0")
    page.locator("form input").press("Enter")
    page.get_by_text("Wrong PIN").wait_for()
    assert not any(speed for _, speed in speeds)
    web.fill(page.locator("form input"), web.pin(demo))
    button(page, "Unlock").tap()
    button(page, "Enable").tap()
    ros.status("krs3301_bridge", "following commands")

    for name in ("STOP", "Left", "Right", "March"):
        box = web.box(button(page, name))
        assert 0 <= box["x"] < box["x"] + box["width"] <= 390
        assert box["y"] + box["height"] <= 780
        assert box["height"] >= (50 if name == "STOP" else 34)

    drag(page, "/ball0", 0, -16)
    wait_for(lambda: goals and 0.003 < lift(*goals[-1].poses) < 0.03)
    web.fill(page.locator(".mantine-Slider-root + div input").nth(1), "12")
    wait_for(lambda: parameter(ros, "biped_motion", "squat_depth").double_value == 0.012)
    button(page, "Squat").tap()
    ros.status("biped_motion", "squat")

    def lifted(finger):
        finger.up()
        yield

    def locked(finger):  # which stops the page's scripts, with the button down and the socket open
        session = page.context.new_cdp_session(page)
        session.send("Debugger.enable")
        session.send("Debugger.pause")
        yield
        session.send("Debugger.disable")
        finger.up()

    def closed(_):
        nonlocal page
        page.close()
        yield
        page = page.context.new_page()  # the same browser, which need not give the PIN again
        page.goto(web.address(demo))

    def seconds_to_zero(interruption):
        finger = Finger(page)
        finger.down(*centre(button(page, "Forward")))
        speeds.clear()
        wait_for(lambda: sum(speed > 0 for _, speed in speeds) > 5 and speeds[-1][1] > 0)
        with contextlib.contextmanager(interruption)(finger):
            ended = time.monotonic()
            wait_for(lambda: time.monotonic() - speeds[-1][0] > 0.3 and speeds[-1][1] == 0)
            last_step = max(index for index, (_, speed) in enumerate(speeds) if speed)
            return speeds[last_step + 1][0] - ended

    for interruption in (lifted, locked, closed):
        # A busy machine can only add to the time, so the best of a few tries counts.
        assert any(seconds_to_zero(interruption) < 0.5 for _ in range(4)), interruption.__name__
    ros.status("biped_motion", "squat")
    button(page, "Forward").wait_for()
    page.get_by_text("Plots", exact=True).tap()
    page.locator(".uplot").last.scroll_into_view_if_needed()
    assert page.evaluate("document.elementFromPoint(195, 745).innerText") == "STOP"
    page.context.close()


def test_a_rig_of_the_users_gets_a_page_from_its_joints(ros, browser):
    rig = f"{ROOT}/examples/pendulum.py:PENDULUM"
    demo = ros.demo(rig, "--set", "web_port=0", "--set", "initial_state=[0,0]")
    states = ros.listen(JointState, "joint_states")
    page = web.visit(browser, web.address(demo), DESKTOP)
    for text in ("pendulum_sim", "Push pivot", "Effort (N·m)"):
        page.get_by_text(text).wait_for()
    assert not any(state.position[0] for state in wait_for(states.copy))
    button(page, "− Push").dispatch_event("click")
    wait_for(lambda: min(state.position[0] for state in states) < -math.radians(1))
