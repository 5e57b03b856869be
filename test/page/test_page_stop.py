"""STOP on the biped's page, on a phone in real Chromium, with and without a connection."""

import os
import signal
import time

import pytest

pytest.importorskip("rclpy")
pytest.importorskip("aiohttp")
pytest.importorskip("viser")
pytest.importorskip("playwright")

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Twist
from std_msgs.msg import String
from std_srvs.srv import SetBool

from support import browser as web
from support import wait_for
from support.browser import PHONE, button, centre, node_of
from support.page_walking import enable, hold_forward, wait_for_the_last_zero, walking_speeds
from support.proxy import Proxy

_IS_ON_TOP = """(id) => {
  const {left, right, top, bottom} = document.getElementById(id).getBoundingClientRect();
  const seen = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
  return left >= 0 && right <= innerWidth && top >= 0 && bottom <= innerHeight
    && document.getElementById(id).contains(seen);
}"""


@pytest.fixture(scope="module")
def demo(shared_ros):
    shared_ros.hear_diagnostics()
    biped = shared_ros.demo("biped", "--set", "web_port=0")
    shared_ros.latest("krs3301_bridge", "following")
    return biped


@pytest.fixture
def ros(shared_ros, demo):
    """The shared biped's domain, with the servos enabled."""
    assert shared_ros.call(SetBool, "enable", data=True).success
    return shared_ros


def seconds_until_it_says_no_connection(page, proxy, direction):
    proxy.drops.add(direction)
    start = time.monotonic()
    wait_for(lambda: page.locator("#headline").inner_text() == "No connection")
    seconds = time.monotonic() - start
    proxy.mend()
    web.says(page, "Enabled")
    return seconds


def test_silence_is_shown_within_two_seconds_and_a_stop_pressed_in_it_arrives_later(
    ros, demo, browser
):
    with Proxy(web.address(demo)) as proxy:
        page = web.visit(browser, proxy.url, PHONE, scene=False)
        web.says(page, "Enabled")
        page.evaluate("window.sameDocument = true")

        for direction in ("up", "down"):
            # A busy machine can only add to the time, so the best of a few tries counts.
            tries = (seconds_until_it_says_no_connection(page, proxy, direction) for _ in range(3))
            assert any(seconds < 2 for seconds in tries), direction

        proxy.drops.update({"up", "down"})
        web.notes(page, "use its power switch")
        button(page, "STOP").tap()
        button(page, "March").tap()
        attempts = proxy.connections
        wait_for(lambda: proxy.connections > attempts)  # which is dropped too
        proxy.mend()
        web.says(page, "Stopped")
        assert ros.parameter("biped_motion", "motion") == "stand"
        assert page.evaluate("window.sameDocument")

        bridge = node_of(demo, "krs3301_bridge")
        os.kill(bridge, signal.SIGSTOP)
        web.notes(page, "The rig has gone silent")
        web.says(page, "No connection")
        os.kill(bridge, signal.SIGCONT)
        # A bridge that was frozen in the middle of a write takes its port for lost, and reopens it.
        wait_for(lambda: page.locator("#headline").inner_text() in ("Stopped", "Not enabled"))
        page.context.close()


def test_stop_acts_as_a_pointer_or_a_key_goes_down_and_nothing_moves_after_it(ros, demo, browser):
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
    ros.latest("krs3301_bridge", "stopped")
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
    ros.latest("biped_motion", "march")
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
