"""All that shared code knows about a machine: its Rig, configuration, page controls and figures."""

from polestep.rig.definition import Rig

__all__ = ["Rig"]
