"""Find the shipped `config/`, `urdf/` and the like in a checkout, a wheel or a colcon install."""

from pathlib import Path

from polestep.settings.errors import UserError


def shipped(relative: str) -> Path:
    """Return the path of a shipped file, such as `config/arm.yaml`."""
    for parent in Path(__file__).resolve().parents[1:]:
        for root in (parent, parent / "share" / "polestep"):
            if (root / "package.xml").is_file() and (root / relative).exists():
                return root / relative
    raise UserError(f"{relative} is missing from this installation. Install polestep again.")
