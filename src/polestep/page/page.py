"""The page itself. viser's threads only queue actions; everything else runs in `tick`."""

import contextlib
import queue
import time
import warnings
from functools import partial

import viser

from polestep.config.loader import Config
from polestep.config.web import WebSettings
from polestep.page import style
from polestep.page.access import Access
from polestep.page.address import announcement
from polestep.page.controls import Action
from polestep.page.hold_to_walk import HoldToWalk
from polestep.page.live import Link, Live
from polestep.page.plots import History
from polestep.page.scene import Scene
from polestep.page.server import Server
from polestep.page.shown_rig import ShownRig
from polestep.page.visitor import TOKEN_KEY, Visitor

# A tab can close between two lines of `tick`, and nothing is lost by that.
warnings.filterwarnings("ignore", "Queued a .* on a closed connection")


class Page:
    """In a replay it only shows: there are no controls, and so no PIN."""

    def __init__(self, settings: WebSettings, live: Live, link: Link) -> None:
        self._live, self._link, self._walk = live, link, HoldToWalk()
        self.access = Access(settings.lan)
        self.rig: ShownRig | None = None
        self._actions: queue.SimpleQueue[Action] = queue.SimpleQueue()
        self._visitors: dict[int, Visitor] = {}
        self._replay = self._pin_shown = settings.replay
        host = settings.lan_address if settings.lan else "127.0.0.1"
        self._server = server = Server(host, settings.web_port)
        server.gui.configure_theme(
            show_logo=False, show_share_button=False, brand_color=style.ACCENT
        )
        server.gui.set_panel_label("polestep")
        server.gui.main_panel.dock_right()
        server.gui.main_panel.set_width(320)
        server.gui.add_html(style.PAGE + style.heading("Diagnostics"))
        self._words = server.gui.add_html("")
        server.on_client_connect(self._on_connect)
        server.on_client_connect(self._ask_for_token)
        server.on_client_disconnect(self._on_disconnect)
        print(announcement(host, server.get_port(), settings.lan), flush=True)

    def show(self, config: Config, urdf: str) -> None:
        """Show this rig in place of any other, or raise UserError."""
        if self.rig:
            self.rig.scene.remove()
        self.rig = None
        self._live.signals.clear()
        scene = Scene(self._server, config.rig, urdf)
        self._live.parameters.update(config.parameters(config.rig.controller))
        self.rig = ShownRig(config, scene, History(config.rig), self._live, self._link, self._walk)
        self._server.gui.set_panel_label(config.rig.title + (" (replay)" if self._replay else ""))

    def tick(self) -> None:
        """Carry out what the browsers asked for, and send them a frame."""
        for _ in range(self._actions.qsize()):
            self._for_a_browser(self._actions.get())
        now = time.monotonic()
        if velocity := self._walk.command(now):
            self._link.send_velocity("cmd_vel", *velocity)
        if not self._pin_shown and (
            self.access.always or any(visitor.locked for visitor in self._visitors.values())
        ):
            self._pin_shown = True
            print(f"The PIN for its controls is {self.access.pin}", flush=True)
        if self._visitors:
            with self._server.atomic():
                self._draw(now)

    def close(self) -> None:
        """End a walk, and stop serving."""
        if self._walk.command(time.monotonic()):
            self._link.send_velocity("cmd_vel", 0.0, 0.0)
        self._server.stop()

    def _draw(self, now: float) -> None:
        self._words.content = self._live.words(now)
        if self.rig:
            self.rig.scene.draw(self._live.signals, now)
            for visitor in self._visitors.values():
                self._for_a_browser(partial(visitor.update, self.rig, not self._replay))

    def _for_a_browser(self, action: Action) -> None:
        """viser checks little of what a client sends, and no client may end the page for all."""
        try:
            action()
        except Exception as error:
            self._live.complain(f"Could not serve a browser: {error!r}", time.monotonic())

    async def _on_connect(self, client: viser.ClientHandle) -> None:
        visitor = Visitor(client, self.access, self._actions.put)
        self._actions.put(partial(self._visitors.__setitem__, client.client_id, visitor))

    async def _on_disconnect(self, client: viser.ClientHandle) -> None:
        self._actions.put(partial(self._forget, client.client_id))

    def _forget(self, client_id: int) -> None:
        self._visitors.pop(client_id, None)

    def _ask_for_token(self, client: viser.ClientHandle) -> None:
        """A phone connects anew each time that it wakes, and need not give the PIN again."""
        with contextlib.suppress(RuntimeError, TimeoutError):
            if self.access.knows(client.local_storage.get_item(TOKEN_KEY, timeout=30)):
                self._actions.put(partial(self._trust, client.client_id))

    def _trust(self, client_id: int) -> None:
        if client_id in self._visitors:
            self._visitors[client_id].trusted = True
