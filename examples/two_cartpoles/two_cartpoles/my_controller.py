"""Balances a pole that starts near upright, by pole placement, and follows `cart_target`."""

import math
from contextlib import suppress

import numpy as np
import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from scipy.signal import place_poles
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from polestep.cartpole import CartPole


class MyController(Node):
    """`model.*` are shared with the plant, and `poles` comes from this node's own section."""

    def __init__(self) -> None:
        super().__init__("my_controller")
        model = CartPole(
            cart_mass=self.declare_parameter("model.cart_mass", 1.0).value,
            pole_mass=self.declare_parameter("model.pole_mass", 0.1).value,
            pole_length=self.declare_parameter("model.pole_length", 1.0).value,
        )
        poles = self.declare_parameter("poles", [-1.0, -2.0, -3.0, -4.0]).value
        self._gain = place_poles(*model.linearize(), poles).gain_matrix[0]
        self._target = 0.0
        self._commands = self.create_publisher(JointState, "joint_commands", 10)
        self.create_subscription(JointState, "joint_states", self._answer, qos_profile_sensor_data)
        self.create_subscription(Float64, "cart_target", self._on_target, 1)

    def _on_target(self, message: Float64) -> None:
        self._target = message.data

    def _answer(self, state: JointState) -> None:
        cart, pole = state.name.index("cart"), state.name.index("pole")
        error = [
            state.position[cart] - self._target,
            math.remainder(state.position[pole], math.tau),
            state.velocity[cart],
            state.velocity[pole],
        ]
        force = -float(np.dot(self._gain, error))
        self._commands.publish(JointState(header=state.header, name=["cart"], effort=[force]))


def main() -> None:
    """Run the node until Ctrl-C."""
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(MyController())


if __name__ == "__main__":
    main()
