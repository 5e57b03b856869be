"""Draw the markers that RViz would. A marker is any object with the fields of the ROS message."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import trimesh
import viser

from polestep.numerics.arrays import Array
from polestep.page.urdf_model import place

ARROW, CUBE, SPHERE, CYLINDER, LINE_STRIP, LINE_LIST, CUBE_LIST, SPHERE_LIST, POINTS = range(9)
_transforms: Any = trimesh.transformations
_DELETE, _DELETE_ALL = 2, 3
_MAX_MARKERS, _MAX_POINTS = 100, 5000
_BOX, _BALL = trimesh.creation.box(), trimesh.creation.icosphere(2, radius=0.5)
_MESHES = {CUBE: _BOX, CUBE_LIST: _BOX, SPHERE: _BALL, SPHERE_LIST: _BALL, POINTS: _BALL}
_MESHES[CYLINDER] = trimesh.creation.cylinder(0.5, 1.0)


class Markers:
    """`locate` gives a frame's pose under `parent`, as a 4 × 4 matrix."""

    def __init__(self, scene: viser.SceneApi, parent: str, locate: Callable[[str], Array]) -> None:
        self._scene, self._parent, self._locate = scene, parent, locate
        self._pending: dict[tuple[str, int], Any] = {}
        self._shown: dict[tuple[str, int, int], Any] = {}  # hidden, not removed, when deleted
        self._ends: dict[tuple[str, int], float] = {}  # when each one's lifetime is over
        self._poses: dict[tuple[str, int, int], Array] = {}

    def take(self, markers: Sequence[Any]) -> None:
        """Keep the newest of each for the next `draw`."""
        for marker in markers:
            key = marker.ns, marker.id
            if marker.action == _DELETE_ALL:
                self.clear()
            elif key in self._pending or len(self._pending) < _MAX_MARKERS:
                self._pending[key] = None if marker.action == _DELETE else marker

    def clear(self) -> None:
        """Hide them all with the next `draw`."""
        self._pending = dict.fromkeys(key[:2] for key in self._shown)

    def draw(self, now: float) -> None:
        """Send what has changed, and hide what has outlived its lifetime. `now` is in seconds."""
        expired = dict.fromkeys(key for key, end in self._ends.items() if now >= end)
        pending: dict[tuple[str, int], Any] = {**expired, **self._pending}
        self._pending = {}
        for key, marker in pending.items():
            self._ends.pop(key, None)
            shape = _shape(marker) if marker else None
            for (name, number, kind), handle in self._shown.items():
                if (name, number) == key:
                    handle.visible = shape is not None and kind == marker.type
            if shape:
                self._show((*key, marker.type), *shape, self._pose(marker))
                lifetime = marker.lifetime.sec + marker.lifetime.nanosec / 1e9
                if lifetime > 0:
                    self._ends[key] = now + lifetime

    def _show(self, key: Any, method: str, properties: dict[str, Any], pose: Any) -> None:
        if key in self._shown:
            for name, value in properties.items():
                setattr(self._shown[key], name, value)
        elif len(self._shown) < _MAX_MARKERS:
            name = f"{self._parent}/marker{len(self._shown)}"
            self._shown[key] = getattr(self._scene, method)(name, **properties)
        if key in self._shown and not np.array_equal(pose, self._poses.get(key, ())):
            self._poses[key] = pose
            place(self._shown[key], pose)

    def _pose(self, marker: Any) -> Array:
        at, turn = marker.pose.position, marker.pose.orientation
        own = _transforms.quaternion_matrix([turn.w, turn.x, turn.y, turn.z])
        own[:3, 3] = at.x, at.y, at.z
        pose = np.asarray(self._locate(marker.header.frame_id) @ own)
        return pose if np.isfinite(pose).all() else np.eye(4)


def _shape(marker: Any) -> tuple[str, dict[str, Any]] | None:
    """Return viser's method and its arguments, or None for what cannot be drawn."""
    kind, c = marker.type, marker.color
    points = np.array([(p.x, p.y, p.z) for p in marker.points[:_MAX_POINTS]], np.float32)
    scale = marker.scale.x, marker.scale.y, marker.scale.z
    if not (np.isfinite(points).all() and np.isfinite([*scale, c.r, c.g, c.b]).all()):
        return None
    colour = (255 * np.clip([c.r, c.g, c.b], 0, 1)).astype(np.uint8)
    if kind in (CUBE, SPHERE, CYLINDER):
        points = np.zeros((1, 3), np.float32)
    if kind in _MESHES and len(points):
        size = (scale[0],) * 3 if kind == POINTS else scale
        return "add_batched_meshes_simple", {
            "vertices": (_MESHES[kind].vertices * size).astype(np.float32),
            "faces": _MESHES[kind].faces.astype(np.uint32),
            "batched_wxyzs": np.tile(np.array([1, 0, 0, 0], np.float32), (len(points), 1)),
            "batched_positions": points,
            "batched_colors": colour,
            "flat_shading": _MESHES[kind] is _BOX,
            "cast_shadow": False,
            "lod": "off",
        }
    if kind == ARROW and len(points) == 2:
        head = scale[2] or 0.23 * float(np.linalg.norm(points[1] - points[0]))
        sizes = {"shaft_radius": scale[0] / 2, "head_radius": scale[1] / 2, "head_length": head}
        return "add_arrows", {"points": points[None], "colors": colour, **sizes}
    if kind in (LINE_STRIP, LINE_LIST) and len(points) >= 2:
        segments = np.stack([points[:-1], points[1:]], axis=1)[:: 1 if kind == LINE_STRIP else 2]
        return "add_line_segments", {"points": segments, "colors": colour, "thickness": scale[0]}
    return None
