"""The figures and plots of a run, as plain data. Nothing here reads a file or draws."""
