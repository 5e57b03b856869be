"""Compare equations with a plant whose parameters are known.

The checker is `conventions.py`, `right_equations.py` and `comparison.py`. It has two users, which
give it their own conventions and tolerance, and put its result into their own words:

    rig_*.py    a function accel(state, effort, model) for the cart-pole or the arm
    urdf_*.py   any file, against a URDF
"""
