"""The private parts of polestep that the tests of its promises need, under names that stay.

When code moves, this file and the helpers that it uses change, and those tests do not.
"""

from polestep.biped.joints import JOINTS, Joints
from polestep.config.loader import load_config
from polestep.config.rigs import RIGS
from polestep.kondo.emulator import servos_for

LEG_JOINTS = JOINTS


def parameters(rig, file=None, *overrides):
    """Return each node's parameters, as `polestep demo RIG --params FILE --set ...` gives them."""
    config = load_config(rig, file, overrides)
    return {node: config.parameters(node) for node in RIGS[rig].nodes}


def rig_config(rig, file=None, *overrides):
    """Return the text that such a run publishes on `rig_config`."""
    return load_config(rig, file, overrides).text()


def leg_servos(shafts=None, **options):
    """Return the biped's ten emulated servos, in the order of LEG_JOINTS."""
    return servos_for(Joints(), shafts, **options)
