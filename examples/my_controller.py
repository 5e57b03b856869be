"""Swings the pole up and balances it. Start the cart-pole with controller:=none first."""

import math
from contextlib import suppress

import numpy as np
import rclpy
from sensor_msgs.msg import JointState

from polestep.cartpole import CartPole
from polestep.numerics import lqr

MODEL = CartPole()
A, B = MODEL.linearize()
GAIN = lqr(A, B, Q=[10, 100, 1, 1], R=0.1, dt=1 / 200).gain[0]
FREQUENCY_SQUARED = 1.5 * MODEL.gravity / MODEL.pole_length  # of the hanging pole, in 1/s²
CATCH_ANGLE = 0.5  # rad from upright, within which LQR takes over
PUMP_FORCE = 10 * (MODEL.cart_mass + MODEL.pole_mass)  # N, which gives 10 m/s²
PUMP_GAIN = 0.5  # s
KICK = 0.1  # rad/s, which starts a pole that hangs still
CENTRING = 2.0  # N/m, which keeps the cart near the middle
DAMPING = 3.0  # N·s/m


def force(x: float, theta: float, v: float, w: float) -> float:
    """Return the force in N, for the positions x and θ and their velocities v and w."""
    theta = math.remainder(theta, math.tau)
    if abs(theta) < CATCH_ANGLE:
        return float(-GAIN @ (x, theta, v, w))
    # The pole's energy in units of m g l / 2. It is zero for a pole that just reaches the top.
    energy = w * w / (2 * FREQUENCY_SQUARED) + math.cos(theta) - 1
    pump = np.clip(PUMP_GAIN * energy * (w + KICK) * math.cos(theta), -1, 1)
    return float(PUMP_FORCE * pump - CENTRING * x - DAMPING * v)


def on_state(state: JointState) -> None:
    cart = state.name.index("cart")
    pole = state.name.index("pole")
    q = state.position
    v = state.velocity
    effort = force(q[cart], q[pole], v[cart], v[pole])
    commands.publish(JointState(header=state.header, name=["cart"], effort=[effort]))


rclpy.init()
node = rclpy.create_node("my_controller")
commands = node.create_publisher(JointState, "joint_commands", 10)
node.create_subscription(JointState, "joint_states", on_state, rclpy.qos.qos_profile_sensor_data)
with suppress(KeyboardInterrupt, rclpy.executors.ExternalShutdownException):
    rclpy.spin(node)
