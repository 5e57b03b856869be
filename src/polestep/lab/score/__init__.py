"""Mark controller files: read the scenarios, run each file apart, and write the marks."""
