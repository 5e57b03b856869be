"""The biped's whole loop in one process, on simulated time and with no ROS.

Foot targets pass through the supervisor, the IK with its limits, the bridge's driver and ICS bytes
on an emulated wire, into MuJoCo. As over topics, the bridge gets each command one period late.
"""

import math
from collections.abc import Mapping

import numpy as np

from polestep.biped.gait import Velocity
from polestep.biped.joints import JOINTS
from polestep.biped.odometry import Odometer
from polestep.biped.physics import Physics
from polestep.biped.robot import Robot
from polestep.biped.settings import LegBridgeSettings, MotionSettings, PhysicsSettings
from polestep.biped.sources import MotionSources
from polestep.config.loader import Config, load_config
from polestep.config.urdf import build_urdf
from polestep.kondo.bus import Bus
from polestep.kondo.driver import Driver
from polestep.kondo.emulator.bus import EmulatedBus
from polestep.kondo.emulator.servo import servos_for
from polestep.kondo.emulator.shaft import Motor
from polestep.kondo.emulator.virtual import VirtualLine
from polestep.kondo.states import DriverState
from polestep.player.motion import Motion
from polestep.settings import build


class OfflineBiped:
    """Starts standing. `worst_tilt` is in degrees, and `fell` stays true after a fall.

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
        self.odometer = Odometer(self.settings)

        simulated = config.settings("biped_sim", PhysicsSettings)
        self.physics = Physics(build_urdf(config), simulated, zero_errors)
        bridge = config.settings("krs3301_bridge", LegBridgeSettings)
        self.now, self._lines = 0.0, dict[str, VirtualLine]()
        unloaded = {name: Motor(clock=lambda: self.now) for name in simulated.extra_joints}
        for port, joints in bridge.buses.items():
            mounted = {name: simulated.joints[name] for name in joints}
            servos = servos_for(mounted, self.physics.shafts | unloaded)
            self._lines[port] = VirtualLine(EmulatedBus(servos))
        self.physics.reset()  # since servos start limp
        buses = {port: Bus(line.connect, clock=line.clock) for port, line in self._lines.items()}
        self.driver = Driver(buses, bridge, emulated=True)

        self.worst_tilt, self.fell = 0.0, False
        self._command: dict[str, float] = {}
        self.run(1.0)

    def play(self, motion: str, **changes: float) -> None:
        """Start a motion. `changes` are other live parameters of `biped_motion`."""
        self.supervisor.configure(
            build(MotionSettings, {"motion": motion, **changes}, self.settings)
        )

    def play_saved(self, motion: Motion) -> "OfflineBiped":
        """Play a saved motion, and go on until the robot has stood for a second, or has fallen."""
        self.sources.play(motion)
        while not (self.fell or self.sources.settled):
            self.tick()
        return self.run(1.0)

    def run(self, seconds: float, velocity: Velocity | None = None) -> "OfflineBiped":
        """Let time pass, with `velocity` on cmd_vel throughout. A fall ends it early."""
        for _ in range(round(seconds * self.settings.rate)):
            if self.fell:
                break
            self.tick(velocity)
        return self

    def tick(self, velocity: Velocity | None = None) -> None:
        """Run one period of every node."""
        now = max(self.now, *(line.now for line in self._lines.values()))
        for line in self._lines.values():
            line.now = now
        self.driver.command(self._command)
        measured = self.driver.cycle()
        self.sources.set_enabled(self.driver.state is DriverState.ENABLED)
        if measured:
            self.sources.measure(now, measured)
            angles = [measured[name] for name in JOINTS]
            self.supervisor.measure(now, angles)
            self.odometer.update(now, angles)
        if velocity:
            self.supervisor.drive(now, *velocity)
        feet, self._command = self.sources.step(now)
        if feet:
            self._command |= dict(zip(JOINTS, self.robot.ik(feet), strict=True))
            self.supervisor.answered(now)
        self._advance_physics()

    def hold(self, seconds: float) -> None:
        """Let time pass in the physics alone, while the servos keep their last targets."""
        for _ in range(round(seconds * self.settings.rate)):
            self._advance_physics()

    def _advance_physics(self) -> None:
        self.physics.advance(1 / self.settings.rate)
        self.now += 1 / self.settings.rate
        self.worst_tilt = max(self.worst_tilt, math.degrees(self.physics.tilt))
        self.fell |= self.physics.fallen


def varied_robot(seed: int) -> OfflineBiped:
    """Return a biped whose masses, servos and floor differ from those that its gait assumes."""
    random = np.random.default_rng(seed)
    ranges = {
        "servo.gain": (5, 16),
        "floor_friction": (0.4, 1.1),
        "body.mass": (0.16, 0.26),
        "servo.rotor_inertia": (4e-4, 1.5e-3),
        "servo.stall_torque": (0.5, 0.59),
    }
    overrides = [f"biped_sim.{key}={random.uniform(*span)}" for key, span in ranges.items()]
    zero_errors = {name: random.normal(0, math.radians(0.5)) for name in JOINTS}
    return OfflineBiped(*overrides, zero_errors=zero_errors)


def wander(biped: OfflineBiped, seconds: float, seed: int) -> OfflineBiped:
    """Change cmd_vel every 0.1 to 3 s: to up to twice the limits, to zero or to silence."""
    random, end = np.random.default_rng(seed), biped.now + seconds
    while biped.now < end and not biped.fell:
        forward, left = random.uniform(-0.3, 0.3), random.uniform(-0.12, 0.12)
        choices = [(forward, left), (forward / 3, left / 3), (forward, 0), (0, left), (0, 0), None]
        biped.run(random.uniform(0.1, 3), choices[random.integers(len(choices))])
    return biped
