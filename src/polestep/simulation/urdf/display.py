"""Make a user's URDF fit to be shown, by robot_state_publisher, RViz and the page alike."""

import functools
import logging
import math
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from polestep.numerics.arrays import Array, Vector
from polestep.settings.errors import UserError, one_line
from polestep.simulation.urdf import elements
from polestep.simulation.urdf.files import mesh_file, read_urdf

_COLOURS = ("0.13 0.42 0.85 1", "0.98 0.75 0.15 1", "0.86 0.2 0.18 1", "0.2 0.65 0.4 1")
_THICKNESS = 0.03  # of the longest rod
_NO_LIMIT = 1e9
_MAX_BYTES_OF_ALL_MESHES = 200_000_000


def urdf_to_show(path: Path, arguments: Mapping[str, object] | None = None) -> str:
    """Return the URDF with full paths to its meshes, and with rods if it has nothing to draw."""
    return _completed(read_urdf(path, arguments), path.parent)


@functools.lru_cache(maxsize=8)  # so that a missing mesh is reported once
def _completed(urdf: str, folder: Path) -> str:
    robot = ElementTree.fromstring(urdf)
    robot.set("name", robot.get("name") or "robot")
    _locate_meshes(robot, folder)
    for joint in robot.iterfind("joint"):
        if joint.get("type") in elements.TURNING + elements.SLIDING:
            _complete_limit(joint)
    if robot.find("link/visual") is None:
        _add_rods(robot)
    ElementTree.indent(robot)
    return ElementTree.tostring(robot, encoding="unicode") + "\n"


def _locate_meshes(robot: Element, folder: Path) -> None:
    """RViz takes no relative path, and no package that is not installed."""
    bytes_left = _MAX_BYTES_OF_ALL_MESHES
    for link in robot.iterfind("link"):
        for shape in [*link.iterfind("visual"), *link.iterfind("collision")]:
            mesh = shape.find("geometry/mesh")
            if mesh is None:
                continue
            name = mesh.get("filename", "")
            try:
                path = mesh_file(name, folder)
                size = path.stat().st_size if shape.tag == "visual" else 0
                if size > bytes_left:
                    limit = f"{_MAX_BYTES_OF_ALL_MESHES / 1e6:g} MB"
                    raise UserError(f"The meshes are over {limit} in all, so simplify them")
            except UserError as advice:
                link.remove(shape)
                if shape.tag == "visual":
                    problem = f"{elements.label(link)} is drawn without its mesh {name[:200]}"
                    logging.getLogger("polestep").warning(one_line(f"{problem}. {advice}."))
            else:
                mesh.set("filename", f"file://{path}")
                bytes_left -= size


def _complete_limit(joint: Element) -> None:
    """urdfdom insists on some attributes that have no bearing on a picture."""
    unlimited = math.isinf(elements.travel_of(joint)[1])
    if unlimited and joint.get("type") == "revolute":
        joint.set("type", "continuous")
    if (limit := joint.find("limit")) is None:
        limit = SubElement(joint, "limit")
    if unlimited and joint.get("type") == "prismatic":
        limit.attrib |= {"lower": f"{-_NO_LIMIT:g}", "upper": f"{_NO_LIMIT:g}"}
    limit.attrib = {"effort": "0", "velocity": "0"} | limit.attrib


def _add_rods(robot: Element) -> None:
    """Draw a ball at each centre of mass, and rods to it and to the joints that a link carries."""
    ends: dict[Element, list[Array]] = {}
    for link in robot.iterfind("link"):
        joints = robot.iterfind("joint")
        carried = [j for j in joints if elements.attribute(j, "parent", "link") == link.get("name")]
        ends[link] = [elements.origin(joint)[:3, 3] for joint in carried]
        ends[link].append(elements.origin(link, "inertial/origin")[:3, 3])
    longest = max(float(np.linalg.norm(end)) for points in ends.values() for end in points)
    radius = _THICKNESS * (longest or 1.0)
    for index, (link, points) in enumerate(ends.items()):
        colour = index % len(_COLOURS)
        _add_visual(link, colour, points[-1], (0, 0, 0), "sphere", radius=3 * radius)
        for end in filter(np.any, points):
            length = float(np.linalg.norm(end))
            rpy = 0, math.acos(end[2] / length), math.atan2(end[1], end[0])
            _add_visual(link, colour, end / 2, rpy, "cylinder", radius=radius, length=length)


def _add_visual(
    link: Element, colour: int, xyz: Vector, rpy: Vector, shape: str, **sizes: float
) -> None:
    visual = SubElement(link, "visual")
    SubElement(visual, "origin", xyz=" ".join(map(str, xyz)), rpy=" ".join(map(str, rpy)))
    SubElement(SubElement(visual, "geometry"), shape, {k: str(v) for k, v in sizes.items()})
    material = SubElement(visual, "material", name=f"polestep_{colour}")
    SubElement(material, "color", rgba=_COLOURS[colour])
