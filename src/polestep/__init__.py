"""A cart-pole, a 2-link arm and a biped's legs, for ROS 2 and for plain Python.

The public API is what the modules `arm`, `biped`, `cartpole`, `kondo.emulator`, `numerics` and
`launching` list in `__all__`. Every other name is private and may change.
"""
