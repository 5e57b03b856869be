"""Expand a rig's xacro with its settings. Each dotted key is an argument: `$(arg model.l1)`."""

from polestep.config.loader import Config
from polestep.config.rigs import RIGS
from polestep.config.share import shipped
from polestep.settings import flatten


def build_urdf(config: Config) -> str:
    """Return the URDF's text."""
    import xacro

    values = flatten(config.settings(*RIGS[config.rig].description))
    document = xacro.process_file(
        str(shipped(f"urdf/{config.rig}.urdf.xacro")),
        mappings={key: str(value) for key, value in values.items()},
    )
    return str(document.documentElement.toprettyxml(indent="  "))
