"""`polestep replay` in real Chromium, in a Python that cannot import ROS."""

import math
import os
import sys

import pytest

pytest.importorskip("rclpy")  # for the test's own process handling
pytest.importorskip("rosbags")
pytest.importorskip("aiohttp")
pytest.importorskip("viser")
pytest.importorskip("playwright")

from support import browser as web
from support import wait_for
from support.bags import decaying_cartpole, status_line, text, write_bag
from support.browser import DESKTOP, button, field
from support.ros import Process

_WITHOUT_ROS = (
    "import sys; sys.modules['rclpy'] = sys.modules['sensor_msgs'] = None; "
    "from polestep.cli import main; sys.exit(main())"
)


def test_a_bag_plays_pauses_and_seeks_by_the_time_since_its_first_state(browser, tmp_path):
    messages = [(0.0, "/other", text("three seconds early"))]
    messages += decaying_cartpole(seconds=60, rate=50, start=3.0)
    messages += [status_line(3.5, "bag_recorder", "recording"), status_line(3.5, "mine", "early")]
    messages.append(status_line(40, "mine", "late"))
    bag = write_bag(tmp_path / "a run", sorted(messages, key=lambda row: row[0]))
    command = [sys.executable, "-c", _WITHOUT_ROS, "replay", bag, "--web-port", "0"]
    replay = Process(command, os.environ, tmp_path / "log")
    try:
        page = web.visit(browser, web.address(replay), DESKTOP, scene=False)
        web.says(page, "Replay")
        wait_for(lambda: float(field(page, "Time").input_value()) > 0.2)
        button(page, "Pause").click()
        web.says(page, "Replay paused")

        slider = page.get_by_role("slider").bounding_box()
        page.mouse.click(slider["x"] + 0.7 * slider["width"], slider["y"] + slider["height"] / 2)
        page.get_by_text("mine late").wait_for()
        web.enter(page, "Time", "2")
        web.notes(page, "At 2.0 of 60.0 s")
        angle = page.locator(".legend").first
        wait_for(lambda: abs(float(angle.inner_text()) - math.degrees(0.5 * math.exp(-2))) < 0.2)
        assert page.locator("#nodes li").all_inner_texts() == [
            "mine early",
            "replay at 2.0 of 60.0 s",
        ]

        web.enter(page, "Speed", "100")
        web.refuses(page, "Speed must be at most 20")
        web.enter(page, "Speed", "20")
        web.enter(page, "Time", "60")
        web.notes(page, "At 60.0 of 60.0 s")
        button(page, "Resume").click()
        wait_for(lambda: 5 < float(field(page, "Time").input_value()) < 55)  # once round
        page.context.close()
        assert replay.stop() == 0
        assert "Traceback" not in replay.output
    finally:
        replay.end()
