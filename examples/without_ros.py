"""The models from plain Python: design a gain, balance the pole, and hold the arm still."""

import math

import numpy as np

from polestep.arm import Arm
from polestep.cartpole import CartPole
from polestep.numerics import lqr

plant = CartPole(pole_length=0.6)
dt = 0.005  # s
A, B = plant.linearize()
design = lqr(A, B, Q=[10, 100, 1, 1], R=0.1, dt=dt)
state = (0.0, 0.2, 0.0, 0.0)
for _ in range(1600):
    force = np.clip(-design.gain @ state, -15, 15)
    state = plant.step(state, force, dt)
print(f"after 8 s the pole leans {abs(np.degrees(state[1])):.3f} degrees")

# Many starts at once: how long does a pole take to fall level with no force?
starts = np.array([(0.0, angle, 0.0, 0.0) for angle in (0.001, 0.01, 0.1)])
angles = plant.rollout(starts, np.zeros((3, 600)), dt)[:, :, 1]
steps_to_fall = (angles > np.pi / 2).argmax(axis=1)
print("it falls in", steps_to_fall * dt, "s")

arm = Arm()
q = (0.4, 0.9)
held = arm.step((*q, 0.0, 0.0), arm.gravity_torque(q), 1.0)
drift = math.dist(arm.tip(held), arm.tip(q))
print(f"under gravity torque the tip moves {drift:.3f} m")
