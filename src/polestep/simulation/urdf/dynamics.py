"""What a URDF says about masses, friction and motors. A value that cannot be raises UserError."""

import math
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from polestep.numerics.arrays import Array
from polestep.settings.conversion import read_number
from polestep.settings.errors import UserError
from polestep.simulation.friction import check_stiction
from polestep.simulation.urdf.elements import attribute, label, number, origin

_TENSOR_NAMES = (("ixx", "ixy", "ixz"), ("ixy", "iyy", "iyz"), ("ixz", "iyz", "izz"))
# A thin rod or plate is exactly on the limit of the triangle inequality, so rounded values may be
# past it. This much is allowed, as a share of the largest moment.
_ROUNDING = 0.01


class Inertial(NamedTuple):
    """A link's <inertial>."""

    mass: float  # kg
    origin: Array  # the 4 × 4 pose in the link of a frame at the centre of mass
    inertia: Array  # 3 × 3, about the centre of mass and in that frame's axes (kg·m²)


class JointDynamics(NamedTuple):
    """A joint's friction and motor. The units are those of a turning joint."""

    damping: float  # viscous friction (N·m·s/rad)
    friction: float  # Coulomb friction (N·m)
    stiction: float  # static friction (N·m), or 0 if it is the same as `friction`
    armature: float  # the inertia that the motor's rotor adds to the joint (kg·m²)
    effort_limit: float  # N·m, or 0 if the URDF gives none


def read_inertial(link: Element) -> Inertial | None:
    """Return a link's mass and inertia, or None if it has no <inertial>."""
    if link.find("inertial") is None:
        return None
    mass = number(link, "inertial/mass", "value", math.nan)
    if math.isnan(mass):
        raise UserError(f'{label(link)} has an <inertial> with no mass; add <mass value="..."/>')
    if mass < 0:
        raise UserError(f"{label(link)} has the mass {mass:g} kg; make it 0 or more")
    for name in ("ixx", "iyy", "izz"):
        if mass > 0 and not attribute(link, "inertial/inertia", name):
            raise UserError(f"{label(link)} has no {name} in an <inertia>; a point mass has 0")

    rows = []
    for names in _TENSOR_NAMES:
        rows.append([number(link, "inertial/inertia", name) for name in names])
    inertia = np.array(rows)
    least, middle, most = np.linalg.eigvalsh(inertia)
    if least < -1e-9 * abs(most) or most - least - middle > _ROUNDING * most:
        raise UserError(
            f"{label(link)} has an impossible inertia: its principal moments are {least:.4g}, "
            f"{middle:.4g} and {most:.4g} kg·m². None may be below 0, or above the sum of the "
            "other two. A thin rod along z has ixx = iyy = m l² / 12, and izz = 0"
        )
    return Inertial(mass, origin(link, "inertial/origin"), inertia)


def read_joint_dynamics(robot: Element, joint: Element) -> JointDynamics:
    """Return the values in a joint, and in the <transmission> and <ros2_control> that name it."""
    damping = number(joint, "dynamics", "damping")
    friction = number(joint, "dynamics", "friction")
    if min(damping, friction) < 0:
        raise UserError(f"{label(joint)} has a damping or a friction below 0; make it positive")
    stiction = number(joint, "dynamics", "stiction")
    check_stiction(f"the stiction of {label(joint)}", stiction, friction)
    armature = _armature(robot, joint)
    return JointDynamics(damping, friction, stiction, armature, _effort_limit(robot, joint))


def joints_named_as_driven(robot: Element) -> list[str]:
    """Return the joints that have a <transmission>, or a command interface in <ros2_control>."""
    entries = robot.findall(".//transmission/joint")
    entries += robot.findall("ros2_control/joint[command_interface]")
    return [entry.get("name", "") for entry in entries]


def _armature(robot: Element, joint: Element) -> float:
    """Return a joint's `armature`, or else N² J of each rotor J that drives it through a gear N."""
    reflected_inertia = 0.0
    for transmission in robot.iterfind("transmission"):
        if attribute(transmission, "joint", "name") != joint.get("name"):
            continue
        rotor_inertia = _actuator_value(transmission, "rotor_inertia", 0.0)
        if rotor_inertia:
            reduction = _actuator_value(transmission, "mechanicalReduction", 1.0)
            gear_ratio = _actuator_value(transmission, "gear_ratio", reduction)
            reflected_inertia += gear_ratio**2 * rotor_inertia
    armature = number(joint, "dynamics", "armature", reflected_inertia)
    if armature < 0:
        raise UserError(f"{label(joint)} has a rotor inertia below 0; make it positive")
    return armature


def _actuator_value(transmission: Element, tag: str, default: float) -> float:
    """Return the number in a tag of any namespace, which is its `value` or else its text."""
    found = transmission.find(f".//{{*}}{tag}")
    if found is None:
        return default
    return read_number(f"the {tag} of {label(transmission)}", found.get("value", found.text))


def _effort_limit(robot: Element, joint: Element) -> float:
    """Return a joint's <limit effort>, or else the `max` of its ros2_control command, or 0."""
    effort = number(joint, "limit", "effort")
    if effort > 0:
        return effort
    for entry in robot.iterfind("ros2_control/joint"):
        text = entry.findtext("command_interface[@name='effort']/param[@name='max']")
        if text and entry.get("name") == joint.get("name"):
            try:
                return abs(float(text))
            except ValueError:
                raise UserError(f"the max effort of {label(joint)} must be a number") from None
    return 0.0
