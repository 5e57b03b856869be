"""Find what a URDF says of the motion that the equations leave out, so as to tell the user."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from polestep.simulation.urdf.elements import label
from polestep.simulation.urdf.spelling import FORMAT

# All that these hold bears on the motion. Elsewhere, only a name like those of _DYNAMICS does.
_PHYSICAL = ("inertial", "mass", "inertia", "origin", "axis", "dynamics")
_DYNAMICS = re.compile(
    "damp|friction|stiction|viscous|coulomb|spring|stiffness|armature|rotor|gear|inertia|^mass$|^origin$",
    re.IGNORECASE,
)
# Pictures, contacts, sensors and controllers have such names too.
_ELSE = ("visual", "collision", "contact", "sensor", "plugin", "ros2_control", "material")
_IN_A_TRANSMISSION = ("rotor_inertia", "gear_ratio")  # which are read at any depth there
_DEEPEST = 8


def ignored_values(robot: Element) -> list[str]:
    """Return a phrase for each such value that is not 0, such as `<spring> of joint elbow`."""
    joints = {joint.get("name") for joint in robot.iterfind("joint")}
    found = []
    for part in robot:
        is_on_a_link = part.tag == "gazebo" and part.get("reference") not in joints
        if part.tag in ("link", "joint", "transmission", "mujoco", "gazebo") and not is_on_a_link:
            where = f"<gazebo> for {part.get('reference')}" if part.tag == "gazebo" else label(part)
            read = [f"<{tag}>" for tag in _IN_A_TRANSMISSION if part.tag == "transmission"]
            unread = [what for what in _unread(part, part.tag in FORMAT, 0) if what not in read]
            found += [f"{what} of {where.strip()}" for what in unread]
    return list(dict.fromkeys(found))


def _unread(element: Element, is_read: bool, depth: int) -> Iterator[str]:
    attributes, children = (FORMAT.get(element.tag) if is_read else None) or ("", "")
    is_physical = is_read and element.tag in _PHYSICAL
    for name, value in element.attrib.items():
        matters = is_physical or _DYNAMICS.search(_local(name))
        if matters and name not in attributes.split() and _is_not_zero(value):
            yield f"{_local(name)} in <{_local(element.tag)}>"
    for child in element:
        tag = _local(child.tag)
        is_known = tag in children.split()
        if tag in _ELSE or depth == _DEEPEST:
            continue
        if is_known and child is not element.find(tag) and tag in _PHYSICAL:
            yield f"the second <{tag}>"
        elif is_known or not (is_physical or _DYNAMICS.search(tag)):
            yield from _unread(child, is_known, depth + 1)
        elif any(map(_is_not_zero, _values(child))):
            yield f"<{tag}>"


def _values(element: Element) -> Iterator[str]:
    for part in element.iter():
        yield part.text or ""
        yield from part.attrib.values()


def _is_not_zero(text: str) -> bool:
    try:
        return any(float(word) for word in text.split())
    except ValueError:
        return False


def _local(name: str) -> str:
    """Return a name without its namespace."""
    return name.rpartition("}")[2]
