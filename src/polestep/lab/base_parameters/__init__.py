"""A machine's equations as sums of known functions, each times one constant.

Those constants are its base parameters: the few combinations of masses and lengths that its motion
depends on. `check` and `identify` both fit them.
"""
