"""A cart-pole, a 2-link arm and a biped's legs, for ROS 2 and for plain Python.

The public API is what its modules list in `__all__`. Every other name is private and may change.
"""
