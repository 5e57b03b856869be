"""From a bag to its figures, a page of plots and a CSV file."""
