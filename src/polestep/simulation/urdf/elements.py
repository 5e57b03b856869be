"""Read the values in a URDF's XML elements. An error names the link or the joint."""

import math
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from polestep.numerics.arrays import Array, Pair, Vector
from polestep.settings.errors import UserError, suggest
from polestep.simulation.urdf.transforms import rotation as rotation
from polestep.simulation.urdf.transforms import rpy_to_matrix

# The types of joint that have one position.
TURNING = ("revolute", "continuous")
SLIDING = ("prismatic",)

_LARGEST = 1e150  # so that a number's square is still finite


def label(element: Element) -> str:
    """Return an element's tag and name for a message, such as `joint elbow`."""
    return f"{element.tag} {element.get('name', '')[:100]}"


def attribute(element: Element, child: str, name: str) -> str:
    """Return the attribute `name` of the first element at the path `child`, or an empty string."""
    found = element.find(child)
    return "" if found is None else found.get(name, "")


def numbers(element: Element, child: str, name: str, default: Vector) -> Array:
    """Return the numbers in a child's attribute, or `default` if the attribute is absent.

    Raises UserError unless there are as many numbers as `default` has.
    """
    text = attribute(element, child, name).strip()
    if not text:
        return np.array(default, dtype=float)
    try:
        values = np.array([float(word) for word in text.split()])
    except ValueError:
        values = np.empty(0)
    if len(values) == len(default) and (np.abs(values) < _LARGEST).all():
        return values

    tag = child.rpartition("/")[2]
    wanted = "a number" if len(default) == 1 else f"{len(default)} numbers with spaces between"
    if "$" in text:
        advice = "if the file is a xacro, end its name in .xacro"
    else:
        advice = "write a decimal point, and no unit"
    raise UserError(
        f'{label(element)} has <{tag} {name}="{text[:60]}">, but that must be {wanted}; {advice}'
    )


def number(element: Element, child: str, name: str, default: float = 0.0) -> float:
    """Return the one number in a child's attribute, or `default` if the attribute is absent."""
    return float(numbers(element, child, name, [default])[0])


def origin(element: Element, child: str = "origin") -> Array:
    """Return the `xyz` (m) and the `rpy` (rad) of a child as a 4 × 4 pose."""
    pose = np.eye(4)
    pose[:3, :3] = rpy_to_matrix(*numbers(element, child, "rpy", (0, 0, 0)))
    pose[:3, 3] = numbers(element, child, "xyz", (0, 0, 0))
    return pose


def travel_of(joint: Element) -> Pair:
    """Return a joint's lowest and highest position (rad or m), or ±infinity if it has no limits.

    The limits 0 and 0 count as none, since CAD exporters write that.
    """
    low = number(joint, "limit", "lower")
    high = number(joint, "limit", "upper")
    if joint.get("type") == "continuous" or (low == 0 and high == 0):
        return -math.inf, math.inf
    if low >= high:
        raise UserError(
            f"{label(joint)} has the limits {low:g} to {high:g}; put lower below upper, "
            "or make the joint fixed"
        )
    return low, high


def axis_of(joint: Element) -> Array:
    """Return a joint's unit axis, or raise UserError."""
    axis = numbers(joint, "axis", "xyz", (1, 0, 0))
    if not (length := np.linalg.norm(axis)):
        raise UserError(f"{label(joint)} has the axis 0 0 0; give it a direction, such as 0 1 0")
    return axis / length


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
