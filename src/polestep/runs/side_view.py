"""Draw a rig from the side, from the boxes, cylinders and spheres of its URDF. It needs no GPU."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from polestep.config.loader import Config
from polestep.config.urdf import build_urdf, root_link
from polestep.numerics.arrays import Array, Vector

_SIZE, _DPI = (6.4, 4.8), 100  # inches, so 640 × 480 pixels
_MARGIN = 0.06  # of the rig's size
_GREY = "0.6 0.6 0.6 1"
_ROUND = np.linspace(0, 2 * np.pi, 24, endpoint=False)


class _Shape(NamedTuple):
    link: str
    points: Array  # in the link's frame, a column (x, y, z, 1) for each; the shape is their hull
    colour: Array


class SideView:
    """Looks along +y, with z up. The picture has room for each of the `poses`."""

    def __init__(self, config: Config, poses: Iterable[Vector]) -> None:
        urdf = build_urdf(config)
        self._robot, self._root = ElementTree.fromstring(urdf), root_link(urdf)
        self._joints, hidden = config.rig.joints, config.rig.page.hidden_links
        self._shapes = [shape for shape in _shapes(self._robot) if shape.link not in hidden]
        self._origins = {joint: _origin(joint) for joint in self._robot.iterfind("joint")}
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
        self._polygons.set_facecolor([tuple(self._shapes[index].colour) for index in far_to_near])
        self._caption.set_text(f"{time:.2f} s")
        self._canvas.draw()
        return np.array(self._canvas.buffer_rgba())[:, :, :3]

    def _placed(self, pose: Vector) -> list[Array]:
        """Return each shape's points in the world."""
        positions = dict(zip(self._joints, pose, strict=True))
        frames, links = {self._root: np.eye(4)}, [self._root]
        for link in links:  # which grows, from the root outwards
            for joint, origin in self._origins.items():
                if _attribute(joint, "parent", "link") == link:
                    motion = _motion(joint, positions.get(joint.get("name", ""), 0.0))
                    links.append(_attribute(joint, "child", "link"))
                    frames[links[-1]] = frames[link] @ origin @ motion
        return [frames[shape.link] @ shape.points for shape in self._shapes]


def _shapes(robot: Element) -> Iterator[_Shape]:
    colours = {m.get("name"): _attribute(m, "color", "rgba") for m in robot.iterfind("material")}
    for link in robot.iterfind("link"):
        for visual in link.iterfind("visual"):
            named = colours.get(_attribute(visual, "material", "name"))
            colour = _attribute(visual, "material/color", "rgba") or named or _GREY
            if points := _outline(visual):
                in_link = _origin(visual) @ np.array([(*point, 1.0) for point in points]).T
                yield _Shape(link.get("name", ""), in_link, _numbers(colour))


def _outline(visual: Element) -> list[tuple[float, ...]]:
    """Return points whose hull is the shape. A mesh has none."""
    if size := _attribute(visual, "geometry/box", "size"):
        return list(itertools.product(*((-edge / 2, edge / 2) for edge in _numbers(size))))
    if radius := _attribute(visual, "geometry/cylinder", "radius"):
        half = float(_attribute(visual, "geometry/cylinder", "length")) / 2
        rings = [(float(radius), -half), (float(radius), half)]
    elif radius := _attribute(visual, "geometry/sphere", "radius"):
        rings = [(float(radius) * np.sin(a), float(radius) * np.cos(a)) for a in _ROUND[:13]]
    else:
        return []
    return [(r * np.cos(angle), r * np.sin(angle), z) for r, z in rings for angle in _ROUND]


def _origin(element: Element) -> Array:
    transform = np.eye(4)
    angles = _numbers(_attribute(element, "origin", "rpy") or "0 0 0")
    transform[:3, :3] = Rotation.from_euler("xyz", angles).as_matrix()
    transform[:3, 3] = _numbers(_attribute(element, "origin", "xyz") or "0 0 0")
    return transform


def _motion(joint: Element, position: float) -> Array:
    transform = np.eye(4)
    if position:
        axis = _numbers(_attribute(joint, "axis", "xyz") or "1 0 0")
        along = position * axis / np.linalg.norm(axis)
        if joint.get("type") == "prismatic":
            transform[:3, 3] = along
        else:
            transform[:3, :3] = Rotation.from_rotvec(along).as_matrix()
    return transform


def _attribute(element: Element, child: str, name: str) -> str:
    found = element.find(child)
    return "" if found is None else found.get(name, "")


def _numbers(text: str) -> Array:
    return np.array(text.split(), dtype=float)
