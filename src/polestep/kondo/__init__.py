"""Kondo ICS servos: the protocol, the bus, safe motion, calibration and an emulator.

Reach servos through `krs3301_bridge` or `polestep servo`. Only the emulator is a Python API, in
`polestep.kondo.emulator`.
"""

__all__: list[str] = []
