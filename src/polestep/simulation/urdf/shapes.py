"""Where a URDF's shapes are in a pose, and from which side its motion is best seen."""

import importlib.util
import itertools
import math
from collections.abc import Container, Iterator, Mapping
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from polestep.numerics.arrays import Array
from polestep.simulation.urdf import elements
from polestep.simulation.urdf.elements import attribute, number, numbers
from polestep.simulation.urdf.files import find_mesh

_GREY = (0.6, 0.6, 0.6, 1.0)
_ROUND = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_POSES = 200
_MESH_POINTS = 200


class Shape(NamedTuple):
    """One visual, as the hull of some points."""

    link: str
    points: Array  # in the link's frame, a column (x, y, z, 1) for each
    colour: Array


class Reach(NamedTuple):
    """The box that a robot can sweep."""

    low: Array
    high: Array
    yaw: float  # the turn about z from a view along +y to one that shows more of the motion


class Shapes:
    """`visuals` has each one outside the hidden links. A mesh needs trimesh, or is left out."""

    def __init__(self, urdf: str, hidden_links: Container[str] = ()) -> None:
        self._robot, self._root = ElementTree.fromstring(urdf), elements.root_link(urdf)
        self.visuals = [shape for shape in _visuals(self._robot) if shape.link not in hidden_links]
        self._origins = {j: elements.origin(j) for j in elements.joints_from_root(self._robot)}

    def placed(self, positions: Mapping[str, float]) -> list[Array]:
        """Return each visual's points in the root link's frame."""
        frames = self._frames(positions)
        return [frames[shape.link] @ shape.points for shape in self.visuals]

    def reach(self) -> Reach:
        """Find it from seeded poses within the joints' limits."""
        joints, random = elements.moving_joints(self._robot), np.random.default_rng(0)
        clouds = []
        for _ in range(_POSES):
            frames = self._frames({j.get("name", ""): _any_position(j, random) for j in joints})
            origins = [frame[:, 3:] for frame in frames.values()]
            clouds.append(np.hstack([*origins, *(frames[s.link] @ s.points for s in self.visuals)]))
        points = np.array(clouds)[:, :3]
        along_x, along_y, _ = np.ptp(points, axis=0).max(axis=1)
        yaw = math.pi / 2 if along_y > 1.5 * along_x else 0.0
        return Reach(points.min(axis=(0, 2)), points.max(axis=(0, 2)), yaw)

    def _frames(self, positions: Mapping[str, float]) -> dict[str, Array]:
        frames = {self._root: np.eye(4)}
        for joint, origin in self._origins.items():
            parent, child = (attribute(joint, end, "link") for end in ("parent", "child"))
            motion = _motion(joint, positions.get(joint.get("name", ""), 0.0))
            frames[child] = frames[parent] @ origin @ motion
        return frames


def _any_position(joint: Element, random: np.random.Generator) -> float:
    low, high = elements.travel_of(joint)
    if high - low > 100:  # which is to say, it has no limits
        low, high = (-0.5, 0.5) if joint.get("type") in elements.SLIDING else (-math.pi, math.pi)
    return float(random.uniform(low, high))


def _motion(joint: Element, position: float) -> Array:
    transform = np.eye(4)
    if position and joint.get("type") in elements.SLIDING:
        transform[:3, 3] = position * elements.axis_of(joint)
    elif position:
        transform[:3, :3] = elements.rotation(elements.axis_of(joint), position)
    return transform


def _visuals(robot: Element) -> Iterator[Shape]:
    materials = (m for m in robot.iter("material") if m.find("color") is not None)
    colours = {m.get("name"): numbers(m, "color", "rgba", _GREY) for m in materials}
    for link in robot.iterfind("link"):
        for visual in link.iterfind("visual"):
            named = colours.get(attribute(visual, "material", "name"), _GREY)
            colour = numbers(visual, "material/color", "rgba", named).clip(0, 1)
            if points := _outline(visual):
                in_link = elements.origin(visual) @ np.array([(*point, 1.0) for point in points]).T
                yield Shape(link.get("name", ""), in_link, colour)


def _outline(visual: Element) -> list[tuple[float, ...]]:
    """Return points whose hull is the shape."""
    if (size := numbers(visual, "geometry/box", "size", (0, 0, 0))).any():
        return list(itertools.product(*((-edge / 2, edge / 2) for edge in size)))
    if radius := number(visual, "geometry/cylinder", "radius"):
        half = number(visual, "geometry/cylinder", "length") / 2
        rings = [(radius, -half), (radius, half)]
    elif radius := number(visual, "geometry/sphere", "radius"):
        rings = [(radius * np.sin(angle), radius * np.cos(angle)) for angle in _ROUND[:13]]
    else:
        return _mesh_outline(visual)
    return [(r * np.cos(angle), r * np.sin(angle), z) for r, z in rings for angle in _ROUND]


def _mesh_outline(visual: Element) -> list[tuple[float, ...]]:
    """Return the vertices that lie furthest out, in many directions."""
    path = find_mesh(attribute(visual, "geometry/mesh", "filename"))
    if not (path and importlib.util.find_spec("trimesh")):
        return []
    import trimesh

    try:
        vertices = np.array(trimesh.load_mesh(path).vertices)
        directions = np.random.default_rng(0).normal(size=(_MESH_POINTS, 3))
        furthest = {int(np.argmax(vertices @ direction)) for direction in directions}
    except Exception:  # trimesh passes on whatever its parsers raise
        return []
    scale = numbers(visual, "geometry/mesh", "scale", (1, 1, 1))
    return [tuple(vertex * scale) for vertex in vertices[sorted(furthest)]]
