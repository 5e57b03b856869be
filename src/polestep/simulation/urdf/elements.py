"""The values in a URDF's elements, and its tree of links and joints."""

import math
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from polestep.numerics.arrays import Array, Pair, Vector
from polestep.settings.errors import UserError, suggest

TURNING, SLIDING = ("revolute", "continuous"), ("prismatic",)
_LARGEST = 1e150  # so that a square is still a number


def label(element: Element) -> str:
    """Return a link or a joint as a message names it."""
    return f"{element.tag} {element.get('name', '')[:100]}"


def attribute(element: Element, child: str, name: str) -> str:
    """Return an attribute of the first such child, or nothing."""
    found = element.find(child)
    return "" if found is None else found.get(name, "")


def numbers(element: Element, child: str, name: str, default: Vector) -> Array:
    """Return as many numbers from a child's attribute as `default` has, or raise UserError."""
    if not (text := attribute(element, child, name).strip()):
        return np.array(default, dtype=float)
    try:
        values = np.array([float(word) for word in text.split()])
    except ValueError:
        values = np.empty(0)
    if len(values) != len(default) or not (np.abs(values) < _LARGEST).all():
        wanted = "a number" if len(default) == 1 else f"{len(default)} numbers with spaces between"
        advice = "write a decimal point, and no unit"
        if "$" in text:
            advice = "if the file is a xacro, end its name in .xacro"
        raise UserError(
            f'{label(element)} has <{child.rpartition("/")[2]} {name}="{text[:60]}">, '
            f"but that must be {wanted}; {advice}"
        )
    return values


def number(element: Element, child: str, name: str, default: float = 0.0) -> float:
    """Like `numbers`, for one."""
    return float(numbers(element, child, name, [default])[0])


def rotation(axis: Vector, angle: float) -> Array:
    """Return Rodrigues' R = a aᵀ + (1 − a aᵀ) cos θ + [a]× sin θ, for a unit axis a."""
    along = np.outer(axis, axis)
    turned = (np.eye(3) - along) * math.cos(angle) + np.cross(np.eye(3), axis) * math.sin(angle)
    return np.asarray(along + turned)


def origin(element: Element, child: str = "origin") -> Array:
    """Return a pose as a 4 × 4 matrix. Its rpy turns about the fixed x, y and z, in that order."""
    transform, angles = np.eye(4), numbers(element, child, "rpy", (0, 0, 0))
    for axis, angle in zip(np.eye(3), angles, strict=True):
        transform[:3, :3] = rotation(axis, angle) @ transform[:3, :3]
    transform[:3, 3] = numbers(element, child, "xyz", (0, 0, 0))
    return transform


def axis_of(joint: Element) -> Array:
    """Return a joint's unit axis, or raise UserError."""
    axis = numbers(joint, "axis", "xyz", (1, 0, 0))
    if not (length := np.linalg.norm(axis)):
        raise UserError(f"{label(joint)} has the axis 0 0 0; give it a direction, such as 0 1 0")
    return axis / length


def travel_of(joint: Element) -> Pair:
    """Return a joint's lowest and highest position. Exporters write 0 and 0 for no limit."""
    low, high = (number(joint, "limit", end) for end in ("lower", "upper"))
    if joint.get("type") == "continuous" or low == high == 0:
        return -math.inf, math.inf
    if low >= high:
        raise UserError(
            f"{label(joint)} has the limits {low:g} to {high:g}; put lower below upper, "
            "or make the joint fixed"
        )
    return low, high


def moving_joints(robot: Element) -> list[Element]:
    """Return the joints that turn or slide, from the root outwards."""
    return [joint for joint in joints_from_root(robot) if joint.get("type") in TURNING + SLIDING]


def joints_from_root(robot: Element) -> Iterator[Element]:
    """Yield every joint after the one that carries it, branch by branch, or raise UserError."""
    links = _by_name(robot, "link")
    hanging_on: dict[str, list[Element]] = {name: [] for name in links}
    carried_by: dict[str, Element] = {}
    for joint in _by_name(robot, "joint").values():
        parent, child = (attribute(joint, end, "link") for end in ("parent", "child"))
        for end, link in (("parent", parent), ("child", child)):
            if link not in links:
                raise UserError(
                    f"{label(joint)} has the {end} {link[:100]!r}, which is no link; "
                    f"{suggest(link, list(links)[:50])}"
                )
        if child in carried_by:
            raise UserError(
                f"link {child} hangs on both {label(carried_by[child])} and {label(joint)}, "
                "but the links must form a tree; remove one"
            )
        carried_by[child] = joint
        hanging_on[parent].append(joint)
    roots = [name for name in links if name not in carried_by]
    if len(roots) > 1:
        raise UserError(f"no joint joins link {roots[1]} to link {roots[0]}; add a fixed one")
    waiting = hanging_on[roots[0]][::-1] if roots else []
    while waiting:
        yield (joint := waiting.pop())
        child = attribute(joint, "child", "link")
        del carried_by[child]
        waiting += hanging_on[child][::-1]
    if carried_by:
        raise UserError(f"link {next(iter(carried_by))} is in a loop of joints; open the loop")


def root_link(urdf: str) -> str:
    """Return the link that is no joint's child, or nothing if the text is no URDF."""
    try:
        robot = ElementTree.fromstring(urdf)
    except ElementTree.ParseError:
        return ""
    children = {child.get("link") for child in robot.iterfind("joint/child")}
    links = (link.get("name", "") for link in robot.iterfind("link"))
    return next((link for link in links if link not in children), "")


def _by_name(robot: Element, tag: str) -> dict[str, Element]:
    found: dict[str, Element] = {}
    for element in robot.iterfind(tag):
        if not (name := element.get("name", "")):
            raise UserError(f"a <{tag}> has no name; give it one")
        if name in found:
            raise UserError(f"there is more than one {label(element)}; rename one")
        found[name] = element
    return found
