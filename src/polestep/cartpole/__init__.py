"""The cart-pole: its equations, its controller and its rig.

Read `model.py` first, and then `controller.py`, `balance.py` and `swing_up.py`.
"""

from polestep.cartpole.model import CartPole

__all__ = ["CartPole"]
