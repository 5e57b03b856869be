"""Run a user's file in a process of its own, and turn its failures into short messages."""
