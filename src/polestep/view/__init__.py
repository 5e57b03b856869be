"""Looking at a run: the browser page, bags and plots."""
