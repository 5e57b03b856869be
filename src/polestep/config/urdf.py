"""Expand a rig's xacro with its settings. Each dotted key is an argument: `$(arg model.l1)`."""

import re
from typing import Any
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

from polestep.config.loader import Config
from polestep.errors import UserError, suggest
from polestep.rig import Rig


def build_urdf(config: Config, fixed_base: bool = False) -> str:
    """Return the URDF's text, or raise UserError. `fixed_base` holds a walking robot in place."""
    import xacro

    rig = config.rig
    if not rig.urdf:
        raise UserError(
            f"The {rig.name} is not a shipped rig, and its robot_description is missing."
        )
    values = config.parameters(rig.physics or rig.plant) | {"fixed_base": fixed_base}
    try:
        document = xacro.process_file(
            str(rig.urdf), mappings={key: str(value) for key, value in values.items()}
        )
    except (xacro.XacroException, ExpatError) as error:
        advice = ""
        if missing := re.search(r"substitution argument (\S+)", str(error)):
            advice = f"; {suggest(missing[1], values)}"
        raise UserError(f"{rig.urdf}: {error}{advice}") from None
    _check_joints(rig, document)
    return str(document.documentElement.toprettyxml(indent="  "))


def root_link(urdf: str) -> str:
    """Return the link that is no joint's child, or nothing if the text is no URDF."""
    try:
        robot = ElementTree.fromstring(urdf)
    except ElementTree.ParseError:
        return ""
    children = {child.get("link") for child in robot.iterfind("joint/child")}
    links = (link.get("name", "") for link in robot.iterfind("link"))
    return next((link for link in links if link not in children), "")


def _check_joints(rig: Rig, document: Any) -> None:
    """A joint that the URDF lacks, or has as another type, would be drawn wrongly in silence."""
    joints = document.getElementsByTagName("joint")
    types = {
        j.getAttribute("name"): j.getAttribute("type") for j in joints if j.hasAttribute("type")
    }
    for name in rig.joints:
        if name not in types:
            raise UserError(f"{rig.urdf} has no joint {name}. Give it the model's joint names.")
        wanted = ("prismatic",) if name in rig.sliding_joints else ("continuous", "revolute")
        if types[name] not in wanted:
            raise UserError(
                f"{rig.urdf}: {name} is {types[name]} here, but {wanted[0]} in the model. "
                "Change its type, or the model's sliding_joints."
            )
