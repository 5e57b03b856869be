"""The robot on a floor, in MuJoCo.

A servo is a DC motor under proportional control. Its torque is gain × error, where the error is
what lies beyond the dead band. That is capped at the stall torque, less the gears' friction and the
back-EMF that leaves nothing at the no-load speed. A freed servo only drags. The backlash lies
between the servo's own sensor and the link, so the servo neither sees nor corrects it.

The floor is a table that tilts slowly. MuJoCo's axes are the table's, so there it is gravity that
turns. Every property gives the axes of the room.
"""

import math
from collections.abc import Mapping

import mujoco
import numpy as np

from polestep.biped.legs.robot import GRAVITY, Robot
from polestep.biped.legs.rotations import from_angles, small_turn
from polestep.biped.physics.mujoco_model import TIMESTEP, build_model
from polestep.biped.physics.simulated_imu import IMU_PERIOD, SimulatedImu
from polestep.biped.settings import PhysicsSettings
from polestep.numerics.arrays import Array, Vector, clip

PUSH_TIME = 0.1  # s
TILT_RATE = math.radians(3)  # rad/s of the floor

_FREE_DRAG = 0.1  # of a powered servo's damping; assumed
_FALLEN_TILT = math.radians(45)
_STEPS_PER_READING = round(IMU_PERIOD / TIMESTEP)
_HELD_AT_LEAST, _HELD_AT_MOST = 0.5, 6.0  # s
_STANDS_WITHIN = 0.06  # rad


class SimulatedShaft:
    """One joint, as its emulated servo sees it. Another thread may call both methods."""

    def __init__(self) -> None:
        self.measured = 0.0
        self.target: float | None = None
        self.power, self.is_driven = 1.0, False

    def angle(self) -> float:
        """Return the angle after the last `Physics.advance`."""
        return self.measured

    def drive(self, target: float | None, power: float) -> None:
        """Head for an angle with a share of the stall torque, or go limp on None."""
        self.target, self.power = target, power
        self.is_driven |= target is not None


class Physics:
    """`shafts` are the joints by name. After `reset` they hold the standing pose until driven.

    The floor starts level, and tilts towards `floor_slope`, which may be changed at any time.
    """

    def __init__(
        self, urdf: str, settings: PhysicsSettings, zero_errors: Mapping[str, float] | None = None
    ) -> None:
        """`zero_errors` are how far each joint truly is from the angle that its servo reports."""
        robot, joints = Robot(settings), settings.leg_joints
        feet = robot.standing(settings.crouch)
        self._standing, self._height = np.array(robot.ik(feet)), -feet[0].z
        self._servo, self.floor_slope = settings.servo, settings.floor_slope
        self._zero_errors = np.array([(zero_errors or {}).get(name, 0.0) for name in joints])
        self.shafts = {name: SimulatedShaft() for name in joints}
        self.imu, self.time = SimulatedImu(settings.imu), 0.0
        self.model = build_model(urdf, settings)
        self.data = mujoco.MjData(self.model)
        self._positions = np.array([self.model.joint(name).qposadr[0] for name in joints])
        self._velocities = np.array([self.model.joint(name).dofadr[0] for name in joints])
        self._floor, self._body = self.model.geom("floor").id, self.model.body("base_link").id
        self._soles = {self.model.geom(name).id for name in ("l_sole", "r_sole")}
        self._powers: list[float] = []
        self.reset()

    def reset(self, hold: bool = False) -> None:
        """Stand the robot at the origin. With `hold`, a hand holds it until its legs stand."""
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[2] = self._height
        self.data.qpos[self._positions] = self._standing + self._zero_errors
        self.data.eq_active[0] = hold
        for shaft, angle in zip(self.shafts.values(), self._standing.tolist(), strict=True):
            shaft.measured = shaft.target = angle
        self._tilt_floor(np.zeros(2))
        mujoco.mj_forward(self.model, self.data)
        self._owed, self._steps, self._push_steps = 0.0, 0, 0
        self._last_rotation, self._last_velocity = self.rotation, np.zeros(3)

    def push(self, force: Vector, torque: Vector = (0.0, 0.0, 0.0)) -> None:
        """Push the body at its centre of mass for PUSH_TIME, along its axes as they are now."""
        on_table = np.array([force, torque]) @ (self._table.T @ self.rotation).T
        self.data.xfrc_applied[self._body] = on_table.ravel()
        self._push_steps = round(PUSH_TIME / TIMESTEP)

    def advance(self, duration: float) -> None:
        """Let time pass. What is less than a time step is carried over."""
        steps, self._owed = divmod(self._owed + duration + 1e-12, TIMESTEP)
        if not steps:
            return
        drives = [(shaft.target, shaft.power) for shaft in self.shafts.values()]
        self._set_powers([0.0 if target is None else power for target, power in drives])
        targets = [target or 0.0 for target, _ in drives] + self._zero_errors
        for _ in range(int(steps)):
            self._step(targets)
        angles = self.data.qpos[self._positions] - self._zero_errors
        for shaft, angle in zip(self.shafts.values(), angles.tolist(), strict=True):
            shaft.measured = angle
        if self.is_held:
            stands = all(self._powers) and np.abs(angles - self._standing).max() < _STANDS_WITHIN
            self.data.eq_active[0] = self.data.time < (_HELD_AT_LEAST if stands else _HELD_AT_MOST)

    def _step(self, targets: Array) -> None:
        band, error = self._servo.dead_band, targets - self.data.qpos[self._positions]
        self.data.ctrl = targets - np.minimum(np.maximum(error, -band), band)
        mujoco.mj_step(self.model, self.data)
        self.time, self._steps = self.time + TIMESTEP, self._steps + 1
        if self._push_steps:
            self._push_steps -= 1
            self.data.xfrc_applied[self._body] *= bool(self._push_steps)
        if self._steps % _STEPS_PER_READING == 0:
            if not (self.is_held or self.has_its_slope):
                reach = TILT_RATE * IMU_PERIOD
                self._tilt_floor(
                    np.clip(self.floor_slope, self._slope - reach, self._slope + reach)
                )
            self._sense()

    def _sense(self) -> None:
        """Give the IMU, which sits at `base_link`, the mean motion since its last reading."""
        rotation, velocity = self.rotation, self._table @ self.data.qvel[:3]
        rate = small_turn(self._last_rotation, rotation) / IMU_PERIOD
        acceleration = (velocity - self._last_velocity) / IMU_PERIOD
        self.imu.sense(self.time, rate, rotation.T @ acceleration + GRAVITY * rotation[2])
        self._last_rotation, self._last_velocity = rotation, velocity

    def _tilt_floor(self, slope: Array) -> None:
        forward, left = self._slope = slope
        self._table = from_angles(roll=left, pitch=-forward)
        self.model.opt.gravity = -GRAVITY * self._table[2]

    def _set_powers(self, powers: list[float]) -> None:
        if powers != self._powers:
            self._powers, servo = powers, self._servo
            self.model.actuator_forcerange = np.outer(powers, (-1, 1)) * servo.stall_torque
            drag = np.where(powers, 1.0, _FREE_DRAG)
            self.model.dof_damping[self._velocities] = (
                drag * servo.stall_torque / servo.no_load_speed
            )

    @property
    def is_driven(self) -> bool:
        """Whether a bridge has ever given each servo a target."""
        return all(shaft.is_driven for shaft in self.shafts.values())

    @property
    def is_held(self) -> bool:
        """Whether the hand of `reset` still holds the body."""
        return bool(self.data.eq_active[0])

    @property
    def has_its_slope(self) -> bool:
        """Whether the floor has finished tilting."""
        return np.array_equal(self._slope, self.floor_slope)

    @property
    def position(self) -> Array:
        """Of `base_link`, from the point of the floor where it started."""
        return np.asarray(self._table @ self.data.qpos[:3])

    @property
    def rotation(self) -> Array:
        """The matrix that takes `base_link` to the room's axes."""
        matrix = np.empty(9)
        mujoco.mju_quat2Mat(matrix, self.data.qpos[3:7])
        return np.asarray(self._table @ matrix.reshape(3, 3))

    @property
    def twist(self) -> Array:
        """The linear and then the angular velocity, in `base_link`."""
        velocity = self.rotation.T @ self._table @ self.data.qvel[:3]
        return np.concatenate([velocity, self.data.qvel[3:6]])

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
