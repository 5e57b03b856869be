"""Try a user's rig once before it starts, so that a slip gets a message and not a crashed node."""

import contextlib
import math
import numbers
import sysconfig
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from polestep.control.feedback import Feedback
from polestep.control.settings import FeedbackSettings
from polestep.rig.definition import Rig
from polestep.settings.errors import UserError
from polestep.settings.fields import build
from polestep.simulation.sensor import Reading
from polestep.simulation.settings import SimSettings


def try_out(rig: Rig) -> None:
    """Raise UserError unless `rig_sim` and `rig_controller` can run the rig with its defaults."""
    if len(rig.nodes) != 2 or rig.plant == rig.controller:
        raise UserError("a rig must have two nodes, its plant and its controller")
    if not issubclass(rig.nodes[rig.controller], FeedbackSettings):
        raise UserError(f"derive the settings of {rig.controller} from FeedbackSettings")
    if not rig.make_controller:
        raise UserError("the rig has no make_controller; give it your controller's class")
    if not (rig.urdf and Path(rig.urdf).is_file()):
        raise UserError(f'there is no urdf at {rig.urdf}; give Path(__file__).with_name("NAME")')
    plant, control = (_default_settings(rig, node) for node in (rig.plant, rig.controller))
    _try_model(plant)
    joints = len(rig.joints)
    with _running(rig.controller):
        feedback = Feedback(rig.make_controller(control), control)
        feedback.answer(1, Reading(plant.initial_state[:joints], plant.initial_state[joints:]))


def _default_settings(rig: Rig, node: str) -> Any:
    schema = rig.nodes[node]
    with _running(schema.__name__):
        settings: Any = build(schema, {})
        _expect(settings.effort_limits, rig.motors, "effort_limits must be a property that returns")
    return settings


def _try_model(settings: SimSettings) -> None:
    model, state = settings.model, settings.initial_state
    name, joints = type(model).__name__, model.joints
    with _running(name):
        _expect(model.viscous_friction, joints, "viscous_friction must be a property that returns")
        for energy in (model.kinetic_energy, model.potential_energy):
            if not isinstance(energy(state), numbers.Real):
                raise UserError(f"{energy.__name__} must return a number")
    arguments = [
        f"{joint}_{kind}" for kind in ("position", "velocity", "effort") for joint in joints
    ]
    with _running(f"{name}.equations must return a function of ({', '.join(arguments)})"):
        accelerations = model.equations(math.sin, math.cos)(*state, *[0.0] * len(joints))
    with _running(f"{name}.equations"):
        _expect(accelerations, joints, "its function must return the accelerations, as")


def _expect(value: Any, names: Sequence[str], rule: str) -> None:
    """Refuse anything but a number for each name."""
    fits = hasattr(value, "__len__") and len(value) == len(names)
    if not (fits and all(isinstance(item, numbers.Real) for item in value)):
        form = f"({names[0]},)" if len(names) == 1 else f"({', '.join(names)})"
        raise UserError(f"{rule} a tuple of numbers for {form}")


@contextlib.contextmanager
def _running(what: str) -> Iterator[None]:
    """Turn an exception in the user's code into a UserError with their line."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{what}: {error}") from None
    except Exception as error:
        raise UserError(f"{what}: {describe_error(error)}") from None


def describe_error(error: Exception) -> str:
    """Return an error's text, after the last line that led to it outside polestep and libraries."""
    text = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
    libraries = [Path(__file__).parents[1], *map(sysconfig.get_path, ("stdlib", "purelib"))]
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        path = Path(frame.filename)
        if path.is_file() and not any(path.is_relative_to(str(top)) for top in libraries):
            return f"{path}:{frame.lineno}: {text}"
    return text
