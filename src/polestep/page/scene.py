"""The rig in 3D: its URDF on a floor, its markers, its balls, and a camera that frames it."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import viser

from polestep.numerics.arrays import Array
from polestep.page.markers import Markers
from polestep.page.urdf_model import UrdfModel
from polestep.rig.definition import Rig
from polestep.rig.panel.controls import Ball, Drag, DragPhase
from polestep.rig.panel.live_state import TRUE_POSE, Point
from polestep.simulation.urdf.elements import rotation

WORLD, MARKERS = "/world", "/world/markers"
_FOV = math.radians(30)
_CELLS = (0.05, 0.1, 0.25, 0.5, 1.0, 5.0)  # m, for the grid on the floor
_FOLLOWING = 0.3  # s by which the picture trails a walking robot, which smooths its sway
_BALL_COLOUR = (28, 126, 214)


class Picture(NamedTuple):
    """A copy of all that one frame shows."""

    time: float  # s, on the monotonic clock
    signals: Mapping[str, float]
    balls: Sequence[tuple[str, Point] | None]  # each one's link and point, or None to hide it
    fallen: bool


class BallDragged(NamedTuple):
    """One moment of a drag."""

    ball: Ball
    phase: DragPhase
    drag: Drag


class Scene:
    """The world slides under a walking robot, which leaves the camera to the user."""

    def __init__(
        self,
        scene: viser.SceneApi,
        rig: Rig,
        robot: UrdfModel,
        balls: Sequence[Ball],
        on_drag: Callable[[BallDragged], None],
    ) -> None:
        self._layout, self._robot, self._on_drag = rig.page, robot, on_drag
        if rig.page.swept_joints is None:
            low, high, yaw = robot.reach()
        else:
            turned = [joint for joint in rig.page.swept_joints if joint in robot.values]
            poses = (dict.fromkeys(turned, turn * math.pi / 2) for turn in range(4))
            boxes = np.concatenate([robot.bounds(pose) for pose in poses])
            low, high, yaw = boxes.min(axis=0), boxes.max(axis=0), 0.0
        self._view = rotation((0, 0, 1), yaw) @ rig.page.view
        self._size = float(np.max(high - low))
        standing = {"base_z": -low[2]} if "base_z" in robot.values else {}
        if standing:  # a floating base is at the origin, until odometry says otherwise
            low[2], high[2] = 0.0, high[2] - low[2]
        self._corners = np.array(list(itertools.product(*zip(low, high, strict=True))))
        self._world = scene.add_frame(WORLD, show_axes=False)
        self._add_floor_and_lights(scene, low[2])
        robot.add_to(scene, WORLD)
        robot.move(standing)
        self._marker_group = scene.add_frame(MARKERS, show_axes=False)
        self.markers = Markers(scene, MARKERS, self._locate_marker)
        self._balls = [self._add_ball(scene, index, ball) for index, ball in enumerate(balls)]
        self._drawn, self._odometry_error = -math.inf, np.eye(4)

    def draw(self, picture: Picture) -> None:
        """Move the joints. A simulator's true pose goes before the one from odometry."""
        signals, robot = picture.signals, self._robot
        told = {name: signals.get(f"position/{name}", last) for name, last in robot.values.items()}
        true = {name: signals.get(f"{TRUE_POSE}/{name}", value) for name, value in told.items()}
        robot.move(true)
        self._follow([true.get("base_x", 0.0), true.get("base_y", 0.0), 0.0], picture.time)
        self._odometry_error = _on_floor(true) @ np.linalg.inv(_on_floor(told))
        self._marker_group.visible = not picture.fallen  # they would show it standing
        self.markers.draw(picture.time)
        for handle, place in zip(self._balls, picture.balls, strict=False):
            handle.visible = place is not None
            if place:
                link, point = place
                handle.position = (robot.locate(link) @ (*point, 1))[:3]

    def frame(self, camera: viser.CameraHandle, aspect: float) -> None:
        """Move a camera back until the whole rig just fits its picture."""
        back = self._view / np.linalg.norm(self._view)
        right = np.cross((0, 0, 1), back) / math.hypot(*back[:2])
        centre = self._corners.mean(axis=0)
        axes = np.array([right, np.cross(back, right), back])
        across, up, near = axes @ (self._corners - centre).T
        spread = np.maximum(np.abs(across) / max(aspect, 0.2), np.abs(up))
        distances = near + self._layout.margin * spread / math.tan(_FOV / 2)
        camera.fov, camera.near = _FOV, self._size / 50
        camera.position = centre + back * np.max(distances)
        camera.look_at = centre

    def remove(self) -> None:
        """Take everything off the page."""
        self._world.remove()

    def _add_floor_and_lights(self, scene: viser.SceneApi, height: float) -> None:
        cell = min(_CELLS, key=lambda side: abs(side - self._size / 6))
        scene.add_grid(
            f"{WORLD}/floor",
            infinite_grid=True,
            cell_size=cell,
            section_size=5 * cell,
            cell_color=(226, 230, 235),
            section_color=(200, 206, 214),
            fade_distance=7 * self._size,
            position=(0.0, 0.0, height - self._size / 300),
        )
        # Plain lights cost far less than viser's environment map where there is no GPU.
        scene.configure_environment_map(None)
        scene.add_light_ambient(f"{WORLD}/ambient", intensity=1.3)
        scene.add_light_directional("/front", intensity=1.7, position=(1.0, -3.0, 1.5))

    def _add_ball(self, scene: viser.SceneApi, index: int, ball: Ball) -> viser.IcosphereHandle:
        async def on_drag(event: Any) -> None:  # a coroutine, so that viser runs it on its loop
            to_frame = np.linalg.inv(self._robot.locate(ball.frame))
            seen = np.array([event.end_position, event.client.camera.position], float)
            if np.isfinite(seen).all():
                in_world = seen - self._world.position
                pointer, eye = ((to_frame @ (*point, 1))[:3].tolist() for point in in_world)
                drag = Drag(tuple(pointer), tuple(eye))
                self._on_drag(BallDragged(ball, event.phase, drag))

        handle = scene.add_icosphere(
            f"{WORLD}/ball{index}",
            ball.radius * self._size,
            _BALL_COLOUR,
            opacity=0.55,
            cast_shadow=False,
            visible=False,
        )
        handle.on_drag(on_drag)
        return handle

    def _follow(self, walked: list[float], now: float) -> None:
        share, self._drawn = -math.expm1((self._drawn - now) / _FOLLOWING), now
        if np.abs(lag := self._world.position + walked).max() > self._size / 1000:
            self._world.position = self._world.position - share * lag

    def _locate_marker(self, frame: str) -> Array:
        """Markers in the fixed frame come from odometry, so they move with its error."""
        return self._robot.locate(frame) if self._robot.has_parent(frame) else self._odometry_error


def _on_floor(joints: Mapping[str, float]) -> Array:
    """Return a walking base's place and heading on the floor, as a 4 × 4 matrix."""
    x, y, yaw = (joints.get(name, 0.0) for name in ("base_x", "base_y", "base_yaw"))
    c, s = math.cos(yaw), math.sin(yaw)
    return np.array([[c, -s, 0, x], [s, c, 0, y], [0, 0, 1, 0], [0, 0, 0, 1]])
