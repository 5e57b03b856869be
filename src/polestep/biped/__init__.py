"""The biped: leg kinematics, motions, gait and contact physics."""

from polestep.biped.legs.leg import Leg, Unreachable

__all__ = ["Leg", "Unreachable"]
