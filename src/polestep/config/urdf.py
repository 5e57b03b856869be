"""Expand a rig's xacro with its settings. Each dotted key is an argument: `$(arg model.l1)`."""

from xml.parsers.expat import ExpatError

from polestep.config.loader import Config
from polestep.errors import UserError


def build_urdf(config: Config) -> str:
    """Return the URDF's text, or raise UserError."""
    import xacro

    rig = config.rig
    if not rig.urdf:
        raise UserError(
            f"The {rig.name} is not a shipped rig, and its robot_description is missing."
        )
    values = config.parameters(rig.physics or rig.plant)
    try:
        document = xacro.process_file(
            str(rig.urdf), mappings={key: str(value) for key, value in values.items()}
        )
    except (xacro.XacroException, ExpatError) as error:
        raise UserError(f"{rig.urdf}: {error}") from None
    return str(document.documentElement.toprettyxml(indent="  "))
