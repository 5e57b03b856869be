"""The cart-pole: its model and its controller."""

from polestep.cartpole.model import CartPole

__all__ = ["CartPole"]
