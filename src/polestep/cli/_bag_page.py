"""Play a bag straight into the browser page, and take the page's commands for the player."""

import time
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import replace

from polestep.bags.playback import Playback
from polestep.bags.reader import Bag
from polestep.bags.settings import PlayerSettings
from polestep.page.feed import Feed
from polestep.page.history import WINDOW
from polestep.page.page import Page
from polestep.rig.config.page_settings import WebSettings
from polestep.rig.panel.commands import CallService, Command, LiveParameter, SetParameter, answered
from polestep.rig.panel.common_controls import pause_buttons
from polestep.rig.panel.controls import NumberField, Panel, Section
from polestep.rig.panel.live_state import OK, Live
from polestep.rig.topics import ENERGIES, PLAYER
from polestep.settings.errors import UserError


class BagPage:
    """Call `tick` for each frame. It is the page's link, in the place of a rig."""

    def __init__(self, bag: Bag, player: PlayerSettings, web: WebSettings) -> None:
        self._bag, self._settings, self._playback = bag, player, Playback(bag, player)
        urdf = bag.descriptions()["robot_description"]
        self._live, self._paused, self._ticked = Live(), False, time.monotonic()
        self._page = Page(web, self._live, self)
        self._feed = Feed(self._page, bag.namespace)
        try:
            self._page.show(bag.rig, urdf, self._panel())
            self._seek(0.0)
        except UserError:
            self.close()
            raise

    def tick(self) -> None:
        """Play what is due, and serve the page."""
        before, self._ticked = self._ticked, time.monotonic()
        if not self._paused and self._page.has_visitors:  # so that it starts when it is watched
            if self._playback.position >= self._playback.duration:
                self._seek(0.0)
            self._show(self._playback.advance(self._ticked - before))
        self._report()
        self._page.tick()

    def send(self, command: Command) -> Future[str]:
        """Pause, resume, seek or change the speed."""
        if isinstance(command, CallService):
            self._paused = bool(command.flag)
        elif isinstance(command, SetParameter) and command.key == "time":
            self._seek(command.value)
        elif isinstance(command, SetParameter):
            self._playback.speed = replace(self._settings, speed=command.value).speed  # checked
        self._report()
        return answered()

    def close(self) -> None:
        """Stop serving."""
        self._page.close()

    def _panel(self) -> Panel:
        limits = (0, round(self._playback.length, 2))
        position = NumberField("Time", LiveParameter(PLAYER, "time"), unit="s", limits=limits)
        speed = NumberField("Speed", LiveParameter(PLAYER, "speed"), unit="×")
        return Panel([Section("", [pause_buttons(PLAYER), [position], [speed]])])

    def _seek(self, seconds: float) -> None:
        """Show a time as if the bag had played up to it, with the plots full."""
        self._page.forget_the_past()
        position = self._playback.first_state + seconds
        self._playback.seek(max(position - WINDOW, 0.0))
        self._show(self._playback.play_to(position))

    def _show(self, messages: Iterable[tuple[str, bytes]]) -> None:
        decode, feed, markers = self._bag.decode, self._feed, None
        for topic, data in messages:
            if topic == "joint_states":
                feed.state(decode(topic, data))
                feed.replay_time(self._playback.time)
            elif topic in ENERGIES:
                feed.number(topic, decode(topic, data))
            elif topic == "/diagnostics":
                feed.diagnostics(decode(topic, data))
            elif topic == self._bag.rig.page.true_pose:
                feed.true_pose(decode(topic, data))
            elif topic == "markers":
                markers = data  # they are large, and only the newest can be seen
        if markers is not None:
            feed.markers(decode("markers", markers))

    def _report(self) -> None:
        playback, values = self._playback, {"paused": str(self._paused)}
        self._live.parameters[PLAYER] = {"time": round(playback.time, 2), "speed": playback.speed}
        self._live.hear(PLAYER, OK, playback.where(), values, time.monotonic())
