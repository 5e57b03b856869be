"""Show what a choice of LQR weights does on the nonlinear plant."""
