"""Show what a choice of LQR weights does on the nonlinear plant.

`tuner.py` does the work for any machine. `cartpole.py` and `mechanism.py` add what is particular
to each.
"""
