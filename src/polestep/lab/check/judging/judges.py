"""Choose how a file is judged, for a rig and for a URDF."""

import pkgutil
from functools import partial

from polestep.lab.check.judging.as_written import FileAsWritten
from polestep.lab.check.judging.known_plant.rig_judge import judge, with_the_fields_that_it_reads
from polestep.lab.check.judging.known_plant.rig_samples import probe
from polestep.lab.check.judging.known_plant.rig_wording import rig_findings
from polestep.lab.check.judging.known_plant.urdf_referee import UrdfReferee
from polestep.lab.check.judging.own_constants.referee import FamilyReferee
from polestep.lab.check.machines.spec import CheckSpec
from polestep.lab.check.reading.borrowed_answers import refuse_borrowed_answers
from polestep.lab.check.reading.candidates import is_an_adapter
from polestep.lab.check.reporting.report import Findings
from polestep.lab.check.request import CheckRequest, Judge
from polestep.lab.check.running.user_file import ADAPTER
from polestep.lab.check.running.user_function import UserFunction
from polestep.mechanism.model import Mechanism


def judge_for_rig(address: str) -> Judge:
    """Return the judge for the CheckSpec at `module:NAME`."""
    return partial(_check_against_a_rig, pkgutil.resolve_name(address))


def judge_for_urdf(model: Mechanism) -> Judge:
    """Return the judge for a mechanism."""
    model.linearize()  # which derives the equations now, before any time limit runs
    return partial(_check_against_a_urdf, model)


def _check_against_a_rig(
    spec: CheckSpec, request: CheckRequest, names: dict[str, object]
) -> Findings:
    """A function that reads the model is held to it. Any other is fitted with a machine."""
    referee = FamilyReferee(spec, request.zero)
    accel = _function_that_reads_the_model(spec, request, names)
    if accel is None:
        file = FileAsWritten(request.path, names, referee, offered={})
        return file.judge(request.function, request.swings)

    refuse_borrowed_answers(partial(accel, *probe(spec)), referee.our_model_class, request.path)
    spec = with_the_fields_that_it_reads(spec, accel)
    verdict = judge(spec, accel, zero=request.zero, swings=request.swings)
    return rig_findings(spec, verdict, zero_is_stated=bool(request.zero))


def _check_against_a_urdf(
    model: Mechanism, request: CheckRequest, names: dict[str, object]
) -> Findings:
    file = FileAsWritten(request.path, names, UrdfReferee(model), offered={"model": model})
    return file.judge(request.function, request.swings)


def _function_that_reads_the_model(
    spec: CheckSpec, request: CheckRequest, names: dict[str, object]
) -> UserFunction | None:
    """Return the file's accel(state, effort, model), if it has one and needs the model."""
    name = request.function or "accel"
    function = names.get(name)
    if not callable(function) or is_an_adapter(names.get(ADAPTER), request.function):
        return None
    accel = UserFunction(spec, request.path, name, function)
    return accel if accel.reads_the_model() else None
