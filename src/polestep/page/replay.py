"""The page of `polestep replay`, which is joined to a `BagPlayback` as `web_view`'s is to a rig."""

import time
from collections.abc import Iterable
from concurrent.futures import Future

from polestep.bags.playback import BagPlayback, PlayedMessage
from polestep.bags.reader import Bag
from polestep.bags.settings import PlayerSettings
from polestep.page.feed import Feed
from polestep.page.history import WINDOW
from polestep.page.page import Page
from polestep.rig.config.page_settings import WebSettings
from polestep.rig.panel.commands import CallService, Command, LiveParameter, SetParameter, answered
from polestep.rig.panel.common_controls import pause_buttons
from polestep.rig.panel.controls import NumberField, Panel, Section
from polestep.rig.panel.live_state import LiveState
from polestep.rig.topics import PLAYER
from polestep.settings.errors import UserError


class ReplayPage:
    """Serves the page, and is its `Link`. Call `tick` for each frame."""

    def __init__(self, bag: Bag, player: PlayerSettings, web: WebSettings) -> None:
        urdf = bag.descriptions()["robot_description"]
        self.page = Page(web, LiveState(), link=self)
        self._feed = Feed(self.page, namespace="", layouts=[bag.rig.page])
        self._last_tick = time.monotonic()
        try:
            self._playback = BagPlayback(bag, player, WINDOW, on_seek=self.page.forget_the_past)
            self.page.show(bag.rig, urdf, _panel(self._playback.length))
            self._show_present_place()
        except UserError:
            self.close()
            raise

    def tick(self, now: float) -> None:
        """Play what is due, and call `Page.tick`. The bag plays only while a tab is open."""
        if self.page.has_visitors:
            self._show(self._playback.advance(now - self._last_tick))
        self._last_tick = now
        self.page.tick(now)

    def send(self, command: Command) -> Future[str]:
        """Pause, resume, seek or change the speed."""
        match command:
            case CallService("pause", flag):
                self._playback.paused = bool(flag)
            case SetParameter(key="time", value=float(seconds)):
                self._playback.seek(self._playback.first_state + seconds)
            case SetParameter(key="speed", value=float(speed)):
                self._playback.speed = speed
        self._show_present_place()
        return answered()

    def close(self) -> None:
        """Stop serving."""
        self.page.close()

    def _show_present_place(self) -> None:
        self._show(self._playback.play_to(self._playback.position))

    def _show(self, messages: Iterable[PlayedMessage]) -> None:
        playback = self._playback
        newest_markers = None
        for topic, data in messages:
            if topic == "markers":  # they are slow to decode, and only the newest can be seen
                newest_markers = data
            else:
                self._take(topic, data)
        if newest_markers is not None:
            self._take("markers", newest_markers)
        self._take(*playback.status())
        self.page.live.parameters[PLAYER] = {
            "time": round(playback.time, 2),
            "speed": playback.speed,
        }

    def _take(self, topic: str, data: bytes) -> None:
        if topic in self._feed.types:
            self._feed.take(topic, self._playback.decode(topic, data))


def _panel(length: float) -> Panel:
    """Return Pause, the time with its slider, and the speed, for a bag of `length` seconds."""
    limits = (0, round(length, 2))
    position = NumberField("Time", LiveParameter(PLAYER, "time"), unit="s", limits=limits)
    speed = NumberField("Speed", LiveParameter(PLAYER, "speed"), unit="×")
    return Panel([Section("", [pause_buttons(PLAYER), [position], [speed]])])
