"""Run a user's Python: load it, say where it fails, and keep it in a process of its own."""
