"""The biped's whole loop in one process, on simulated time and with no ROS.

Foot targets pass through the supervisor, the IK with its limits, the bridge's driver and ICS bytes
on an emulated wire, into MuJoCo. As over topics, the bridge gets each command one period late.
"""

import contextlib
import math
from collections.abc import Mapping, Sequence

import numpy as np

from polestep.biped.legs.joints import HIP_YAWS, JOINTS
from polestep.biped.legs.robot import Robot
from polestep.biped.legs.rotations import to_angles
from polestep.biped.physics.world import Physics
from polestep.biped.settings import (
    MotionSettings,
    OdometrySettings,
    PhysicsSettings,
)
from polestep.biped.sources import MotionSources
from polestep.biped.walking.navigation import FloorPose
from polestep.biped.walking.odometry import Odometer
from polestep.kondo.emulator.bus import EmulatedBus
from polestep.kondo.emulator.servo import servos_for
from polestep.kondo.emulator.shaft import Motor
from polestep.kondo.emulator.virtual import VirtualLine
from polestep.kondo.motions.motion import Motion
from polestep.kondo.safety.driver import Driver
from polestep.kondo.safety.states import DriverState
from polestep.kondo.settings import BridgeSettings
from polestep.kondo.wire.bus import Bus
from polestep.numerics.arrays import wrap
from polestep.rig.config.loader import Config, load_config
from polestep.rig.config.urdf import build_urdf
from polestep.settings.errors import UserError
from polestep.settings.fields import build

IDEAL_SERVOS = ("servo.backlash=0", "servo.dead_band=0", "servo.friction=0")
WITH_HIP_YAW = f"joint_names=[{', '.join(JOINTS + HIP_YAWS)}]"

_WEAKENED = 0.85  # of the gain, torque and speed, which a realistic servo has
_PATIENCE = 30.0  # s for the legs to come to a motion's start, and back


class OfflineBiped:
    """Starts standing, with its IMU checked and its floor tilted.

    `worst_tilt` is in degrees, `fell` stays true after a fall, and `heading` never wraps.

    `overrides` are as for `--set`, so `biped_sim.KEY` changes the robot and not its gait.
    They go on top of `config`. `zero_errors` are the calibration's errors in rad, by joint.
    """

    def __init__(
        self,
        *overrides: str,
        zero_errors: Mapping[str, float] | None = None,
        config: Config | None = None,
    ) -> None:
        config = (config or load_config("biped")).with_overrides(overrides)
        self.settings = config.settings("biped_motion", MotionSettings)
        self.sources = MotionSources(self.settings)
        self.supervisor = self.sources.supervisor
        self.robot = Robot(self.settings)
        self.odometer = Odometer(config.settings("biped_odometry", OdometrySettings))

        simulated = config.settings("biped_sim", PhysicsSettings)
        self.physics = Physics(build_urdf(config), simulated, zero_errors)
        bridge = config.settings("krs3301_bridge", BridgeSettings)
        self.now, self._lines = 0.0, dict[str, VirtualLine]()
        unloaded = {name: Motor(clock=lambda: self.now) for name in simulated.extra_joints}
        for port, joints in bridge.buses.items():
            mounted = {name: simulated.joints[name] for name in joints}
            servos = servos_for(mounted, self.physics.shafts | unloaded)
            self._lines[port] = VirtualLine(EmulatedBus(servos))
        self.physics.reset()  # since servos start limp
        buses = {port: Bus(line.connect, clock=line.clock) for port, line in self._lines.items()}
        self.driver = Driver(buses, bridge, emulated=True)

        self.worst_tilt, self.fell, self.heading = 0.0, False, 0.0
        self._command: dict[str, float] = {}
        self.physics.floor_slope = (0.0, 0.0)
        self.run(1.0)
        while self.supervisor.sensing.nod and not self.fell:
            self.tick()
        self.physics.floor_slope = simulated.floor_slope
        while not (self.physics.has_its_slope or self.fell):
            self.tick()
        self.run(0.2).worst_tilt = 0.0

    def play(self, motion: str, **changes: float) -> None:
        """Start a motion. `changes` are other live parameters of `biped_motion`."""
        self.supervisor.configure(
            build(MotionSettings, {"motion": motion, **changes}, self.settings)
        )

    def play_saved(self, motion: Motion) -> "OfflineBiped":
        """Play a saved motion, and go on until the robot has stood for a second, or has fallen."""
        self.sources.play(motion)
        end = self.now + motion.duration + _PATIENCE
        while not (self.fell or self.sources.settled) and self.now < end:
            self.tick()
        return self.run(1.0)

    def walk_to(self, goal: FloorPose) -> "OfflineBiped":
        """Walk until a goal in `odom` is reached or given up, or the robot has fallen."""
        self.sources.walk_to(self.now, goal)
        while self.supervisor.navigator.goal and not self.fell:
            self.tick()
        return self

    def run(self, seconds: float, velocity: Sequence[float] | None = None) -> "OfflineBiped":
        """Let time pass, with `velocity` on cmd_vel throughout. A fall ends it early."""
        for _ in range(round(seconds * self.settings.rate)):
            if self.fell:
                break
            self.tick(velocity)
        return self

    def tick(self, velocity: Sequence[float] | None = None) -> None:
        """Run one period of every node."""
        now = max(self.now, *(line.now for line in self._lines.values()))
        for line in self._lines.values():
            line.now = now
        self.driver.command(self._command)
        measured = self.driver.cycle()
        self.sources.set_enabled(self.driver.state is DriverState.ENABLED)
        self._sense(now, measured)
        if velocity:
            with contextlib.suppress(UserError):  # the node only warns of a refusal
                self.sources.drive(now, *velocity)
        feet, self._command = self.sources.step(now)
        if feet:
            self._command |= dict(zip(self.robot.joints, self.robot.ik(feet), strict=True))
            self.supervisor.answered(now)
        request = self.sources.falls.request(now)
        if request == "hold":
            self.driver.stop()
        elif request == "free":
            self.driver.disable()
        self._advance_physics()

    def hold(self, seconds: float) -> None:
        """Let time pass in the physics alone, while the servos keep their last targets."""
        for _ in range(round(seconds * self.settings.rate)):
            self._advance_physics()

    def reset(self) -> None:
        """Do what the service `reset` does."""
        self.physics.reset(hold=True)
        self.sources.note_reset(self.now)
        self.driver.enable()  # as the bridge does with emulated servos
        self.fell = False

    def _sense(self, now: float, measured: Mapping[str, float]) -> None:
        for reading in self.physics.imu.take(self.physics.time):
            self.supervisor.sense(now, reading)
            rotation = self.supervisor.sensing.rotation(now)
            if rotation is not None:
                self.odometer.orient(now, rotation)
        if measured:
            self.sources.measure(now, measured)
            angles = [measured[name] for name in self.robot.joints]
            self.supervisor.measure(now, angles)
            self.odometer.slide_to(self.supervisor.slide_angle)
            self.odometer.update(now, angles)
            x, y, _ = self.odometer.position.tolist()
            pose = FloorPose(x, y, to_angles(self.odometer.rotation)[2])
            self.supervisor.navigator.locate(now, pose)

    def _advance_physics(self) -> None:
        self.physics.advance(1 / self.settings.rate)
        self.now += 1 / self.settings.rate
        self.worst_tilt = max(self.worst_tilt, math.degrees(self.physics.tilt))
        self.fell |= self.physics.fallen
        self.heading += wrap(to_angles(self.physics.rotation)[2] - self.heading)


def varied_robot(seed: int, *overrides: str, realistic: bool = True) -> OfflineBiped:
    """Return a biped whose masses, servos, IMU and floor differ from those that its gait assumes.

    Realistic servos are also weaker than their figures say. The others are ideal.
    """
    random, strength = np.random.default_rng(seed), _WEAKENED if realistic else 1.0
    values = {
        "servo.gain": strength * random.uniform(5, 16),
        "floor_friction": random.uniform(0.4, 1.1),
        "body.mass": random.uniform(0.16, 0.26),
        "servo.rotor_inertia": random.uniform(4e-4, 1.5e-3),
        "servo.stall_torque": strength * random.uniform(0.5, 0.59),
        "servo.no_load_speed": strength * 7.5,
        "imu.seed": seed,
    }
    varied = [f"biped_sim.{key}={value}" for key, value in values.items()]
    zero_errors = {name: random.normal(0, math.radians(0.5)) for name in JOINTS + HIP_YAWS}
    servos = () if realistic else IDEAL_SERVOS
    return OfflineBiped(*varied, *servos, *overrides, zero_errors=zero_errors)


def wander(biped: OfflineBiped, seconds: float, seed: int) -> OfflineBiped:
    """Change cmd_vel every 0.1 to 3 s: to up to twice the limits, to zero or to silence."""
    random, end = np.random.default_rng(seed), biped.now + seconds
    while biped.now < end and not biped.fell:
        forward, left = random.uniform(-0.3, 0.3), random.uniform(-0.12, 0.12)
        turn = random.uniform(-2, 2)
        straight = [(forward, left, 0), (forward / 3, left / 3, 0), (forward, 0, 0), (0, left, 0)]
        choices = [*straight, (0, 0, turn), (forward, 0, turn / 3), (0, 0, 0), None]
        biped.run(random.uniform(0.1, 3), choices[random.integers(len(choices))])
    return biped
