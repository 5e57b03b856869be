"""Draw a rig from the side, with each of its URDF's visuals as a convex shape. It needs no GPU."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.spatial import ConvexHull

from polestep.numerics.arrays import Array, Vector
from polestep.rig.config.loader import Config
from polestep.rig.config.urdf import build_urdf
from polestep.settings.errors import UserError
from polestep.settings.optional import require
from polestep.simulation.urdf.elements import rotation
from polestep.simulation.urdf.shapes import Shapes

_SIZE, _DPI = (6.4, 4.8), 100  # inches, so 640 × 480 pixels
_MARGIN = 0.06  # of the rig's size


class SideView:
    """Looks along +y, or along −x if that shows more. It has room for each of the `poses`."""

    def __init__(self, config: Config, poses: Iterable[Vector]) -> None:
        urdf = build_urdf(config)
        if "<mesh" in urdf:
            require("Drawing a mesh", "trimesh")
        self._joints, self._shapes = config.rig.joints, Shapes(urdf, config.rig.page.hidden_links)
        if not self._shapes.visuals:
            raise UserError("the URDF has no <visual> that can be drawn; give its links some")
        self._to_view = rotation((0, 0, 1), -self._shapes.reach().yaw)
        figure = Figure(_SIZE, _DPI)
        self._canvas: Any = FigureCanvasAgg(figure)
        axes = figure.add_axes((0, 0, 1, 1))
        axes.set_axis_off()
        axes.set_aspect("equal", adjustable="datalim")
        axes.margins(_MARGIN)
        self._polygons = PolyCollection([], edgecolors="face", linewidths=0.3)
        axes.add_collection(self._polygons, autolim=False)
        for pose in poses:
            for points in self._placed(pose):
                axes.update_datalim(points[[0, 2]].T)
        axes.autoscale_view()
        self._caption = figure.text(0.03, 0.94, "", size=12, color="#495057", family="monospace")

    def draw(self, pose: Vector, time: float) -> NDArray[np.uint8]:
        """Return the picture for the joints' positions, as rows of RGB pixels."""
        placed = self._placed(pose)
        far_to_near = sorted(range(len(placed)), key=lambda index: -placed[index][1].min())
        outlines = [placed[index][[0, 2]].T for index in far_to_near]
        self._polygons.set_verts([p[ConvexHull(p, qhull_options="QJ").vertices] for p in outlines])
        visuals = self._shapes.visuals
        self._polygons.set_facecolor([tuple(visuals[index].colour) for index in far_to_near])
        self._caption.set_text(f"{time:.2f} s")
        self._canvas.draw()
        return np.array(self._canvas.buffer_rgba())[:, :, :3]

    def _placed(self, pose: Vector) -> list[Array]:
        """Return each shape's points, with x to the right and y away from the eye."""
        placed = self._shapes.placed(dict(zip(self._joints, pose, strict=True)))
        return [self._to_view @ points[:3] for points in placed]
