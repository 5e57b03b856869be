"""What `polestep derive` prints for a URDF."""

import re

import numpy as np
import sympy as sp

from polestep.lab.derive.expressions import Writer
from polestep.lab.derive.lagrange import Step
from polestep.lab.derive.symbolic import Expr, Heading, sign
from polestep.lab.derive.symbols import Parameter, derive_with_symbols, squared_up
from polestep.mechanism.lagrange import Dynamics
from polestep.mechanism.model import Mechanism, bodies
from polestep.numerics.arrays import Array

_DIGITS = 4
_SQUARE = 2e-3  # rad, so that 1.57 counts as a right angle
_MOST_TERMS = 100  # of T or of C, beyond which a reader is better served by the formula

_SOLVE = """\
    q_dot = np.asarray(state)[{joints}:]
    forces = generalised_forces(state, np.ravel(effort)) - gravity_terms(state)
    return np.linalg.solve(mass_matrix(state), forces - coriolis_matrix(state) @ q_dot)"""


def derivation(model: Mechanism, for_python: bool = False) -> tuple[Heading, list[Step]]:
    """Return the steps. Those for Python are exact and whole; the others are made to be read."""
    squared = [squared_up(body, 0.0 if for_python else _SQUARE) for body in bodies(model)]
    dynamics, parameters = derive_with_symbols(squared, model.gravity)
    heading = _heading(model, bool(parameters), for_python)
    symbols = [parameter.symbol for parameter in parameters]
    write = Writer([*heading.q], [*heading.q_dot], symbols, 17 if for_python else _DIGITS)
    M = sp.Matrix([[write(entry) for entry in row] for row in dynamics.M])
    Q, friction = _forces(model, heading)
    steps = [
        _kinetic_energy(heading, dynamics, M, for_python),
        Step(
            "Potential energy, less a constant",
            [("U", _varying(write(dynamics.U), heading))],
            "potential_energy",
        ),
        Step("Generalised forces", [("Q", Q)], "generalised_forces"),
        Step("Mass matrix", [("M(q)", M)], "mass_matrix"),
        _coriolis(dynamics, write, for_python),
        Step("Gravity terms", [("G(q)", sp.Matrix(list(map(write, dynamics.G))))], "gravity_terms"),
        _linearisation(model, write),
    ]
    constants = Step("Constants", [(name, value) for value, name in write.constants.items()])
    written = (right for step in (constants, *steps) for _, right in step.equations)
    used = set().union(*(right.free_symbols for right in written))
    known = [p for p in (*parameters, *friction) if p.symbol in used]
    values = Step(
        "Parameters",
        [(p.symbol, write.number(p.value)) for p in known],
        notes={p.symbol: f"{p.unit}: {_plain(p.meaning)}" for p in known},
    )
    if for_python:
        steps.append(Step("Accelerations", [], "accel", source=_SOLVE.format(joints=len(M[:, 0]))))
    return heading, [step for step in (values, constants) if step.equations] + steps


def _heading(model: Mechanism, has_symbols: bool, is_exact: bool) -> Heading:
    numbered = list(enumerate(bodies(model), start=1))
    roles = [
        f"q{k} is the {'travel' if body.slides else 'angle'} of {_plain(body.joint)}"
        for k, body in numbered
    ]
    about = [f"{', '.join(roles)}. Their zeros and signs are the URDF's."]
    about += ["A link includes all that is fixed to it, and its axes are those of its own frame."]
    if not has_symbols:
        about += ["Symbols for the masses and lengths would be too long, so these are numbers."]
    if not is_exact:
        about += [f"Numbers have {_DIGITS} digits, and a nearly right angle is taken for one."]
    return Heading(
        title=_plain(model.name) or "Mechanism",
        about=tuple(about),
        q=tuple(sp.Symbol(f"q{k}") for k, _ in numbered),
        efforts=tuple(
            sp.Symbol(f"{'F' if body.slides else 'tau'}{k}")
            for k, body in numbered
            if body.joint in model.motors
        ),
    )


def _plain(text: str) -> str:
    """Return a name from the URDF with nothing that Python, LaTeX or a terminal would obey."""
    return re.sub(r"[^\w .,/()-]", "?", text)[:200]


def _kinetic_energy(heading: Heading, dynamics: Dynamics, M: Expr, is_whole: bool) -> Step:
    v, every = heading.q_dot, range(dynamics.joints)
    if len(dynamics.T) > _MOST_TERMS and not is_whole:
        M = sp.Matrix([[sp.Symbol(f"M{i + 1}{j + 1}") for j in every] for i in every])
    squares = [sp.Mul(sp.S.Half, M[i, i], v[i] ** 2) for i in every]
    products = [M[i, j] * v[i] * v[j] for i in every for j in every[i + 1 :]]
    return Step("Kinetic energy", [("T", sp.Add(*squares, *products))], "kinetic_energy")


def _varying(energy: Expr, heading: Heading) -> Expr:
    return energy.as_independent(*heading.q, as_Add=True)[1]


def _forces(model: Mechanism, heading: Heading) -> tuple[Expr, list[Parameter]]:
    efforts, rows, parameters = iter(heading.efforts), [], []
    for k, (body, v) in enumerate(zip(bodies(model), heading.q_dot, strict=True), start=1):
        units = ("N·s/m", "N") if body.slides else ("N·m·s", "N·m")
        damping = Parameter(sp.Symbol(f"k{k}"), body.damping, units[0], f"damping of {body.joint}")
        dry = Parameter(sp.Symbol(f"f{k}"), body.friction, units[1], f"friction of {body.joint}")
        force = next(efforts) if body.joint in model.motors else sp.S.Zero
        rows.append(force - sum(p.symbol * x for p, x in ((damping, v), (dry, sign(v))) if p.value))
        parameters += [damping, dry]
    return sp.Matrix(rows), parameters


def _coriolis(dynamics: Dynamics, write: Writer, is_whole: bool) -> Step:
    title = "Coriolis and centrifugal matrix"
    functions = {powers[: 4 * dynamics.joints] for row in dynamics.C for c in row for powers in c}
    if len(functions) > _MOST_TERMS and not is_whole:
        formula = "Cij is the sum over k of (dMij/dqk + dMik/dqj - dMjk/dqi) (dqk/dt) / 2"
        return Step(f"{title}: {formula}. It is too long to read, but the Python has it", [])
    C = sp.Matrix([[write(entry) for entry in row] for row in dynamics.C])
    return Step(title, [("C(q)", C)], "coriolis_matrix")


def _linearisation(model: Mechanism, write: Writer) -> Step:
    pose = model.upright[: len(model.joints)]
    holding = model.gravity_torque(pose)[np.isin(model.joints, model.motors)]
    A, B = model.linearize(model.upright, holding)

    def numbers(matrix: Array) -> Expr:
        cleaned = np.where(np.abs(matrix) > 1e-9 * np.abs(matrix).max(initial=0), matrix, 0.0)
        return sp.Matrix(*matrix.shape, [write.number(float(f"{x:.10g}")) for x in cleaned.flat])

    where = f"q = ({', '.join(f'{position:.4g}' for position in pose)})"
    effort = "effort"
    if np.abs(holding).max(initial=0) > 1e-9:
        effort = f"(effort - ({', '.join(f'{each:.4g}' for each in holding)}))"
    title = f"Linearisation about upright, {where}: d(state)/dt = A (state - upright) + B {effort}"
    matrices = [("A", numbers(A)), *([("B", numbers(B))] if model.motors else [])]
    return Step(title, matrices, "linearize", len(matrices))
