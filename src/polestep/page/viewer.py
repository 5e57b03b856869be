"""The 3-D view, by viser. viser is not safe for threads, so all its work runs on its own loop."""

import contextlib
import io
import socket
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import viser

from polestep.page.scene import BallDragged, Picture, Scene
from polestep.page.urdf_model import UrdfModel
from polestep.page.viser_internals import listening_on
from polestep.rig.definition import Rig
from polestep.rig.panel.controls import Ball
from polestep.settings.errors import UserError
from polestep.settings.optional import how_to_install

_DRAGS_KEPT = 50
_CLOSING_PATIENCE = 3.0  # s for which `close` waits for a scene that is being built
_ASPECT_CHANGE = 0.15  # the relative change in a picture's width over height that moves the camera


class Viewer:
    """Listens on the Unix socket at `path`, behind the page's own server. Only `close` blocks.

    `drags` fills with what is done to the balls, and `failures` with what could not be drawn.
    """

    def __init__(self) -> None:
        self.drags: deque[BallDragged] = deque(maxlen=_DRAGS_KEPT)
        self.failures: deque[str] = deque(maxlen=1)
        self._folder = tempfile.TemporaryDirectory(prefix="polestep-")
        self.path = str(Path(self._folder.name, "viser"))
        try:
            listener = socket.create_server(self.path, family=socket.AF_UNIX)
        except OSError as error:
            raise UserError(f"The 3-D view cannot start: {error}. Set TMPDIR to /tmp.") from None
        with listening_on(listener) as calls, _no_printing():
            self._server = viser.ViserServer("127.0.0.1", 0, verbose=False)
        if not calls:  # viser has opened a port of its own, which our PIN does not guard
            self.close()
            raise UserError(f"This viser cannot be secured. {how_to_install('viser')}")
        self._drawing = threading.Lock()
        self._scene: Scene | None = None
        self._aspects: dict[int, float] = {}  # of each browser's picture, when it was last framed

    def show(self, rig: Rig, urdf: str, balls: Sequence[Ball]) -> None:
        """Show this rig in place of any other, or raise UserError."""
        try:
            robot = UrdfModel(urdf, rig.page.hidden_links)
            robot.bounds({})  # which raises if there is nothing to draw
        except Exception as error:  # the XML and mesh parsers raise errors of many kinds
            raise UserError(f"it is no URDF of the {rig.name} ({error!r})") from None
        self._on_loop(self._replace_scene, rig, robot, balls)

    def take_markers(self, markers: Sequence[Any]) -> None:
        """Keep markers for the next picture."""
        self._on_loop(self._take_markers, markers)

    def clear_markers(self) -> None:
        """Leave every marker out of the next picture."""
        self._on_loop(self._clear_markers)

    def draw(self, picture: Picture) -> None:
        """Draw a picture, unless the last one is still being drawn."""
        if self._drawing.acquire(blocking=False):
            self._on_loop(self._draw, picture)

    def close(self) -> None:
        """Stop viser."""
        is_idle = threading.Event()
        self._on_loop(is_idle.set)
        is_idle.wait(_CLOSING_PATIENCE)
        with _no_printing():
            self._server.stop()
        self._folder.cleanup()

    def _on_loop(self, work: Callable[..., object], *arguments: object) -> None:
        def guarded() -> None:
            try:
                work(*arguments)
            except Exception as error:  # the controls must outlive any fault in the picture
                self.failures.append(f"The 3-D view has failed: {error!r}")

        self._server.get_event_loop().call_soon_threadsafe(guarded)

    def _take_markers(self, markers: Sequence[Any]) -> None:
        if self._scene is not None:
            self._scene.markers.take(markers)

    def _clear_markers(self) -> None:
        if self._scene is not None:
            self._scene.markers.clear()

    def _replace_scene(self, rig: Rig, robot: UrdfModel, balls: Sequence[Ball]) -> None:
        if self._scene is not None:
            self._scene.remove()
        self._scene = None  # in case the new one fails
        self._aspects = {}
        self._scene = Scene(self._server.scene, rig, robot, balls, self.drags.append)

    def _draw(self, picture: Picture) -> None:
        self._drawing.release()
        clients = self._server.get_clients()
        if self._scene is None or not clients:
            return
        with self._server.atomic():
            self._scene.draw(picture)
        self._aspects = {key: self._aspects.get(key, 0.0) for key in clients}
        for key, client in clients.items():
            camera = client.camera
            aspect = max(camera.image_width, 1) / max(camera.image_height, 1)
            last_aspect = self._aspects[key]
            if abs(aspect - last_aspect) > _ASPECT_CHANGE * last_aspect:
                self._aspects[key] = aspect
                self._scene.frame(camera, aspect)


def _no_printing() -> contextlib.AbstractContextManager[object]:
    """viser prints a banner when it starts, and a line when it stops."""
    return contextlib.redirect_stdout(io.StringIO())
