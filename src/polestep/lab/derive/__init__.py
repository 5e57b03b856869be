"""Derive a machine's equations of motion by Lagrange's method, and print each step.

cartpole.py, arm.py   describe those two rigs, as a `SymbolicModel`
lagrange.py           derives a `SymbolicModel` with SymPy, as a student would by hand
urdf*.py              write out the equations that `polestep.mechanism` derives for a URDF
notation.py           spells one expression as text, LaTeX or Python
render.py             lays out the steps in each of those three languages
"""
