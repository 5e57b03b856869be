"""The biped in MuJoCo, behind emulated servos and a simulated IMU."""
