"""Derive a machine's equations of motion by Lagrange's method, and print each step."""
