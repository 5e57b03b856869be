"""Compare equations with a plant whose parameters are known.

The checker is `conventions.py`, `right_equations.py`, `tolerances.py` and `comparison.py`. It has
two users. Each gives it conventions and a tolerance, and puts the result into its own words:

    rig_*.py    a function accel(state, effort, model) for the cart-pole or the arm
    urdf_*.py   any file, against a URDF
"""
