"""Rewrite the other ways of giving a value in the one form that every reader of URDF knows.

So the equations, the page and RViz all get the same machine.
"""

import math
from xml.etree.ElementTree import Element

import numpy as np

from polestep.settings.errors import UserError
from polestep.simulation.urdf.elements import label, numbers, rotation
from polestep.simulation.urdf.spelling import known_elements


def standardise(robot: Element) -> None:
    """Change a URDF in place, or raise UserError."""
    for owner, element, names in list(known_elements(robot)):
        if names.attributes and not names.children and element.tag != "joint":
            _children_to_attributes(owner, element, names.attributes.split())
        if element.tag == "origin" and "quat_xyzw" in element.attrib:
            _quaternion_to_rpy(owner, element)
    if robot.get("version") == "1.1":  # which adds the quaternions, and which older readers refuse
        del robot.attrib["version"]


def _children_to_attributes(owner: Element, element: Element, attributes: list[str]) -> None:
    """Take <dynamics><damping>0.1</damping></dynamics>, as SDF has it, for damping="0.1"."""
    for child in list(element):
        value = child.get("value", child.text or "").strip()
        if child.tag in attributes and value:
            if element.get(child.tag, value) != value:
                raise UserError(f"{label(owner)} has two values for {child.tag}; remove one")
            element.set(child.tag, value)
            element.remove(child)
    text = (element.text or "").strip()
    if text and not element.attrib:
        raise UserError(
            f"{label(owner)} has <{element.tag}>{text[:60]}</{element.tag}>, but URDF gives "
            f'values in attributes; write <{element.tag} {attributes[0]}="..."/>'
        )


def _quaternion_to_rpy(owner: Element, origin: Element) -> None:
    if "rpy" in origin.attrib:
        raise UserError(f"{label(owner)} has both rpy and quat_xyzw in an <origin>; remove one")
    holder = Element(owner.tag, owner.attrib)  # so that an error names the owner
    holder.append(origin)
    *vector, w = numbers(holder, "origin", "quat_xyzw", (0, 0, 0, 1))
    length = math.hypot(*vector)
    if not (length or w):
        raise UserError(f"{label(owner)} has the quat_xyzw 0 0 0 0; no rotation is 0 0 0 1")
    turn = rotation(np.divide(vector, length or 1.0), 2 * math.atan2(length, w))
    # R = Rz(yaw) Ry(pitch) Rx(roll). Taking the yaw out first keeps a pitch of 90° exact.
    is_vertical = math.hypot(turn[0, 0], turn[1, 0]) < 1e-12
    yaw = 0.0 if is_vertical else math.atan2(turn[1, 0], turn[0, 0])
    rest = rotation((0, 0, 1), -yaw) @ turn
    pitch = math.atan2(-rest[2, 0], rest[0, 0])
    roll = math.atan2(-rest[1, 2], rest[1, 1])
    del origin.attrib["quat_xyzw"]
    origin.set("rpy", f"{roll!r} {pitch!r} {yaw!r}")
