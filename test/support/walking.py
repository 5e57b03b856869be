"""The biped's whole path without ROS or wall time, for the tests, the benchmark and the animation.

Targets pass through the director, the IK with its limits, the bridge's driver and ICS bytes on an
emulated wire, into MuJoCo. The bridge gets each command one period late.
"""

import math
from dataclasses import replace

import numpy as np

from polestep.biped.director import Director
from polestep.biped.joints import JOINTS
from polestep.biped.odometry import Odometer
from polestep.biped.physics import Physics
from polestep.biped.robot import Robot
from polestep.biped.settings import MotionSettings, PhysicsSettings
from polestep.config.loader import load_config
from polestep.config.urdf import build_urdf
from polestep.kondo.bus import Bus
from polestep.kondo.driver import Driver
from polestep.kondo.emulator import EmulatedBus, VirtualLine, servos_for
from polestep.kondo.settings import BridgeSettings


class Walk:
    """`overrides` are as for `--set`, so `biped_sim.KEY` changes the robot and not its gait."""

    def __init__(self, *overrides, zero_errors=(0.0,) * 10):
        config = load_config("biped", overrides=overrides)
        self.settings = config.settings("biped_motion", MotionSettings)
        self.director, self.robot = Director(self.settings), Robot(self.settings)
        self.odometer = Odometer(self.settings)
        simulated = config.settings("biped_sim", PhysicsSettings)
        self.physics = Physics(build_urdf(config), simulated, zero_errors)
        servos = servos_for(simulated.joints, self.physics.shafts)
        self.physics.reset()
        self._line = VirtualLine(EmulatedBus(servos))
        bus = Bus(self._line.connect, clock=self._line.clock)
        self.driver = Driver(bus, config.settings("krs3301_bridge", BridgeSettings), emulated=True)
        self.now, self.worst_tilt, self.fell = 0.0, 0.0, False
        self._command = {}
        self.run(1.0)

    def play(self, motion, **changes):
        self.director.configure(replace(self.settings, motion=motion, **changes))

    def run(self, seconds, velocity=None):
        """Let time pass, with `velocity` on cmd_vel throughout. A fall ends it early."""
        for _ in range(round(seconds * self.settings.rate)):
            if self.fell:
                break
            self.tick(velocity)
        return self

    def tick(self, velocity=None):
        self._line.now = now = max(self.now, self._line.now)
        self.driver.command(self._command)
        if measured := self.driver.cycle():
            angles = [measured[name] for name in JOINTS]
            self.director.measure(now, angles)
            self.odometer.update(now, angles)
        if velocity:
            self.director.drive(now, *velocity)
        if feet := self.director.step(now):
            self._command = dict(zip(JOINTS, self.robot.ik(feet), strict=True))
            self.director.answered(now)
        self._advance()

    def hold(self, seconds):
        """Let time pass in the physics alone, while the servos keep their last targets."""
        for _ in range(round(seconds * self.settings.rate)):
            self._advance()

    def _advance(self):
        self.physics.advance(1 / self.settings.rate)
        self.now += 1 / self.settings.rate
        self.worst_tilt = max(self.worst_tilt, math.degrees(self.physics.tilt))
        self.fell |= self.physics.fallen


def varied_robot(seed):
    """Return a Walk whose robot differs from the one that its gait believes in."""
    random = np.random.default_rng(seed)
    ranges = {
        "servo.gain": (5, 16),
        "floor_friction": (0.4, 1.1),
        "body.mass": (0.16, 0.26),
        "servo.rotor_inertia": (4e-4, 1.5e-3),
        "servo.stall_torque": (0.5, 0.59),
    }
    overrides = [f"biped_sim.{key}={random.uniform(*span)}" for key, span in ranges.items()]
    return Walk(*overrides, zero_errors=random.normal(0, math.radians(0.5), 10))


def wander(walk, seconds, seed):
    """Change cmd_vel every 0.1 to 3 s: to up to twice the limits, to zero or to silence."""
    random, end = np.random.default_rng(seed), walk.now + seconds
    while walk.now < end and not walk.fell:
        anything = random.uniform(-0.3, 0.3), random.uniform(-0.12, 0.12)
        gentle = (anything[0] / 3, anything[1] / 3)
        choices = [anything, gentle, (anything[0], 0), (0, anything[1]), (0, 0), None]
        walk.run(random.uniform(0.1, 3), choices[random.integers(len(choices))])
    return walk
