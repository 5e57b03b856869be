"""What the check knows of each machine: the cart-pole, the arm, and any URDF."""
