"""The page itself. The server and the 3-D view have their own threads; all else runs in `tick`."""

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
from polestep.rig.panel.live_state import LiveState
from polestep.settings.errors import UserError

FRAME_RATE = 30.0  # Hz, at which `tick` is to be called


class Page:
    """Starts serving at once, and prints its address.

    `live` is what has been heard of the rig, and `link` takes commands to the rig.
    """

    def __init__(self, settings: WebSettings, live: LiveState, link: Link) -> None:
        self.live = live
        self.is_replay = settings.replay
        self.access = Access(settings.lan)
        self.shown: ShownRig | None = None
        self._link = link
        self._visitors: dict[Connection, Visitor] = {}
        self._has_printed_pin = False

        host = settings.lan_address if settings.lan else "127.0.0.1"
        self.viewer = Viewer()
        try:
            self._server = Server(host, settings.web_port, self.viewer.path)
        except UserError:
            self.viewer.close()
            raise
        print(announcement(host, self._server.port, settings.lan), flush=True)

    @property
    def has_visitors(self) -> bool:
        """Whether a tab is open."""
        return bool(self._visitors)

    def show(self, rig: Rig, urdf: str, panel: Panel) -> None:
        """Show this rig in place of any other.

        Raises:
            UserError: The URDF cannot be drawn. The rig still gets its controls, and so its STOP.
        """
        self.live.signals.clear()
        self.shown = ShownRig(rig, panel, self.live, self._link, self.is_replay)
        self.viewer.show(rig, urdf, panel.balls)

    def forget_the_past(self) -> None:
        """Clear the plots, the markers and all that the nodes have said, as a seek must."""
        self.live.signals.clear()
        self.live.nodes.clear()
        self.viewer.clear_markers()
        if self.shown is not None:
            self.shown.history.clear()

    def tick(self, now: float) -> None:
        """Carry out what the tabs asked for, and send them a frame. `now` is the monotonic time."""
        self._update_visitors()
        shown = self.shown
        if shown is None:
            for visitor in self._visitors.values():
                visitor.serve(None, now)
                visitor.send_frame(None, now)
            return

        shown.set_time(now)
        for visitor in self._visitors.values():
            visitor.serve(shown, now)
        self._hear_viewer(shown)
        shown.send_what_is_due()
        self._print_pin_once_needed(shown)
        for visitor in self._visitors.values():
            visitor.send_frame(shown, now)
        if self._visitors:
            self._draw(shown, now)

    def close(self) -> None:
        """End a walk, and stop serving."""
        if self.shown is not None:
            self.shown.end_walk()
        self._server.close()
        self.viewer.close()

    def _update_visitors(self) -> None:
        """Keep one visitor for each tab that is open now."""
        visitors = {}
        for connection in self._server.connections:
            if connection in self._visitors:
                visitors[connection] = self._visitors[connection]
            else:
                visitors[connection] = Visitor(connection, self.access)
        self._visitors = visitors

    def _hear_viewer(self, shown: ShownRig) -> None:
        while self.viewer.drags:
            ball, phase, drag = self.viewer.drags.popleft()
            shown.drag(ball, phase, drag)
        if self.viewer.failures:
            shown.complain(self.viewer.failures.popleft())

    def _print_pin_once_needed(self, shown: ShownRig) -> None:
        if self._has_printed_pin or not shown.panel.sections:
            return
        has_a_locked_tab = any(visitor.is_locked for visitor in self._visitors.values())
        if self.access.always_needs_pin or has_a_locked_tab:
            self._has_printed_pin = True
            print(f"The PIN for its controls is {self.access.pin}", flush=True)

    def _draw(self, shown: ShownRig, now: float) -> None:
        balls = [ball.place(self.live) for ball in shown.panel.balls]
        has_fallen = self.live.any_node_is("fallen")
        self.viewer.draw(Picture(now, dict(self.live.signals), balls, has_fallen))
