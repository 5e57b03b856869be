"""Take a controller out of a function, so that the machine's own equations can be judged.

A script for `solve_ivp` often has a line such as `F = -K @ y` among its equations. A copy of the
function without that line takes F as an argument instead.
"""

import ast
import inspect
import textwrap
from types import FunctionType, MethodType

from polestep.lab.check.reading.arguments import EFFORT, Function, kind_of
from polestep.lab.check.reading.signature import Candidate
from polestep.settings.errors import listing


class _EffortsRemoved(ast.NodeTransformer):
    """Removes each line that sets an effort afresh. One that clamps or scales an effort stays."""

    def __init__(self) -> None:
        self.names: list[str] = []  # of the efforts whose lines were removed

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        target = node.targets[0]
        targets = target.elts if isinstance(target, ast.Tuple) else [target]
        names = [each.id for each in targets if isinstance(each, ast.Name)]
        read = {each.id for each in ast.walk(node.value) if isinstance(each, ast.Name)}
        sets_only_names = len(names) == len(targets)
        sets_efforts = sets_only_names and all(kind_of(name) == EFFORT for name in names)
        reads_an_effort = bool(read.intersection(self.names))
        if not sets_efforts or reads_an_effort:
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
    definition = tree.body[0]
    remover = _EffortsRemoved()
    remover.visit(definition)
    if not isinstance(definition, ast.FunctionDef) or not remover.names:
        return None

    definition.decorator_list = []
    for name in remover.names:
        if name not in inspect.signature(function).parameters:
            definition.args.kwonlyargs.append(ast.arg(name))
            definition.args.kw_defaults.append(None)
    copy = _compiled_in_place_of(function, tree, definition.name)
    if copy is None:
        return None
    if isinstance(candidate.function, MethodType):
        copy = MethodType(copy, candidate.function.__self__)
    proviso = f"apart from the feedback that sets {listing(remover.names)}"
    return candidate._replace(function=copy, expression="", proviso=proviso)


def _compiled_in_place_of(original: FunctionType, tree: ast.Module, name: str) -> Function | None:
    """Return the function `name` of a tree, with the original's variables and line numbers."""
    code = original.__code__
    ast.increment_lineno(ast.fix_missing_locations(tree), code.co_firstlineno - 1)
    variables = {**original.__globals__, **inspect.getclosurevars(original).nonlocals}
    defined: dict[str, Function] = {}
    try:
        exec(compile(tree, code.co_filename, "exec"), variables, defined)
    except Exception:  # such as for an effort that is declared global
        return None
    return defined[name]
