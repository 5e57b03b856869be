"""Make MuJoCo's model of the robot from its URDF, with a floor and a servo on each joint."""

import copy
import functools
from dataclasses import dataclass, field
from xml.etree import ElementTree

import mujoco

from polestep.biped.legs.robot import BASE_JOINTS, GRAVITY
from polestep.biped.settings import PhysicsSettings, ServoModel
from polestep.rig.config.loader import Config
from polestep.rig.config.urdf import build_urdf
from polestep.settings.keys import flatten

TIMESTEP = 0.002  # s

_STIFFEST = (2 * TIMESTEP, 1.0)  # the shortest time constant that MuJoCo allows, critically damped
_FIRM = (0.99, 0.999, 1e-4, 0.5, 2.0)  # the impedance of a constraint that hardly gives
_HORN_INERTIA = 1e-5  # kg·m², of what turns within the play
_HORN_DRAG = 1e-3  # N·m·s/rad
_NOT_IN_THE_MODEL = ("port", "floor_slope", "imu.")  # how those keys of the settings begin


@dataclass(frozen=True)
class _ModelKey:
    """What a model is built from. Two are equal if they give the same model."""

    description: str
    config: Config = field(compare=False)
    settings: PhysicsSettings = field(compare=False)


def load_model(config: Config, settings: PhysicsSettings) -> mujoco.MjModel:
    """Return a model of the caller's own, or raise UserError. `settings` are those of `biped_sim`.

    Its one equality, which starts inactive, is a hand that holds the body still. Expanding the
    xacro is slow, so the last few models are kept, and copied.
    """
    values = flatten(settings).items()
    in_the_model = [(key, value) for key, value in values if not key.startswith(_NOT_IN_THE_MODEL)]
    key = _ModelKey(repr((config.rig.urdf, in_the_model)), config, settings)
    return copy.copy(_cached_model(key))


@functools.lru_cache(maxsize=16)
def _cached_model(key: _ModelKey) -> mujoco.MjModel:
    return _build_model(build_urdf(key.config), key.settings)


def _build_model(urdf: str, settings: PhysicsSettings) -> mujoco.MjModel:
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
    for side in "lr":  # these touch, and MuJoCo would collide them if a hip yaw is between
        spec.add_exclude(bodyname1="base_link", bodyname2=f"{side}_hip_roll_link")
    _add_hand(spec, height=settings.model.length - settings.crouch)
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


def _add_hand(spec: mujoco.MjSpec, height: float) -> None:
    """Add a weld that can hold the body upright, `height` m above the origin."""
    hand = spec.add_equality(type=mujoco.mjtEq.mjEQ_WELD, objtype=mujoco.mjtObj.mjOBJ_BODY)
    hand.name1 = "world"
    hand.name2 = "base_link"
    hand.active = False
    anchor = (0, 0, 0)
    position = (0, 0, height)
    quaternion = (1, 0, 0, 0)
    torque_scale = 1
    hand.data[:11] = (*anchor, *position, *quaternion, torque_scale)


def _add_servo(spec: mujoco.MjSpec, name: str, servo: ServoModel) -> None:
    """Add a motor whose torque is gain × (target − angle), with its friction and backlash."""
    joint = spec.joint(name)
    joint.armature = servo.rotor_inertia
    joint.frictionloss = servo.friction
    joint.solref_friction = _STIFFEST
    joint.solimp_friction = _FIRM
    motor = spec.add_actuator(
        target=name,
        trntype=mujoco.mjtTrn.mjTRN_JOINT,
        biastype=mujoco.mjtBias.mjBIAS_AFFINE,
        forcerange=(-servo.stall_torque, servo.stall_torque),
    )
    motor.gainprm[0] = servo.gain
    motor.biasprm[1] = -servo.gain
    if servo.backlash:  # a second, small joint on the same axis stands for it
        play = spec.body(f"{name}_link").add_joint(name=f"{name}_play", axis=joint.axis)
        play.range = (-servo.backlash / 2, servo.backlash / 2)
        play.limited = True
        play.armature = _HORN_INERTIA
        play.solref_limit = _STIFFEST
        play.solimp_limit = _FIRM
