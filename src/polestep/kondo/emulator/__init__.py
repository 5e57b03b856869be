"""An emulated ICS bus: servos, the wire with its timing and faults, and a pty to reach them."""

from polestep.kondo.emulator.bus import EmulatedBus, Fault
from polestep.kondo.emulator.server import PtyServer
from polestep.kondo.emulator.servo import EmulatedServo
from polestep.kondo.emulator.servo import servos_for as servos_for
from polestep.kondo.emulator.shaft import Motor, Shaft
from polestep.kondo.emulator.virtual import VirtualLine as VirtualLine

__all__ = ["EmulatedBus", "EmulatedServo", "Fault", "Motor", "PtyServer", "Shaft"]
