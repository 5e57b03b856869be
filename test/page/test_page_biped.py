"""The biped's page on a phone, in real Chromium: STOP, the state, and what may move the robot."""

import contextlib
import math
import time

import pytest

pytest.importorskip("rclpy")
pytest.importorskip("aiohttp")
pytest.importorskip("viser")
pytest.importorskip("playwright")

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Point, Pose, PoseArray, Twist
from nav_msgs.msg import Odometry
from std_msgs.msg import String

from support import browser as web
from support import wait_for
from support.browser import PHONE, Hand, button, centre

_IS_ON_TOP = """(id) => {
  const {left, right, top, bottom} = document.getElementById(id).getBoundingClientRect();
  const seen = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
  return left >= 0 && right <= innerWidth && top >= 0 && bottom <= innerHeight
    && document.getElementById(id).contains(seen);
}"""


def walking_speeds(ros):
    """Return a list that fills with the time and the forward speed of each `cmd_vel`."""
    speeds = []
    ros.node.create_subscription(
        Twist, "cmd_vel", lambda twist: speeds.append((time.monotonic(), twist.linear.x)), 100
    )
    return speeds


def hold_forward(page, speeds):
    hand = Hand(page)
    hand.down(*centre(button(page, "Forward")))
    speeds.clear()
    wait_for(lambda: sum(speed > 0 for _, speed in speeds) > 5 and speeds[-1][1] > 0)
    return hand


def wait_for_the_last_zero(speeds):
    wait_for(lambda: time.monotonic() - speeds[-1][0] > 0.3 and speeds[-1][1] == 0)


def enable(page):
    button(page, "Enable").tap()
    web.says(page, "Enabled")


def test_stop_acts_as_a_pointer_or_a_key_goes_down_and_nothing_moves_after_it(ros, browser):
    demo = ros.demo("biped", "--set", "web_port=0")
    speeds, motions = walking_speeds(ros), ros.listen(String, "motion")
    page = web.visit(browser, web.address(demo), PHONE, scene=False)
    web.says(page, "Enabled")
    colour = page.locator("#bar").evaluate("bar => getComputedStyle(bar).backgroundColor")
    stop = centre(button(page, "STOP"))

    hand, twists = hold_forward(page, speeds), ros.listen(Twist, "cmd_vel")
    hand.down(*centre(button(page, "Turn left")), finger=1)
    wait_for(lambda: twists[10:] and all(t.linear.x > 0 < t.angular.z for t in twists[-10:]))
    hand.up(finger=1)
    wait_for(lambda: twists[-1].linear.x > 0 and twists[-1].angular.z == 0)
    hand.down(*stop, finger=1)  # and both fingers stay down
    web.says(page, "Stopped")
    ros.status("krs3301_bridge", "stopped")
    assert page.locator("#bar").evaluate("bar => getComputedStyle(bar).backgroundColor") != colour
    hand.up(finger=1)
    wait_for_the_last_zero(speeds)
    speeds.clear()
    button(page, "Enable").dispatch_event("click")
    web.says(page, "Enabled")
    ros.status("biped_motion", "stand")
    assert not any(speed for _, speed in speeds)  # though Forward is still held
    hand.up()

    hand.down(*stop)
    hand.move(stop[0] - 30, stop[1] - 60)  # a tap that slides
    hand.up()
    web.says(page, "Stopped")
    button(page, "Squat").tap()
    web.refuses(page, "It cannot move now")
    enable(page)
    assert "squat" not in [motion.data for motion in motions]
    assert button(page, "Stand").get_attribute("aria-pressed") == "true"

    for key, focused in (("Space", button(page, "Enable")), ("Escape", web.field(page, "Depth"))):
        focused.focus()
        page.keyboard.down(key)
        web.says(page, "Stopped")
        page.keyboard.up(key)
        enable(page)

    button(page, "March").tap()
    ros.status("biped_motion", "march")
    hold_forward(page, speeds).up()
    page.get_by_role("button", name="Stand", pressed=True).wait_for()
    assert ros.parameter("biped_motion", "motion") == "stand"

    web.enter(page, "Height", "18")
    wait_for(lambda: ros.parameter("biped_motion", "march_scale") == 1.5)
    for slider in page.get_by_role("slider").all():
        assert 0 < float(slider.input_value()) <= float(slider.get_attribute("max"))

    button(page, "Go limp").tap()
    page.wait_for_timeout(500)  # a quicker second press is taken for a double click
    assert "following" in ros.status("krs3301_bridge").message
    button(page, "Hold it, then press again").tap()
    web.says(page, "Not enabled")

    button(page, "STOP").tap()
    web.says(page, "Stopped")
    web.notes(page, "The servos are limp")

    long = DiagnosticStatus(name="other", level=b"\x02", message="Many words. " * 12 + "Do this.")
    publisher, news = ros.publisher(DiagnosticArray, "/diagnostics"), DiagnosticArray(status=[long])
    wait_for(
        page.get_by_text("Do this. The servos").count, meanwhile=lambda: publisher.publish(news)
    )
    assert page.locator("#note").evaluate("note => note.scrollHeight <= note.clientHeight + 1")
    page.locator("figure").last.scroll_into_view_if_needed()
    for size in ((390, 664), (320, 480), (664, 340), (1280, 720)):
        page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
        wait_for(lambda: all(page.evaluate(_IS_ON_TOP, id) for id in ("stop", "headline", "note")))
        assert button(page, "STOP").bounding_box()["height"] >= 50
    page.context.close()


def test_over_the_lan_only_stop_works_without_the_pin_and_any_interruption_ends_a_walk(
    ros, browser
):
    pytest.importorskip("qrcode")
    demo = ros.demo("biped", "--lan", "--set", "lan_address=127.0.0.2", "--set", "web_port=0")
    speeds, goals = walking_speeds(ros), ros.listen(PoseArray, "foot_goals")
    page = web.visit(browser, web.address(demo), PHONE)
    web.says(page, "Enabled")
    assert [name.split()[0] for name in page.get_by_role("button").all_inner_texts()] == [
        "STOP",
        "Unlock",
    ]
    web.drag(page, "/world/ball0", 0, -12)
    button(page, "STOP").tap()
    web.says(page, "Stopped")
    assert not goals
    assert web.field(page, "PIN").get_attribute("inputmode") == "numeric"
    for guess, answer in (("", "six digits"), ("0", "Wrong PIN")):
        web.enter(page, "PIN", guess)
        page.get_by_text(answer).wait_for()
    web.enter(page, "PIN", web.pin(demo))
    enable(page)

    web.drag(page, "/world/ball0", 0, -12)
    wait_for(
        lambda: goals and goals[-1].poses[0].position.z - goals[-1].poses[1].position.z > 0.003
    )
    button(page, "Squat").tap()
    ros.status("biped_motion", "squat")
    web.leave_out_the_scene(page.context)

    def lifted(hand):
        hand.up()
        yield

    def locked(hand):  # which stops the page's scripts, with the button down and the socket open
        session = page.context.new_cdp_session(page)
        session.send("Debugger.enable")
        session.send("Debugger.pause")
        yield
        session.send("Debugger.disable")
        hand.up()

    def closed(_):
        nonlocal page
        page.close()
        yield
        page = page.context.new_page()  # the same browser, which need not give the PIN again
        page.goto(web.address(demo))

    def seconds_to_zero(interruption):
        with contextlib.contextmanager(interruption)(hold_forward(page, speeds)):
            ended = time.monotonic()
            wait_for_the_last_zero(speeds)
            last_step = max(index for index, (_, speed) in enumerate(speeds) if speed)
            return speeds[last_step + 1][0] - ended

    for interruption in (lifted, locked, closed):
        # A busy machine can only add to the time, so the best of a few tries counts.
        assert any(seconds_to_zero(interruption) < 0.5 for _ in range(4)), interruption.__name__
    button(page, "Forward").wait_for()
    page.context.close()


def test_a_fallen_robot_is_drawn_on_the_floor_and_reset_stands_it_up_for_good(ros, browser):
    pytest.importorskip("mujoco")
    demo = ros.demo("biped", "--physics", "--set", "web_port=0")
    truth = ros.listen(Odometry, "ground_truth")
    page = web.visit(browser, web.address(demo), PHONE)
    web.says(page, "Enabled")
    upright = page.evaluate(web.HEIGHT)

    far_ahead = [Pose(position=Point(x=0.07, y=y, z=-0.15)) for y in (0.0325, -0.0325)]
    ros.publisher(PoseArray, "foot_goals").publish(PoseArray(poses=far_ahead))
    web.says(page, "Fallen")
    wait_for(lambda: page.evaluate(web.HEIGHT) < 0.5 * upright)
    button(page, "STOP").tap()  # which freezes the servos in the pose that it fell in
    ros.status("krs3301_bridge", "stopped")
    button(page, "Reset").tap()
    web.says(page, "Enabled")
    truth.clear()
    wait_for(lambda: len(truth) > 100)  # two seconds
    tilts = [math.hypot(t.pose.pose.orientation.x, t.pose.pose.orientation.y) for t in truth]
    assert 2 * max(tilts) < math.radians(5)
    assert page.evaluate(web.HEIGHT) == pytest.approx(upright, abs=0.005)
    page.context.close()
