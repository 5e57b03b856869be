"""The controller's state system. An event that the table does not list changes nothing."""

import enum


class Phase(str, enum.Enum):
    """Which law gives the efforts."""

    SETTLING = "settling"  # the damper takes the energy out
    PREPARING = "preparing to swing"  # LQR holds it at rest, until it is calm and has a plan
    SWINGING = "swinging"  # time-varying LQR follows the plan
    BALANCING = "balancing"  # LQR holds it at the goal


class PhaseEvent(enum.Enum):
    """Something that the controller has noticed."""

    NEAR_REST = enum.auto()
    READY = enum.auto()
    AT_GOAL = enum.auto()
    NEW_GOAL = enum.auto()
    LOST = enum.auto()


PHASES = {
    (Phase.SETTLING, PhaseEvent.NEAR_REST): Phase.PREPARING,
    (Phase.PREPARING, PhaseEvent.READY): Phase.SWINGING,
    (Phase.PREPARING, PhaseEvent.AT_GOAL): Phase.BALANCING,
    (Phase.PREPARING, PhaseEvent.LOST): Phase.SETTLING,
    (Phase.SWINGING, PhaseEvent.AT_GOAL): Phase.BALANCING,
    (Phase.SWINGING, PhaseEvent.LOST): Phase.SETTLING,
    (Phase.BALANCING, PhaseEvent.NEW_GOAL): Phase.PREPARING,
    (Phase.BALANCING, PhaseEvent.LOST): Phase.SETTLING,
}
