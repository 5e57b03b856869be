"""Swings the pole up and balances it. Start the cart-pole with controller:=none first."""

import math
from contextlib import suppress

import rclpy
from sensor_msgs.msg import JointState


def force(x: float, theta: float, v: float, w: float) -> float:
    theta = math.remainder(theta, math.tau)
    if abs(theta) < 0.5:  # the gain comes from `polestep tune cartpole`
        return 9.6 * x + 75.8 * theta + 11.7 * v + 18.2 * w
    energy = w * w / 29.4 + math.cos(theta) - 1  # zero for a pole that just reaches the top
    pump = max(-1.0, min(1.0, 0.5 * energy * (w + 0.1) * math.cos(theta)))
    return 11 * pump - 2 * x - 3 * v


def on_state(state: JointState) -> None:
    cart, pole = state.name.index("cart"), state.name.index("pole")
    u = force(*(values[i] for values in (state.position, state.velocity) for i in (cart, pole)))
    commands.publish(JointState(header=state.header, name=["cart"], effort=[u]))


rclpy.init()
node = rclpy.create_node("my_controller")
commands = node.create_publisher(JointState, "joint_commands", 10)
node.create_subscription(JointState, "joint_states", on_state, rclpy.qos.qos_profile_sensor_data)
with suppress(KeyboardInterrupt, rclpy.executors.ExternalShutdownException):
    rclpy.spin(node)
