"""A mechanism between its joints' limits, with motors that may be stronger or weaker than told."""

from polestep.mechanism.settings import MechanismSimSettings
from polestep.numerics.arrays import Efforts
from polestep.simulation.stops import SimulatorWithStops


class MechanismSimulator(SimulatorWithStops):
    """Multiplies each command by `motor_gain`. Its `effort` is what the motors really give."""

    def __init__(self, settings: MechanismSimSettings) -> None:
        super().__init__(settings)
        self._motor_gain = settings.motor_gain

    def _advance(self, command: Efforts) -> None:
        super()._advance(tuple(self._motor_gain * effort for effort in command))
