"""The page of `polestep replay` with no browser, and with time as an argument."""

import contextlib
import math

import pytest
from pytest import approx

pytest.importorskip("rosbags")
pytest.importorskip("aiohttp")
pytest.importorskip("viser")

from polestep.bags.reader import Bag
from polestep.bags.settings import PlayerSettings
from polestep.cli import main
from polestep.page.page import Page
from polestep.page.replay import ReplayPage
from polestep.rig.config.page_settings import WebSettings
from support import ROOT
from support.bags import decaying_cartpole, status_line, text, write_bag


def test_the_controls_pause_seek_and_set_the_speed_and_a_loop_starts_afresh(tmp_path, monkeypatch):
    messages = [(0.0, "/other", text("three seconds early"))]
    messages += decaying_cartpole("/lab", seconds=15, rate=20, start=3.0)
    for seconds, node in [(3.5, "lab/bag_recorder"), (3.5, "elsewhere/mine"), (3.5, "lab/early")]:
        messages.append(status_line(seconds, node, "running"))
    messages.append(status_line(17, "lab/late", "running"))
    path = write_bag(tmp_path / "bag", sorted(messages, key=lambda row: row[0]))
    web = WebSettings(web_port=0, replay=True)
    with Bag(path) as bag, contextlib.closing(ReplayPage(bag, PlayerSettings(), web)) as replay:
        shown = replay.page.shown
        live = replay.page.live
        now = 0.0

        def play(frames):
            nonlocal now
            for _ in range(frames):
                now += 0.1
                replay.tick(now)
            return shown.state()["note"]["text"]

        def use(label, value=None):
            (control,) = (control for control in shown.panel.controls if control.label == label)
            shown.operate(control, value, check=lambda: None, done=lambda: None)
            shown.send_what_is_due()

        assert play(5) == "At 0.0 of 15.0 s."  # since nobody watches
        monkeypatch.setattr(Page, "has_visitors", True)
        assert play(10) == "At 1.0 of 15.0 s."
        use("Pause")
        assert play(10) == "At 1.0 of 15.0 s."
        assert shown.state()["headline"]["title"] == "Replay paused"

        use("Time", "14.5")
        assert sorted(live.nodes) == ["late", "replay"]
        use("Time", "2")
        assert sorted(live.nodes) == ["early", "replay"]
        assert live.signals["position/pole"] == approx(0.5 * math.exp(-2))
        _, samples = shown.history.since(0)
        assert [sample[0] for sample in samples] == approx([step / 20 for step in range(41)])

        use("Speed", "100")
        assert shown.state()["refusals"] == ["Speed must be at most 20."]
        use("Speed", "20")
        use("Resume")
        assert play(7) == "At 15.0 of 15.0 s."
        assert play(1) == "At 2.0 of 15.0 s."
        assert sorted(live.nodes) == ["early", "replay"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["nowhere"], "does not exist"),
        ([str(ROOT / "test/data/release-9417e03/arm"), "--speed", "0"], "speed is 0"),
    ],
)
def test_what_cannot_be_played_is_refused_before_a_page_is_served(
    arguments, reason, capsys, monkeypatch
):
    monkeypatch.setattr("signal.signal", lambda *_: None)  # keep pytest's own handlers
    assert main(["replay", *arguments]) == 2
    printed = capsys.readouterr()
    assert printed.out == ""
    assert reason in printed.err
