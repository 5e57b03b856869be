"""Spoil right equations in every small way, and see that the checker is never fooled."""

import ast
import copy
import dataclasses
import itertools
import os
import random

import numpy as np
import pytest
from scipy.optimize import least_squares

from polestep.cli.check import CHECKS
from polestep.lab.check.errors import CannotRun
from polestep.lab.check.judging.known_plant.rig_judge import judge
from polestep.lab.check.judging.known_plant.rig_samples import right_equations
from polestep.lab.check.judging.own_constants.referee import FamilyReferee
from polestep.lab.check.reading.find_equations import find_equations
from polestep.lab.check.reading.sampled_function import sampled_layouts
from polestep.lab.check.reading.usage import find_usage
from support import equation_files
from support.checking import loaded, sweep

# Each symbol is replaced by this many others, in turn. Set it to 99 to try every one.
SWAPS = int(os.environ.get("POLESTEP_SWAPS", "1"))
RIGHT_FILES = ["cartpole_right", "cartpole_half_length", "arm_right", "arm_absolute"]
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


def mutants(source, fields, constants=()):
    """Yield each mutant's changed line, and its whole source."""
    tree, turn, symbols = ast.parse(source), itertools.count(), list(constants)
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


def fresh_calls(rig, count=4):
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
        for _ in range(count)
    ]


@pytest.mark.parametrize("name", sweep(RIGHT_FILES, fast=["cartpole_half_length"]))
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
                theirs = accel([state[k] for k in reading.state_order], effort, model)
                q, v, u = np.split(np.array([*state, *effort])[:, None], [2, 4])
                right = right_equations(rig, reading, model).accelerations(q, v, u)
                assert theirs == pytest.approx(right[:, 0]), line
            assert names != own
            named.append((line, names))
        else:
            assert verdict.parts and verdict.example.theirs != pytest.approx(verdict.example.right)
            caught += 1
            read_alike += verdict.conventions == own
    print(f"{name}: {caught} caught, {read_alike} of them read in their own convention; {named}")
    assert caught > 100
    assert read_alike > 0.8 * caught


OWN_CONSTANTS = {
    "cartpole": """from math import sin, cos
M, m, l, J, g = 1.3, 0.4, 0.35, 0.02, 9.81
def rhs(y, F):
    s, c, w = sin(y[1]), cos(y[1]), y[3]
    r1, r2 = F + m * l * s * w**2, m * g * l * s
    D = (M + m) * (J + m * l**2) - (m * l * c) ** 2
    return ((J + m * l**2) * r1 - m * l * c * r2) / D, ((M + m) * r2 - m * l * c * r1) / D
""",
    "arm": """from math import sin, cos
from numpy.linalg import solve
a, b, d, g1, g2 = 0.9, 0.21, 0.13, 11.0, 3.4
def rhs(y, F):
    h, k, G = b * sin(y[1]), b * cos(y[1]), g2 * cos(y[0] + y[1])
    r = F[0] + h * y[3] * (2 * y[2] + y[3]) - g1 * cos(y[0]) - G, F[1] - h * y[2] ** 2 - G
    return solve([[a + d + 2 * k, d + k], [d + k, d]], r)
""",
}


FREE_FIELDS = {
    "cartpole": ["cart_mass", "pole_mass", "pole_centre", "gravity"],
    "arm": ["m1", "m2", "l1", "lg1", "lg2", "i1", "i2", "gravity"],
}
# The joint whose angle is taken otherwise, its sign, and its zero in quarter turns.
ANGLES = {
    "cartpole": [(1, sign, turns) for sign in (1, -1) for turns in (0, 2)],
    "arm": [(0, 1, turns) for turns in range(4)],
}


def is_a_real_machine(rig, rhs):
    """Search for a CartPole or an Arm of any size, and at any zero, with the same answers."""
    model, names = CHECKS[rig].models[0], FREE_FIELDS[rig]
    calls = [(state, effort) for state, effort, _ in fresh_calls(CHECKS[rig], 8)]
    wanted = np.ravel([rhs(x, u[0] if rig == "cartpole" else u) for x, u in calls])

    def errors(logs, joint, sign, turns):
        plant = dataclasses.replace(model)
        vars(plant).update(zip(names, np.exp(logs), strict=True))  # past the settings' limits
        signs, zero = np.where(np.arange(4) % 2 == joint, sign, 1), np.eye(4)[joint] * np.pi / 2
        answers = [plant.accel(signs * x + turns * zero, u) * signs[:2] for x, u in calls]
        return np.arcsinh(np.ravel(answers)) - np.arcsinh(wanted)

    start = np.log([getattr(model, name) for name in names])
    fits = (
        least_squares(errors, start, bounds=(-15, 15), max_nfev=most, args=angle)
        for most in (20, 200)
        for angle in ANGLES[rig]
    )
    return any(np.abs(fit.fun).max() < 1e-5 for fit in fits)


@pytest.mark.slow
@pytest.mark.parametrize("rig", OWN_CONSTANTS)
def test_with_its_own_constants_every_mutant_is_caught_unless_it_is_another_machine(rig, tmp_path):
    source, path = OWN_CONSTANTS[rig], tmp_path / "mine.py"
    constants = [name.id for name in ast.parse(source).body[-2].targets[0].elts]
    caught, other_machines = 0, []
    for line, mutant in mutants(source, [], constants):
        path.write_text(mutant)
        try:
            with np.errstate(all="ignore"):
                right = is_judged_right(rig, path)
        except CannotRun:
            continue
        caught += not right
        if right:
            assert is_a_real_machine(rig, loaded(path)["rhs"]), line
            other_machines.append(line)
    print(f"{rig}: {caught} caught; other machines: {other_machines}")
    assert caught > 100 and other_machines


def is_judged_right(rig, path):
    """This is the verdict alone. Unless every way is asked for, it takes the state as written."""
    referee, names = FamilyReferee(CHECKS[rig], zero=""), loaded(path)
    ways = find_equations(path, names, "rhs", referee.size)[0]
    if SWAPS == 1:
        ways = [dataclasses.replace(ways[0], layouts=ways[0].layouts[:1])]
    return any(
        referee.accept(sampled, find_usage(way, names), swings=False)
        for way in ways
        for sampled in sampled_layouts(way)
    )
