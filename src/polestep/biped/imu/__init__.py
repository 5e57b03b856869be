"""From an IMU's readings to the body's attitude, and whether it can be believed."""
