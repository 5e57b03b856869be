"""Make MuJoCo's model of the robot from its URDF, with a floor and a servo on each joint."""

from xml.etree import ElementTree

import mujoco

from polestep.biped.legs.robot import BASE_JOINTS, GRAVITY
from polestep.biped.settings import PhysicsSettings, ServoModel

TIMESTEP = 0.002  # s

_STIFFEST = (2 * TIMESTEP, 1.0)  # the shortest time constant that MuJoCo allows, critically damped
_FIRM = (0.99, 0.999, 1e-4, 0.5, 2.0)  # the impedance of a constraint that hardly gives
_HORN_INERTIA = 1e-5  # kg·m², of what turns within the play
_HORN_DRAG = 1e-3  # N·m·s/rad


def play_of(joint: str) -> str:
    """Return the name of the small joint that stands for a servo's backlash."""
    return f"{joint}_play"


def build_model(urdf: str, settings: PhysicsSettings) -> mujoco.MjModel:
    """Return the model. Its one equality, which starts inactive, holds the body still."""
    spec = mujoco.MjSpec.from_string(_without_virtual_joints(urdf))
    spec.body("base_link").add_freejoint()
    spec.option.timestep = TIMESTEP
    spec.option.gravity = (0, 0, -GRAVITY)
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.worldbody.add_geom(name="floor", type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1))
    for geom in spec.geoms:
        geom.friction[0] = settings.floor_friction
    for name in settings.leg_joints:
        _add_servo(spec, name, settings.servo)
    for side in "lr":  # neighbours, also with a hip yaw servo between them
        spec.add_exclude(bodyname1="base_link", bodyname2=f"{side}_hip_roll_link")
    hand = spec.add_equality(type=mujoco.mjtEq.mjEQ_WELD, objtype=mujoco.mjtObj.mjOBJ_BODY)
    hand.name1, hand.name2, hand.active = "world", "base_link", False
    height = settings.model.length - settings.crouch
    hand.data[:11] = (0, 0, 0, 0, 0, height, 1, 0, 0, 0, 1)  # anchor, position, quaternion, scale
    model = spec.compile()
    model.dof_damping[6:] = _HORN_DRAG  # all but the base; Physics gives the servos their own
    return model


def _without_virtual_joints(urdf: str) -> str:
    """The base floats freely here, in place of the joints that show it in RViz."""
    root = ElementTree.fromstring(urdf)
    for joint in root.findall("joint"):
        if joint.get("name") in BASE_JOINTS:
            parent = joint.findall("parent")[0].get("link")
            root.remove(root.findall(f"link[@name='{parent}']")[0])
            root.remove(joint)
    return ElementTree.tostring(root, encoding="unicode")


def _add_servo(spec: mujoco.MjSpec, name: str, servo: ServoModel) -> None:
    joint = spec.joint(name)
    joint.armature, joint.frictionloss = servo.rotor_inertia, servo.friction
    joint.solref_friction, joint.solimp_friction = _STIFFEST, _FIRM
    motor = spec.add_actuator(
        target=name,
        trntype=mujoco.mjtTrn.mjTRN_JOINT,
        biastype=mujoco.mjtBias.mjBIAS_AFFINE,
        forcerange=(-servo.stall_torque, servo.stall_torque),
    )
    motor.gainprm[0], motor.biasprm[1] = servo.gain, -servo.gain
    if servo.backlash:
        play = spec.body(f"{name}_link").add_joint(name=play_of(name), axis=joint.axis)
        play.range, play.limited = (-servo.backlash / 2, servo.backlash / 2), True
        play.armature = _HORN_INERTIA
        play.solref_limit, play.solimp_limit = _STIFFEST, _FIRM
