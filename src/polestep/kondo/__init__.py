"""Kondo ICS servos: the protocol, the bus, safe motion, calibration and an emulator."""
