"""Try a user's rig once before it starts, so that a mistake gets a message and crashes no node."""

import contextlib
import math
import numbers
from collections.abc import Iterator, Sequence, Sized
from pathlib import Path
from typing import cast

from polestep.control.feedback import Feedback
from polestep.control.settings import FeedbackSettings
from polestep.control.user_code.error_locator import describe_error
from polestep.rig.definition import Rig
from polestep.settings.errors import UserError
from polestep.settings.fields import build
from polestep.simulation.sensor import Reading
from polestep.simulation.settings import LoopSettings, SimSettings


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
    plant = cast(SimSettings, _default_settings(rig, rig.plant))
    controller = cast(FeedbackSettings, _default_settings(rig, rig.controller))
    _try_model(plant)

    joints = len(rig.joints)
    with _locating_errors(rig.controller):
        first_reading = Reading(plant.initial_state[:joints], plant.initial_state[joints:])
        feedback = Feedback(rig.make_controller(controller), controller)
        feedback.answer(1, first_reading)


def _default_settings(rig: Rig, node: str) -> LoopSettings:
    schema = rig.nodes[node]
    with _locating_errors(schema.__name__):
        settings = cast(LoopSettings, build(schema, {}))
        rule = "effort_limits must be a property that returns"
        _require_numbers(settings.effort_limits, rig.motors, rule)
    return settings


def _try_model(settings: SimSettings) -> None:
    model = settings.model
    state = settings.initial_state
    name = type(model).__name__
    with _locating_errors(name):
        rule = "viscous_friction must be a property that returns"
        _require_numbers(model.viscous_friction, model.joints, rule)
        for energy in (model.kinetic_energy, model.potential_energy):
            if not isinstance(energy(state), numbers.Real):
                raise UserError(f"{energy.__name__} must return a number")

    arguments = []
    for kind in ("position", "velocity", "effort"):
        arguments += [f"{joint}_{kind}" for joint in model.joints]
    no_efforts = [0.0] * len(model.joints)
    with _locating_errors(f"{name}.equations must return a function of ({', '.join(arguments)})"):
        equations = model.equations(math.sin, math.cos)
        accelerations = equations(*state, *no_efforts)
    with _locating_errors(f"{name}.equations"):
        rule = "its function must return the accelerations, as"
        _require_numbers(accelerations, model.joints, rule)


def _require_numbers(values: Sequence[object], names: Sequence[str], rule: str) -> None:
    """Raise a UserError that starts with `rule`, unless there is one number for each name."""
    has_the_length = isinstance(values, Sized) and len(values) == len(names)
    if has_the_length and all(isinstance(value, numbers.Real) for value in values):
        return
    form = f"({names[0]},)" if len(names) == 1 else f"({', '.join(names)})"
    raise UserError(f"{rule} a tuple of numbers for {form}")


@contextlib.contextmanager
def _locating_errors(heading: str) -> Iterator[None]:
    """Turn an exception in the user's code into a UserError with their line."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{heading}: {error}") from None
    except Exception as error:
        raise UserError(f"{heading}: {describe_error(error)}") from None
