"""The colours of plotted lines, on the page and in a report."""

LINES = ("#1c7ed6", "#f76707", "#2f9e44", "#ae3ec9", "#868e96")
