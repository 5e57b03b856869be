"""What the launch files and `polestep demo` decide and check before any node starts."""
