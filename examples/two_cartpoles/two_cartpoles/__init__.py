"""A small package that builds on polestep."""
