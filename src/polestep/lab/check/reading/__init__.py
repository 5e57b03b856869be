"""Find the equations of motion in a user's file, and find out how to call them."""
