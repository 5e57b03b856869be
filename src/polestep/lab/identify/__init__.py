"""Fit a model to logs of a machine's motion. In the order of the work:

1. `logs` reads a file or a bag, with `csv_file`, `mat_file`, `columns` and `timestamps`.
2. `pieces` picks the usable parts, and `smoothing` turns those into a `motion`.
3. `regression` averages the equations of motion, `least_squares` solves them together with the
   bench's `flaws`, and `estimate` finds how far to trust each value.
4. `search` repeats that for other `conventions` of signs, zeros and units.
5. `identify` judges the result, with the help of `prediction`.
6. `report`, `parameter_file` and `plot` write it out.

`cartpole` and `arm` each give a `spec` of what can be fitted.
"""
