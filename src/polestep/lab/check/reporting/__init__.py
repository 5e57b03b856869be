"""Print a verdict, and plot the energy."""
