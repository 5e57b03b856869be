"""Choose how to judge a file for the cart-pole or the arm."""

import pkgutil
from functools import partial

from polestep.lab.check.judging.as_written import FileAsWritten
from polestep.lab.check.judging.known_plant import rig_judge as judge
from polestep.lab.check.judging.known_plant import trials
from polestep.lab.check.judging.own_constants.referee import FamilyReferee
from polestep.lab.check.machines.spec import CheckSpec
from polestep.lab.check.reading.find_equations import is_an_adapter
from polestep.lab.check.reading.usage import refuse_borrowed_answers
from polestep.lab.check.reporting.report import Findings
from polestep.lab.check.request import CheckRequest, Judge
from polestep.lab.check.userfile import ADAPTER, UserFunction


def rig_judge(address: str) -> Judge:
    """Return the judge for the CheckSpec at `module:NAME`."""
    return partial(check_names, pkgutil.resolve_name(address))


def check_names(spec: CheckSpec, request: CheckRequest, names: dict[str, object]) -> Findings:
    """Judge the equations among a file's names, in this process. Raises CannotRun."""
    path, name = request.path, request.function or "accel"
    function, referee = names.get(name), FamilyReferee(spec, request.zero)
    if callable(function) and not is_an_adapter(names.get(ADAPTER), request.function):
        accel = UserFunction(spec, path, name, function)
        if accel.reads_the_model():
            first_call = partial(accel, *trials.trials(spec)[0][trials.WHOLE])
            refuse_borrowed_answers(first_call, referee.ours, path)
            spec = judge.with_the_fields_that_it_reads(spec, accel)
            verdict = judge.judge(spec, accel, zero=request.zero, swings=request.swings)
            return judge.findings(spec, verdict, bool(request.zero))
    return FileAsWritten(path, names, referee, offered={}).judge(request.function, request.swings)
