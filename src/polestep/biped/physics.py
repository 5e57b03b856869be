"""The robot on a floor, in MuJoCo, built from its URDF.

A servo is a DC motor under proportional control. Its torque is gain × error, capped at the stall
torque, less the back-EMF that leaves nothing at the no-load speed. A freed servo only drags.
"""

import math
from collections.abc import Mapping
from xml.etree import ElementTree

import mujoco
import numpy as np

from polestep.biped.joints import JOINTS
from polestep.biped.robot import BASE_JOINTS, GRAVITY, Robot
from polestep.biped.settings import PhysicsSettings
from polestep.numerics.arrays import Array, clip

_TIMESTEP = 0.002  # s
_FREE_DRAG = 0.1  # of a powered servo's damping; assumed
_FALLEN_TILT = math.radians(45)


class SimulatedShaft:
    """One joint, as its emulated servo sees it. Another thread may call both methods."""

    def __init__(self) -> None:
        self.measured = 0.0
        self.target: float | None = None
        self.power = 1.0

    def angle(self) -> float:
        """Return the angle after the last `Physics.advance`."""
        return self.measured

    def drive(self, target: float | None, power: float) -> None:
        """Head for an angle with a share of the stall torque, or go limp on None."""
        self.target, self.power = target, power


class Physics:
    """`shafts` are the joints by name. After `reset` they hold the standing pose until driven."""

    def __init__(
        self, urdf: str, settings: PhysicsSettings, zero_errors: Mapping[str, float] | None = None
    ) -> None:
        """`zero_errors` are how far each joint truly is from the angle that its servo reports."""
        robot = Robot(settings)
        feet = robot.standing(settings.crouch)
        self._standing, self._height = robot.ik(feet), -feet[0][2]
        self._servo = settings.servo
        self._zero_errors = np.array([(zero_errors or {}).get(name, 0.0) for name in JOINTS])
        self.shafts = {name: SimulatedShaft() for name in JOINTS}
        self.model = _build(urdf, settings)
        self.data = mujoco.MjData(self.model)
        self._positions = np.array([self.model.joint(name).qposadr[0] for name in JOINTS])
        self._velocities = np.array([self.model.joint(name).dofadr[0] for name in JOINTS])
        self._floor = self.model.geom("floor").id
        self._soles = {self.model.geom(name).id for name in ("l_sole", "r_sole")}
        self._powers: list[float] = []
        self.reset()

    def reset(self) -> None:
        """Stand the robot at the origin."""
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[2] = self._height
        self.data.qpos[self._positions] = self._standing + self._zero_errors
        for shaft, angle in zip(self.shafts.values(), self._standing, strict=True):
            shaft.measured = shaft.target = angle
        mujoco.mj_forward(self.model, self.data)
        self._owed = 0.0

    def advance(self, duration: float) -> None:
        """Let time pass. What is less than a time step is carried over."""
        steps, self._owed = divmod(self._owed + duration + 1e-12, _TIMESTEP)
        if not steps:
            return
        drives = [(shaft.target, shaft.power) for shaft in self.shafts.values()]
        self._set_powers([0.0 if target is None else power for target, power in drives])
        self.data.ctrl = [target or 0.0 for target, _ in drives] + self._zero_errors
        mujoco.mj_step(self.model, self.data, int(steps))
        angles = self.data.qpos[self._positions] - self._zero_errors
        for shaft, angle in zip(self.shafts.values(), angles.tolist(), strict=True):
            shaft.measured = angle

    def _set_powers(self, powers: list[float]) -> None:
        if powers != self._powers:
            self._powers, servo = powers, self._servo
            self.model.actuator_forcerange = np.outer(powers, (-1, 1)) * servo.stall_torque
            drag = np.where(powers, 1.0, _FREE_DRAG)
            self.model.dof_damping[self._velocities] = (
                drag * servo.stall_torque / servo.no_load_speed
            )

    @property
    def position(self) -> Array:
        """Of `base_link`, above the floor."""
        return np.array(self.data.qpos[:3])

    @property
    def rotation(self) -> Array:
        """The matrix that takes `base_link` to the floor's axes."""
        matrix = np.empty(9)
        mujoco.mju_quat2Mat(matrix, self.data.qpos[3:7])
        return matrix.reshape(3, 3)

    @property
    def twist(self) -> Array:
        """The linear and then the angular velocity, in `base_link`."""
        return np.concatenate([self.rotation.T @ self.data.qvel[:3], self.data.qvel[3:6]])

    @property
    def tilt(self) -> float:
        """The angle between the body and the vertical."""
        return math.acos(clip(self.rotation[2, 2], -1.0, 1.0))

    @property
    def fallen(self) -> bool:
        """Whether both soles have tipped over, or something other than a foot is on the floor.

        The body's own tilt would not do, since a bow leans it.
        """
        pairs = self.data.contact.geom.tolist()
        on_floor = {part for pair in pairs if self._floor in pair for part in pair} - {self._floor}
        most_level = max(self.data.geom_xmat[sole, 8] for sole in self._soles)  # cos of its tilt
        return bool(most_level < math.cos(_FALLEN_TILT)) or not on_floor <= self._soles


def _build(urdf: str, settings: PhysicsSettings) -> mujoco.MjModel:
    # The base floats freely here, in place of the virtual joints that show it in RViz.
    root = ElementTree.fromstring(urdf)
    for joint in root.findall("joint"):
        if joint.get("name") in BASE_JOINTS:
            parent = joint.findall("parent")[0].get("link")
            root.remove(root.findall(f"link[@name='{parent}']")[0])
            root.remove(joint)
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(root, encoding="unicode"))
    spec.body("base_link").add_freejoint()
    spec.option.timestep = _TIMESTEP
    spec.option.gravity = (0, 0, -GRAVITY)
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.worldbody.add_geom(name="floor", type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1))
    for geom in spec.geoms:
        geom.friction[0] = settings.floor_friction
    for name in JOINTS:
        spec.joint(name).armature = settings.servo.rotor_inertia
        motor = spec.add_actuator(
            target=name,
            trntype=mujoco.mjtTrn.mjTRN_JOINT,
            biastype=mujoco.mjtBias.mjBIAS_AFFINE,
            forcerange=(-settings.servo.stall_torque, settings.servo.stall_torque),
        )
        motor.gainprm[0], motor.biasprm[1] = settings.servo.gain, -settings.servo.gain
    return spec.compile()
