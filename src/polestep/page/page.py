"""The page itself. The server and the 3-D view have their own threads; all else runs in `tick`."""

import time

from polestep.page.access import Access
from polestep.page.address import announcement
from polestep.page.connection import Connection
from polestep.page.scene import Picture
from polestep.page.server import Server
from polestep.page.shown_rig import ShownRig
from polestep.page.viewer import Viewer
from polestep.page.visitor import Visitor
from polestep.rig.config.page_settings import WebSettings
from polestep.rig.definition import Rig
from polestep.rig.panel.commands import Link
from polestep.rig.panel.controls import Panel
from polestep.rig.panel.live_state import Live
from polestep.settings.errors import UserError

FRAME_RATE = 30.0  # Hz, at which `tick` is to be called


class Page:
    """`live` is what has been heard of the rig, and `link` takes commands to it."""

    def __init__(self, settings: WebSettings, live: Live, link: Link) -> None:
        self.live, self._link, self.replay = live, link, settings.replay
        self.access = Access(settings.lan)
        self.shown: ShownRig | None = None
        self._visitors: dict[Connection, Visitor] = {}
        self._pin_shown = False
        host = settings.lan_address if settings.lan else "127.0.0.1"
        self.viewer = Viewer()
        try:
            self._server = Server(host, settings.web_port, self.viewer.path)
        except UserError:
            self.viewer.close()
            raise
        print(announcement(host, self._server.port, settings.lan), flush=True)

    def show(self, rig: Rig, urdf: str, panel: Panel) -> None:
        """Show this rig in place of any other, or raise UserError.

        A rig whose URDF cannot be drawn still gets its controls, and above all its STOP.
        """
        self.live.signals.clear()
        self.shown = ShownRig(rig, panel, self.live, self._link, self.replay)
        self.viewer.show(rig, urdf, panel.balls)

    @property
    def has_visitors(self) -> bool:
        """Whether a tab is open."""
        return bool(self._visitors)

    def forget_the_past(self) -> None:
        """Clear the plots, the markers and all that the nodes have said, as a seek must."""
        self.live.signals.clear()
        self.live.nodes.clear()
        self.viewer.clear_markers()
        if self.shown:
            self.shown.history.clear()

    def tick(self) -> None:
        """Carry out what the browsers asked for, and send them a frame."""
        now, shown, known = time.monotonic(), self.shown, self._visitors
        self._visitors = {
            c: known.get(c) or Visitor(c, self.access) for c in self._server.connections
        }
        if shown:
            shown.set_time(now)
        for visitor in self._visitors.values():
            visitor.serve(shown, now)
        if shown:
            self._hear_viewer(shown)
            shown.send_what_is_due()
            self._print_pin_once_needed(shown)
        for visitor in self._visitors.values():
            visitor.send_frame(shown, now)
        if shown and self._visitors:
            balls = [ball.place(self.live) for ball in shown.panel.balls]
            fallen = self.live.any_node_is("fallen")
            self.viewer.draw(Picture(now, dict(self.live.signals), balls, fallen))

    def close(self) -> None:
        """End a walk, and stop serving."""
        if self.shown:
            self.shown.end_walk()
        self._server.close()
        self.viewer.close()

    def _hear_viewer(self, shown: ShownRig) -> None:
        while self.viewer.drags:
            shown.drag(*self.viewer.drags.popleft())
        if self.viewer.failures:
            shown.complain(self.viewer.failures.popleft())

    def _print_pin_once_needed(self, shown: ShownRig) -> None:
        needed = self.access.always or any(visitor.locked for visitor in self._visitors.values())
        if needed and shown.panel.sections and not self._pin_shown:
            self._pin_shown = True
            print(f"The PIN for its controls is {self.access.pin}", flush=True)
