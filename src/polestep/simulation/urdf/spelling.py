"""Refuse a misspelt tag or attribute, which would give another machine in silence.

A URDF may hold any vendor's extensions, so an unknown name is no error by itself. It is one if it
is nearly a name of the format, and the element lacks that name.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from polestep.settings.errors import UserError, closest
from polestep.simulation.urdf.elements import label


class Names(NamedTuple):
    """What an element may hold, with spaces between the names."""

    attributes: str = ""
    children: str = ""


FORMAT = {
    "robot": Names("name", "link joint transmission ros2_control"),
    "link": Names("name", "inertial visual collision"),
    "inertial": Names("", "origin mass inertia"),
    "origin": Names("xyz rpy quat_xyzw"),
    "mass": Names("value"),
    "inertia": Names("ixx ixy ixz iyy iyz izz"),
    "visual": Names("", "origin geometry material"),
    "collision": Names("", "origin geometry"),
    "geometry": Names("", "box cylinder sphere mesh"),
    "box": Names("size"),
    "cylinder": Names("radius length"),
    "sphere": Names("radius"),
    "mesh": Names("filename scale"),
    "joint": Names("name type", "origin parent child axis limit dynamics mimic"),
    "parent": Names("link"),
    "child": Names("link"),
    "axis": Names("xyz"),
    "limit": Names("lower upper effort velocity"),
    "dynamics": Names("damping friction stiction armature"),
    "mimic": Names("joint multiplier offset"),
    "transmission": Names("", "joint"),
    "transmission/joint": Names("name"),
    "ros2_control": Names("", "joint"),
    "ros2_control/joint": Names("name", "command_interface"),
}
_REPEATED = {"link", "joint", "transmission", "visual", "collision", "command_interface"}
# What SDF, MJCF or everyday speech call the same things.
_OTHER_WORDS = {
    "pose": "origin",
    "pos": "xyz",
    "position": "xyz",
    "euler": "rpy",
    "quat": "quat_xyzw",
    "quaternion": "quat_xyzw",
    "min": "lower",
    "max": "upper",
}


def check_spelling(robot: Element) -> None:
    """Raise UserError for the first misspelt name."""
    for owner, element, names in known_elements(robot):
        tags = [child.tag for child in element]
        for tag in tags:
            if meant := _meant(tag, names.children.split(), set(tags) - _REPEATED):
                raise UserError(
                    f"{label(owner)} has the unknown tag <{tag}>; did you mean <{meant}>?"
                )
        for name in element.attrib:
            if meant := _meant(name, names.attributes.split(), element.attrib):
                raise UserError(
                    f"{label(owner)} has the unknown attribute {name} in <{element.tag}>; "
                    f"did you mean {meant}?"
                )


def known_elements(robot: Element) -> Iterator[tuple[Element, Element, Names]]:
    """Yield each element of the format, after the link or the like that it is part of."""
    waiting = [(robot, robot, FORMAT["robot"])]
    while waiting:
        owner, element, names = waiting.pop()
        yield owner, element, names
        for child in reversed(element):
            its_names = FORMAT.get(f"{element.tag}/{child.tag}", FORMAT.get(child.tag))
            if its_names and child.tag in names.children.split():
                waiting.append((child if element is robot else owner, child, its_names))


def _meant(name: str, known: list[str], present: Iterable[str]) -> str | None:
    """Return the known name that this one is a near miss of. One with a namespace is a vendor's."""
    if name in known or name.startswith("{"):
        return None
    written = name.lower()
    lacking = [each for each in known if each not in present]
    for each in lacking:
        if _OTHER_WORDS.get(written) == each or sorted(written) == sorted(each.lower()):
            return each
    for each in lacking:
        if (
            len(each) == len(written)
            and sum(a != b for a, b in zip(each, written, strict=True)) == 1
        ):
            return each
    # A longer name, such as self_collision, is another word and no slip.
    return closest(written, [each for each in lacking if abs(len(each) - len(written)) <= 2])
