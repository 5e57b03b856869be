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

from polestep.page.markers import Markers
from polestep.page.scene import BallDragged, Picture, Scene
from polestep.page.urdf_model import UrdfModel
from polestep.page.viser_internals import listening_on
from polestep.rig.definition import Rig
from polestep.rig.panel.controls import Ball
from polestep.settings.errors import UserError
from polestep.settings.optional import how_to_install

_DRAGS_KEPT = 50
_LAST_WORK = 3.0  # s for which the end waits for a scene that is being built
_NEW_SHAPE = 0.15  # the change in a picture's proportions at which the camera frames it anew


class Viewer:
    """Listens on the Unix socket at `path`, behind the page's own server. Only `close` waits.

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
        with listening_on(listener) as calls, contextlib.redirect_stdout(io.StringIO()):  # a banner
            self._server = viser.ViserServer("127.0.0.1", 0, verbose=False)
        if not calls:
            self.close()
            raise UserError(f"This viser cannot be secured. {how_to_install('viser')}")
        self._drawing = threading.Lock()
        self._scene: Scene | None = None
        self._aspects: dict[int, float] = {}  # of each browser's picture, when it was last framed

    def show(self, rig: Rig, urdf: str, balls: Sequence[Ball]) -> None:
        """Show this rig in place of any other, or raise UserError."""
        try:
            robot = UrdfModel(urdf, rig.page.hidden_links)
            robot.bounds({}).reshape(2, 3)
        except Exception as error:  # yourdfpy passes on whatever its parsers raise
            raise UserError(f"it is no URDF of the {rig.name} ({error!r})") from None
        self._on_loop(self._replace_scene, rig, robot, balls)

    def take_markers(self, markers: Sequence[Any]) -> None:
        """Keep markers for the next picture."""
        self._on_loop(self._with_markers, lambda kept: kept.take(markers))

    def clear_markers(self) -> None:
        """Leave every marker out of the next picture."""
        self._on_loop(self._with_markers, Markers.clear)

    def draw(self, picture: Picture) -> None:
        """Draw a picture, unless the last one is still being drawn."""
        if self._drawing.acquire(blocking=False):
            self._on_loop(self._draw, picture)

    def close(self) -> None:
        """Stop, with no farewell on the terminal."""
        is_idle = threading.Event()
        self._on_loop(is_idle.set)
        is_idle.wait(_LAST_WORK)
        with contextlib.redirect_stdout(io.StringIO()):
            self._server.stop()
        self._folder.cleanup()

    def _on_loop(self, work: Callable[..., object], *arguments: object) -> None:
        def guarded() -> None:
            try:
                work(*arguments)
            except Exception as error:  # the controls must outlive any fault in the picture
                self.failures.append(f"The 3-D view has failed: {error!r}")

        self._server.get_event_loop().call_soon_threadsafe(guarded)

    def _with_markers(self, work: Callable[[Markers], None]) -> None:
        if self._scene:
            work(self._scene.markers)

    def _replace_scene(self, rig: Rig, robot: UrdfModel, balls: Sequence[Ball]) -> None:
        if self._scene:
            self._scene.remove()
        self._scene, self._aspects = None, {}
        self._scene = Scene(self._server.scene, rig, robot, balls, self.drags.append)

    def _draw(self, picture: Picture) -> None:
        self._drawing.release()
        if self._scene and (clients := self._server.get_clients()):
            with self._server.atomic():
                self._scene.draw(picture)
            self._aspects = {key: self._aspects.get(key, 0.0) for key in clients}
            for key, client in clients.items():
                width, height = client.camera.image_width, client.camera.image_height
                aspect, last = max(width, 1) / max(height, 1), self._aspects[key]
                if abs(aspect - last) > _NEW_SHAPE * last:
                    self._aspects[key] = aspect
                    self._scene.frame(client.camera, aspect)
