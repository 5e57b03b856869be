"""From a URDF's links to rigid bodies: one for each moving joint, with all that is fixed to it."""

import math
from dataclasses import dataclass, replace
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from polestep.numerics.arrays import Array, Pair
from polestep.settings.errors import UserError, suggest
from polestep.settings.fields import read_number
from polestep.simulation.friction import check_stiction
from polestep.simulation.urdf import elements
from polestep.simulation.urdf.elements import attribute, label, number

MAX_JOINTS = 4
BASE = -1  # in the place of a body's index
_KINDS = (*elements.TURNING, *elements.SLIDING, "fixed")
_MOMENTS = (("ixx", "ixy", "ixz"), ("ixy", "iyy", "iyz"), ("ixz", "iyz", "izz"))
_ROUNDING = 0.01  # of the largest moment: a thin rod or plate has no room at all for rounding

Triple = tuple[Any, Any, Any]  # numbers, or the symbols that stand for them
Rows = tuple[Triple, Triple, Triple]


@dataclass(frozen=True, kw_only=True)
class JointedBody:
    """A joint and what it moves. The body's frame is the child link's."""

    link: str
    joint: str
    parent: int
    rotation: Rows  # of the frame in the parent body's, with the joint at 0
    offset: Triple  # of the frame, likewise
    axis: Triple
    slides: bool
    mass: Any = 0.0
    centre: Triple = (0.0, 0.0, 0.0)  # of mass
    inertia: Rows = ((0.0, 0.0, 0.0),) * 3  # about that centre
    armature: Any  # what the motor's rotor adds to the joint's own inertia, or to its mass
    damping: float  # viscous
    friction: float  # Coulomb
    stiction: float  # the static level, or 0 for the same
    travel: Pair
    effort_limit: float  # 0 if the URDF gives none


def read_bodies(robot: Element) -> tuple[JointedBody, ...]:
    """Return the bodies from the root outwards, or raise UserError."""
    joints = list(elements.joints_from_root(robot))
    links = {link.get("name", ""): link for link in robot.iterfind("link")}
    places: dict[str, tuple[int, Array]] = {}  # each link's body, and its pose in that
    bodies: list[JointedBody] = []
    for joint in joints:
        parent, pose = places.get(attribute(joint, "parent", "link"), (BASE, np.eye(4)))
        child, pose = attribute(joint, "child", "link"), pose @ elements.origin(joint)
        _check_joint(joint, child, len(bodies))
        if joint.get("type") != "fixed":
            bodies.append(_massless_body(robot, joint, parent, pose))
            parent, pose = len(bodies) - 1, np.eye(4)
        places[child] = parent, pose
        if parent != BASE and links[child].find("inertial") is not None:
            bodies[parent] = _with_mass_of(links[child], pose, bodies[parent])
    if not bodies:
        raise UserError("no joint moves; make one continuous, revolute or prismatic")
    for index, body in enumerate(bodies):
        has_children = any(other.parent == index for other in bodies)
        if not (has_children or body.mass or np.any(body.inertia) or body.armature):
            raise UserError(
                f"link {body.link} has no mass, and carries none, so joint {body.joint} has "
                "nothing to move; give the link an <inertial>, or make the joint fixed"
            )
    return tuple(bodies)


def read_motors(robot: Element, bodies: tuple[JointedBody, ...]) -> list[str]:
    """Return the joints that the URDF drives."""
    named = [
        *robot.iterfind(".//transmission/joint"),
        *robot.iterfind("ros2_control/joint[command_interface]"),
    ]
    if named:
        return [body.joint for body in bodies if body.joint in (j.get("name") for j in named)]
    return [body.joint for body in bodies if body.effort_limit]


def _check_joint(joint: Element, child: str, moving_so_far: int) -> None:
    kind, where = joint.get("type", ""), f"link {child} hangs on {label(joint)}"
    if kind in ("floating", "planar"):
        raise UserError(
            f"{where}, which is {kind}, but the base must be fixed; make the joint fixed, or "
            "build it from prismatic and continuous ones"
        )
    if kind not in _KINDS:
        raise UserError(f"{where}, whose type {kind[:40]!r} is unknown; {suggest(kind, _KINDS)}")
    if kind != "fixed" and joint.find("mimic") is not None:
        raise UserError(
            f"{where}, which mimics another, but each joint must move by itself; "
            "remove the <mimic>, or make the joint fixed"
        )
    if kind != "fixed" and moving_so_far == MAX_JOINTS:
        raise UserError(
            f"{where}, which is one too many: the limit is {MAX_JOINTS} moving joints; "
            "make the others fixed"
        )


def _massless_body(robot: Element, joint: Element, parent: int, pose: Array) -> JointedBody:
    damping, friction = (number(joint, "dynamics", name) for name in ("damping", "friction"))
    if min(damping, friction) < 0:
        raise UserError(f"{label(joint)} has a damping or a friction below 0; make it positive")
    stiction = number(joint, "dynamics", "stiction")
    check_stiction(f"the stiction of {label(joint)}", stiction, friction)
    return JointedBody(
        link=attribute(joint, "child", "link"),
        joint=joint.get("name", ""),
        parent=parent,
        rotation=_frozen(pose[:3, :3]),
        offset=_frozen(pose[:3, 3]),
        axis=_frozen(elements.axis_of(joint)),
        slides=joint.get("type") in elements.SLIDING,
        armature=_armature(robot, joint),
        damping=damping,
        friction=friction,
        stiction=stiction,
        travel=elements.travel_of(joint),
        effort_limit=max(number(joint, "limit", "effort"), 0) or _commanded_limit(robot, joint),
    )


def _armature(robot: Element, joint: Element) -> float:
    """Return a joint's `armature`, or else N² J of each rotor that drives it through a gear N."""
    reflected = 0.0
    for transmission in robot.iterfind("transmission"):
        if attribute(transmission, "joint", "name") == joint.get("name"):
            rotor = _actuator_value(transmission, "rotor_inertia", 0.0)
            if rotor:
                reduction = _actuator_value(transmission, "mechanicalReduction", 1.0)
                reflected += _actuator_value(transmission, "gear_ratio", reduction) ** 2 * rotor
    armature = number(joint, "dynamics", "armature", reflected)
    if armature < 0:
        raise UserError(f"{label(joint)} has a rotor inertia below 0; make it positive")
    return armature


def _actuator_value(transmission: Element, tag: str, default: float) -> float:
    """Return the number of such an element, in any namespace, as its `value` or as its text."""
    found = transmission.find(f".//{{*}}{tag}")
    if found is None:
        return default
    return read_number(f"the {tag} of {label(transmission)}", found.get("value", found.text))


def _commanded_limit(robot: Element, joint: Element) -> float:
    """Return the `max` of a joint's ros2_control effort command, or 0."""
    for entry in robot.iterfind("ros2_control/joint"):
        text = entry.findtext("command_interface[@name='effort']/param[@name='max']")
        if text and entry.get("name") == joint.get("name"):
            try:
                return abs(float(text))
            except ValueError:
                raise UserError(f"the max effort of {label(joint)} must be a number") from None
    return 0.0


def _with_mass_of(link: Element, pose: Array, body: JointedBody) -> JointedBody:
    """Add a link at this pose to a body, by the parallel axis theorem."""
    mass, inertia = _inertial(link)
    frame = pose @ elements.origin(link, "inertial/origin")
    turn, centre = frame[:3, :3], frame[:3, 3]
    inertia = turn @ inertia @ turn.T + body.inertia
    total = mass + body.mass
    if mass and body.mass:
        apart = centre - body.centre
        inertia += mass * body.mass / total * (apart @ apart * np.eye(3) - np.outer(apart, apart))
        centre = body.centre + apart * mass / total
    elif not mass:
        centre = np.array(body.centre)
    return replace(body, mass=total, centre=_frozen(centre), inertia=_frozen(inertia))


def _inertial(link: Element) -> tuple[float, Array]:
    """Return a link's mass and its inertia tensor, or raise UserError."""
    mass = number(link, "inertial/mass", "value", math.nan)
    if math.isnan(mass):
        raise UserError(f'{label(link)} has an <inertial> with no mass; add <mass value="..."/>')
    if mass < 0:
        raise UserError(f"{label(link)} has the mass {mass:g} kg; make it 0 or more")
    for name in ("ixx", "iyy", "izz"):
        if mass and not attribute(link, "inertial/inertia", name):
            raise UserError(f"{label(link)} has no {name} in an <inertia>; a point mass has 0")
    tensor = np.array([[number(link, "inertial/inertia", n) for n in row] for row in _MOMENTS])
    least, middle, most = np.linalg.eigvalsh(tensor)
    if least < -1e-9 * abs(most) or most - least - middle > _ROUNDING * most:
        raise UserError(
            f"{label(link)} has an impossible inertia: its principal moments are {least:.4g}, "
            f"{middle:.4g} and {most:.4g} kg·m². None may be below 0, or above the sum of the "
            "other two. A thin rod along z has ixx = iyy = m l² / 12, and izz = 0"
        )
    return mass, tensor


def _frozen(values: Array) -> Any:
    """Return tuples, in which what rounding has left of a zero, as of cos(π/2), is 0."""
    rows = np.where(np.abs(values) > 1e-15 * np.abs(values).max(), values, 0.0).tolist()
    return tuple(map(tuple, rows)) if values.ndim == 2 else tuple(rows)
