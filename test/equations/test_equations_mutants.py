"""Spoil right equations in every small way, and see that the checker is never fooled."""

import ast
import copy
import dataclasses
import itertools
import os
import random

import numpy as np
import pytest

from polestep.cli.check import CHECKS
from polestep.equations.judge import judge
from support import equation_files

# Each symbol is replaced by this many others, in turn. Set it to 99 to try every one.
SWAPS = int(os.environ.get("POLESTEP_SWAPS", "1"))
OTHER = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult}


def changes(node, symbols, fields, turn):
    """Yield what may stand in the place of one node."""

    def others(name, names):
        rest = [other for other in names if other != name]
        return [rest[next(turn) % len(rest)] for _ in range(min(SWAPS, len(rest)))]

    if isinstance(node, ast.BinOp) and type(node.op) in OTHER:
        yield ast.BinOp(node.left, OTHER[type(node.op)](), node.right)
        if isinstance(node.op, ast.Add | ast.Sub):
            yield node.left
            yield ast.BinOp(node.left, node.op, ast.BinOp(ast.Constant(2), ast.Mult(), node.right))
    elif isinstance(node, ast.UnaryOp):
        yield node.operand
    elif isinstance(node, ast.Constant):  # a factor, a power or an index
        yield from (ast.Constant(node.value + step) for step in (-1, 1))
    elif isinstance(node, ast.Name) and node.id in ("sin", "cos"):
        yield ast.Name("cos" if node.id == "sin" else "sin", ast.Load())
    elif isinstance(node, ast.Name) and node.id in symbols and isinstance(node.ctx, ast.Load):
        yield ast.UnaryOp(ast.USub(), node)
        yield ast.BinOp(node, ast.Pow(), ast.Constant(2))
        yield from (ast.Name(name, ast.Load()) for name in others(node.id, symbols))
    elif isinstance(node, ast.Attribute) and node.attr in fields:
        yield ast.UnaryOp(ast.USub(), node)
        yield ast.BinOp(node, ast.Div(), ast.Constant(2))
        yield from (
            ast.Attribute(node.value, name, ast.Load()) for name in others(node.attr, fields)
        )


def mutants(source, fields):
    """Yield each mutant's changed line, and its whole source."""
    tree, turn, symbols = ast.parse(source), itertools.count(), []
    for statement in tree.body[-1].body:
        original = ast.unparse(statement)
        for index, node in enumerate(ast.walk(statement)):
            for new in changes(node, symbols, fields, turn):
                line = replaced(statement, index, new)
                yield line, ast.unparse(tree).replace(original, line)
        names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        symbols += [name.id for name in names if isinstance(name.ctx, ast.Store) and name.id != "_"]


def replaced(statement, index, new):
    statement = copy.deepcopy(statement)
    old = list(ast.walk(statement))[index]

    class Replace(ast.NodeTransformer):
        def visit(self, node):
            return new if node is old else self.generic_visit(node)

    return ast.unparse(Replace().visit(statement))


def load(source):
    namespace = {}
    exec(source, namespace)

    def accel(state, effort, model):
        effort = np.array(effort) if len(effort) == 2 else effort[0]
        return np.asarray(namespace["accel"](state, effort, model), dtype=float).reshape(2)

    return accel


def fresh_calls(rig):
    """Arguments that the checker never uses."""
    draw, model = random.Random(7).uniform, rig.models[0]
    return [
        (
            [draw(-4, 4) for _ in range(4)],
            [draw(-9, 9) for _ in rig.efforts],
            dataclasses.replace(
                model, **{name: getattr(model, name) * draw(0.9, 1.1) for name in rig.fields}
            ),
        )
        for _ in range(4)
    ]


@pytest.mark.parametrize(
    "name", ["cartpole_right", "cartpole_half_length", "arm_right", "arm_absolute"]
)
def test_every_mutant_is_caught_or_truly_right_under_the_convention_named(name):
    rig = CHECKS[name.partition("_")[0]]
    source = equation_files()[name].read_text(encoding="utf-8")
    calls, own = fresh_calls(rig), judge(rig, load(source)).conventions
    before = [load(source)(*call) for call in calls]
    caught, read_alike, named = 0, 0, []
    for line, mutant in mutants(source, rig.fields):
        accel = load(mutant)
        try:
            after = [accel(*call) for call in calls]
        except (IndexError, TypeError, ValueError, ZeroDivisionError, np.linalg.LinAlgError):
            continue  # no longer a function that gives two numbers
        try:
            with np.errstate(divide="raise", invalid="raise"):
                verdict = judge(rig, accel)
        except (ArithmeticError, np.linalg.LinAlgError):
            assert not np.allclose(after, before), line
            continue  # it has no answer at rest
        if np.allclose(after, before, rtol=1e-9):
            assert verdict.right and verdict.conventions == own, line
        elif verdict.right:
            names = verdict.conventions
            reading = next(
                r for r in rig.interpretations if [c.name for c in r.conventions] == names
            )
            for state, effort, model in calls:
                theirs = accel([state[k] for k in reading.order], effort, model)
                assert theirs == pytest.approx(reading.accel(state, effort, model)), line
            assert names != own
            named.append((line, names))
        else:
            assert verdict.parts and verdict.example.theirs != pytest.approx(verdict.example.right)
            caught += 1
            read_alike += verdict.conventions == own
    print(f"{name}: {caught} caught, {read_alike} of them read in their own convention; {named}")
    assert caught > 100
    assert read_alike > 0.8 * caught
