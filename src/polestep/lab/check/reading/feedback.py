"""Take a controller out of a function, so that the machine's own equations can be judged.

A script for `solve_ivp` often has a line such as `F = -K @ y` among its equations. A copy of the
function without that line takes F as an argument instead.
"""

import ast
import inspect
import textwrap
from types import MethodType

from polestep.lab.check.reading.arguments import EFFORT, kind_of
from polestep.lab.check.reading.signature import Candidate
from polestep.settings.errors import listing


class _EffortsRemoved(ast.NodeTransformer):
    """Removes each line that sets an effort afresh. One that clamps or scales an effort stays."""

    def __init__(self) -> None:
        self.names: list[str] = []

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        target = node.targets[0]
        targets = target.elts if isinstance(target, ast.Tuple) else [target]
        names = [each.id for each in targets if isinstance(each, ast.Name)]
        read = {each.id for each in ast.walk(node.value) if isinstance(each, ast.Name)}
        sets_efforts = len(names) == len(targets) and all(kind_of(n) == EFFORT for n in names)
        if not sets_efforts or read.intersection(self.names):
            return node
        self.names += [name for name in names if name not in self.names]
        return ast.copy_location(ast.Pass(), node)


def without_its_controller(candidate: Candidate) -> Candidate | None:
    """Return a copy that is given the efforts which the function sets itself, if it sets any."""
    function = getattr(candidate.function, "__func__", candidate.function)
    if candidate.arguments or not inspect.isfunction(function):
        return None
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, SyntaxError):
        return None
    definition, remover = tree.body[0], _EffortsRemoved()
    remover.visit(definition)
    if not isinstance(definition, ast.FunctionDef) or not remover.names:
        return None

    definition.decorator_list = []
    for name in remover.names:
        if name not in inspect.signature(function).parameters:
            definition.args.kwonlyargs.append(ast.arg(name))
            definition.args.kw_defaults.append(None)
    ast.increment_lineno(ast.fix_missing_locations(tree), function.__code__.co_firstlineno - 1)
    names = {**function.__globals__, **inspect.getclosurevars(function).nonlocals}
    defined: dict[str, object] = {}
    try:
        exec(compile(tree, function.__code__.co_filename, "exec"), names, defined)
    except Exception:  # such as for an effort that is declared global
        return None
    copy = defined[definition.name]
    assert callable(copy)
    if isinstance(candidate.function, MethodType):
        copy = MethodType(copy, candidate.function.__self__)
    proviso = f"apart from the feedback that sets {listing(remover.names)}"
    return candidate._replace(function=copy, expression="", proviso=proviso)
