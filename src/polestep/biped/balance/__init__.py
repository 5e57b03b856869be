"""Use the measured lean to stay up: damping, levelling, catching a push, and falls."""
