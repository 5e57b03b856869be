"""The URDF that shows a set of servos: the user's, or else a rack with a horn for each."""

import html
import logging
from collections.abc import Mapping
from xml.etree import ElementTree

from polestep.kondo.calibration.mounting import reach
from polestep.kondo.joints import Joint
from polestep.kondo.servos.settings import ServoPlayerSettings
from polestep.settings.errors import UserError, listing, one_line
from polestep.simulation.urdf.display import urdf_to_show
from polestep.simulation.urdf.elements import TURNING
from polestep.simulation.urdf.files import find_urdf, xacro_arguments

_IN_A_ROW = 8  # servos
_SPACING = 0.07  # m between them
_SERVO = """
  <link name="{name}_case">
    <visual>
      <origin xyz="0 0.013 -0.008"/><geometry><box size="0.026 0.026 0.04"/></geometry>
      <material name="case"><color rgba="0.2 0.22 0.26 1"/></material>
    </visual>
  </link>
  <link name="{name}_horn">
    <visual>
      <origin xyz="0 -0.002 0.011"/><geometry><box size="0.008 0.003 0.032"/></geometry>
      <material name="horn"><color rgba="0.98 0.75 0.15 1"/></material>
    </visual>
  </link>
  <joint name="{name}.mount" type="fixed">
    <parent link="rack"/><child link="{name}_case"/><origin xyz="{x:g} 0 {z:g}"/>
  </joint>
  <joint name="{name}" type="revolute">
    <parent link="{name}_case"/><child link="{name}_horn"/><axis xyz="0 -1 0"/>
    <limit lower="{low:.4f}" upper="{high:.4f}" effort="0" velocity="0"/>
  </joint>"""


def servos_urdf(settings: ServoPlayerSettings) -> str:
    """Return the URDF's text, or raise UserError. A joint that no servo drives is drawn fixed."""
    if not settings.urdf:
        return _rack(settings.joints)
    path = find_urdf(settings.urdf)
    robot = ElementTree.fromstring(urdf_to_show(path, xacro_arguments(settings.xacro_args)))
    moving = [joint for joint in robot.iterfind("joint") if joint.get("type") != "fixed"]
    turning = [joint.get("name", "") for joint in moving if joint.get("type") in TURNING]
    drawn = settings.joints.keys() & turning
    if not drawn:
        raise UserError(
            f"{path} has none of the joints {listing(settings.joints)}. Its turning joints are: "
            f"{', '.join(turning) or 'none'}. Use the same names there and in joint_names."
        )
    lacking = [name for name in settings.joints if name not in drawn]
    if lacking:
        problem = f"{path} has no turning joint {listing(lacking)}, so that is not drawn."
        logging.getLogger("polestep").warning(one_line(problem))
    for joint in moving:
        mimic = joint.find("mimic")
        follows_a_servo = mimic is not None and mimic.get("joint") in drawn
        if joint.get("name") not in drawn and not follows_a_servo:
            joint.set("type", "fixed")
    return ElementTree.tostring(robot, encoding="unicode") + "\n"


def _rack(joints: Mapping[str, Joint]) -> str:
    """Return a URDF with the servos in rows. A positive angle turns a horn anticlockwise."""
    parts = []
    for index, (name, joint) in enumerate(joints.items()):
        row, column = divmod(index, _IN_A_ROW)
        x = column * _SPACING
        z = -row * _SPACING
        low, high = reach(joint)
        escaped = html.escape(name, quote=False)
        parts.append(_SERVO.format(name=escaped, x=x, z=z, low=low, high=high))
    return f'<robot name="servos">\n  <link name="rack"/>{"".join(parts)}\n</robot>\n'
