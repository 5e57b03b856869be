"""The biped: leg kinematics, motions, gait and contact physics."""
