"""The rig in 3D: its URDF on a floor, its markers, and a camera that frames it."""

import itertools
import math
from collections.abc import Mapping

import numpy as np
import viser

from polestep.errors import UserError
from polestep.numerics.arrays import Array
from polestep.page.markers import Markers
from polestep.page.urdf_model import UrdfModel
from polestep.rig import Rig

WORLD = "/world"
_FOV = math.radians(30)
_CELLS = (0.05, 0.1, 0.25, 0.5, 1.0, 5.0)  # m, for the grid on the floor
_FOLLOWING = 0.3  # s by which the picture trails a walking robot, which smooths its sway


class Scene:
    """The world slides under a walking robot, which leaves the camera to the user."""

    def __init__(self, server: viser.ViserServer, rig: Rig, urdf: str) -> None:
        self._layout = layout = rig.page
        swept = rig.turning_joints[:1] if layout.swept_joints is None else layout.swept_joints
        try:
            self.robot = UrdfModel(urdf, layout.hidden_links)
            poses = (dict.fromkeys(swept, turn * math.pi / 2) for turn in range(4))
            boxes = np.concatenate([self.robot.bounds(pose) for pose in poses])
        except Exception as error:  # yourdfpy passes on whatever its parsers raise
            raise UserError(f"it is no URDF of the {rig.name} ({error!r})") from None
        low, high = boxes.min(axis=0), boxes.max(axis=0)
        self.size = float(np.max(high - low))
        standing = {"base_z": -low[2]} if "base_z" in self.robot.values else {}
        if standing:  # a floating base is at the origin, until odometry says otherwise
            low[2], high[2] = 0.0, high[2] - low[2]
        self._corners = np.array(list(itertools.product(*zip(low, high, strict=True))))
        self._world = server.scene.add_frame(WORLD, show_axes=False)
        cell = min(_CELLS, key=lambda side: abs(side - self.size / 6))
        server.scene.add_grid(
            f"{WORLD}/floor",
            infinite_grid=True,
            cell_size=cell,
            section_size=5 * cell,
            cell_color=(226, 230, 235),
            section_color=(200, 206, 214),
            fade_distance=7 * self.size,
            position=(0.0, 0.0, low[2] - self.size / 300),
        )
        # Plain lights cost far less than viser's environment map where there is no GPU.
        server.scene.configure_environment_map(None)
        server.scene.add_light_ambient(f"{WORLD}/ambient", intensity=1.3)
        server.scene.add_light_directional("/front", intensity=1.7, position=(1.0, -3.0, 1.5))
        self.robot.add_to(server.scene, WORLD)
        self.robot.move(standing)
        self.markers = Markers(server.scene, WORLD, self.robot.locate)
        self._drawn = -math.inf

    def draw(self, signals: Mapping[str, float], now: float) -> None:
        """Move the joints, by the signals named `position/JOINT`."""
        joints = self.robot.values.items()
        self.robot.move({name: signals.get(f"position/{name}", last) for name, last in joints})
        walked = [signals.get("position/base_x", 0.0), signals.get("position/base_y", 0.0), 0.0]
        share, self._drawn = -math.expm1((self._drawn - now) / _FOLLOWING), now
        if np.abs(lag := self._world.position + walked).max() > self.size / 1000:
            self._world.position = self._world.position - share * lag
        self.markers.draw()

    def on_screen(self, point: Array) -> Array:
        """Return where a point of the fixed frame is in viser's own coordinates."""
        return np.asarray(point + self._world.position)

    def frame(self, camera: viser.CameraHandle) -> None:
        """Move a camera back until the whole rig just fits its picture."""
        back = np.array(self._layout.view) / np.linalg.norm(self._layout.view)
        right = np.cross((0, 0, 1), back) / math.hypot(*back[:2])
        centre = self._corners.mean(axis=0)
        axes = np.array([right, np.cross(back, right), back])
        across, up, near = axes @ (self._corners - centre).T
        spread = np.maximum(np.abs(across) / max(camera.aspect, 0.2), np.abs(up))
        distances = near + self._layout.margin * spread / math.tan(_FOV / 2)
        camera.fov, camera.near = _FOV, self.size / 50
        camera.position = centre + back * np.max(distances)
        camera.look_at = centre

    def remove(self) -> None:
        """Take everything off the page."""
        self._world.remove()
