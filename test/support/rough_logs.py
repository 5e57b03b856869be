"""Seeded logs of cheap benches, whose true constants are known.

The machines are integrated here, with none of polestep's physics. Each seed draws its own sizes,
way of driving, and faults of the drive, the sensors and the logging.
"""

import math
from dataclasses import dataclass

import numpy as np

G, STEP = 9.81, 0.0005  # m/s² and s
JOINTS = {"cartpole": ("cart", "pole"), "arm": ("shoulder", "elbow")}


@dataclass
class Machine:
    rig: str
    truth: dict[str, float]  # by the labels that `identify` prints
    viscous: list[float]
    coulomb: list[float]
    limits: list[float]  # of the efforts; 0 where there is no motor
    rest: list[float]
    swing: float  # rad/s, about which it is shaken
    tilt: float = 0.0  # rad, of the rail
    travel: float = math.inf  # m, to each end of the rail

    def dynamics(self, q, v):
        """Return M11, M12, M22 and both entries of C q̇ + G."""
        if self.rig == "cartpole":
            a, b, c, *_ = self.truth.values()
            on_cart = a * G * self.tilt - b * math.sin(q[1]) * v[1] ** 2
            return a, b * math.cos(q[1]), c, on_cart, -b * G * math.sin(q[1] - self.tilt)
        a, d, moment1, moment2, l1, *_ = self.truth.values()
        coupling, h = moment2 * l1 * math.cos(q[1]), moment2 * l1 * math.sin(q[1])
        forearm = G * moment2 * math.cos(q[0] + q[1])
        first = G * moment1 * math.cos(q[0]) + forearm - h * v[1] * (2 * v[0] + v[1])
        return a + d + 2 * coupling, d + coupling, d, first, forearm + h * v[0] ** 2


def some_cartpole(random):
    uniform = random.uniform
    cart, length = math.exp(uniform(math.log(0.15), math.log(2.5))), uniform(0.2, 0.8)
    pole = cart * uniform(0.05, 0.45)
    centre = length * uniform(0.45, 0.7)
    total, moment = cart + pole, pole * centre
    inertia = pole * (centre**2 + length**2 / 12)
    limit = total * uniform(8, 20)
    viscous = [total * uniform(1, 12), inertia * uniform(0.02, 0.4)]  # the cart's has back-EMF
    coulomb = [limit * uniform(0.02, 0.15), moment * G * uniform(0, 0.01)]
    truth = {"M + m": total, "m lg": moment, "I + m lg²": inertia}
    names = ("cart_friction", "pole_friction", "cart_coulomb", "pole_coulomb")
    truth |= dict(zip(names, viscous + coulomb, strict=True))
    swing, rail = math.sqrt(G * moment / inertia), (random.normal(0, 0.005), uniform(0.3, 0.6))
    return Machine("cartpole", truth, viscous, coulomb, [limit, 0], [0, math.pi], swing, *rail)


def some_arm(random):
    uniform = random.uniform
    l1, l2, m1 = uniform(0.12, 0.4), uniform(0.12, 0.4), uniform(0.15, 1.5)
    m2, lg1, lg2 = m1 * uniform(0.3, 1), l1 * uniform(0.4, 0.8), l2 * uniform(0.4, 0.8)
    a, d = m1 * (lg1**2 + l1**2 / 12) + m2 * l1**2, m2 * (lg2**2 + l2**2 / 12)
    moment1, moment2 = m1 * lg1 + m2 * l1, m2 * lg2
    limits = [G * (moment1 + moment2) * uniform(0.7, 1.2), G * moment2 * uniform(0.8, 1.4)]
    viscous = [(a + d) * uniform(0.5, 4), d * uniform(0.5, 4)]
    coulomb = [limit * uniform(0.02, 0.12) for limit in limits]
    truth = {"a": a, "d": d, "g1 / g": moment1, "g2 / g": moment2, "l1": l1}
    names = ("friction1", "friction2", "coulomb1", "coulomb2")
    truth |= dict(zip(names, viscous + coulomb, strict=True))
    swing = math.sqrt(G * moment1 / a)
    return Machine("arm", truth, viscous, coulomb, limits, [-math.pi / 2, 0], swing)


def some_driver(machine, random):
    """Return commands from −1 to 1 as a function of t, q and v: waves, steps, or a swing-up."""
    kind = random.choice(["waves", "steps", "swing-up"][: 3 if machine.rig == "cartpole" else 2])
    rates = machine.swing * np.array([0.35, 0.8, 1.4, 2.3]) * random.uniform(0.85, 1.15, (2, 4))
    phases = random.uniform(0, math.tau, (2, 4))
    levels, hold = random.uniform(-0.8, 0.8, (400, 2)), random.uniform(0.15, 0.45)

    def commands(t, q, v):
        if kind == "waves":
            wanted = 0.28 * np.sin(rates * t + phases).sum(axis=1)
        elif kind == "steps":
            wanted = levels[int(t / hold)].copy()
        else:
            energy = (v[1] / machine.swing) ** 2 / 2 + math.cos(q[1]) - 1
            push = 0.7 * math.tanh(3 * energy * v[1] * math.cos(q[1]))
            wanted = np.array([0.6 if t < 1.2 else push, 0])
        if machine.rig == "cartpole":
            wanted[0] -= 0.6 * q[0] / machine.travel
        return np.clip(wanted, -1, 1) * (t > 1)  # it rests at first

    return commands


def accelerations(machine, q, v, efforts, stiction):
    """Return q̈. A joint at rest stays so, until it takes more than the static friction to hold."""
    m11, m12, m22, *bias = machine.dynamics(q, v)
    net = [efforts[j] - bias[j] - machine.viscous[j] * v[j] for j in (0, 1)]
    for j in (0, 1):
        if v[j]:
            net[j] -= math.copysign(machine.coulomb[j], v[j])
    is_held = [not v[0], not v[1]]
    while any(is_held):
        a = [0.0 if is_held[0] else net[0] / m11, 0.0 if is_held[1] else net[1] / m22]
        holding = [net[0] - m12 * a[1], net[1] - m12 * a[0]]
        slips = [
            j for j in (0, 1) if is_held[j] and abs(holding[j]) > stiction * machine.coulomb[j]
        ]
        if not slips:
            return a
        is_held[slips[0]] = False
        net[slips[0]] -= math.copysign(machine.coulomb[slips[0]], holding[slips[0]])
    det = m11 * m22 - m12 * m12
    return [(m22 * net[0] - m12 * net[1]) / det, (m11 * net[1] - m12 * net[0]) / det]


def stepped(machine, q, v, efforts, stiction):
    """Take a midpoint step. A joint that would reverse stops, and the cart bounces off the ends."""
    a = accelerations(machine, q, v, efforts, stiction)
    half = [v[j] + STEP / 2 * a[j] for j in (0, 1)]
    if v[0] * half[0] > 0 and v[1] * half[1] > 0:
        middle = [q[j] + STEP / 2 * v[j] for j in (0, 1)]
        a = accelerations(machine, middle, half, efforts, stiction)
    after = [v[j] + STEP * a[j] for j in (0, 1)]
    after = [0.0 if v[j] * after[j] < 0 else after[j] for j in (0, 1)]
    q = [q[j] + STEP * (v[j] + after[j]) / 2 for j in (0, 1)]
    if abs(q[0]) > machine.travel and q[0] * after[0] > 0:
        _, m12, m22, *_ = machine.dynamics(q, after)
        after = [-0.3 * after[0], after[1] + 1.3 * after[0] * m12 / m22]
    return q, after


def rough_log(rig, seed):
    """Return the machine, and its log as rows of the time, both positions and each effort."""
    random = np.random.default_rng(seed)
    uniform, normal = random.uniform, random.normal
    machine = some_cartpole(random) if rig == "cartpole" else some_arm(random)
    driver, limits = some_driver(machine, random), np.array(machine.limits)
    period, seconds = 1 / random.choice([50, 100, 200]), uniform(10, 30)
    rows = int(seconds / period)

    # The drive. The log has either the command, or the reading of a noisy current sensor.
    logs_current = random.random() < 0.4
    late_rows, lag = random.integers(0, 3), uniform(0.001, 0.01)
    dead_zone, cogging, stiction = uniform(0, 0.08), uniform(0, 0.02), uniform(1, 1.5)
    cogs = 300 if rig == "cartpole" else 40  # rad a metre, or a radian
    ripple = uniform(0, 0.02) * normal(size=(rows, 2)) * limits
    bump_at = uniform(3, seconds) if random.random() < 0.3 else math.inf  # by a hand

    q, v, motor = list(machine.rest), [0.0, 0.0], [0.0, 0.0]
    commands, positions, currents = [np.zeros(2)] * late_rows, [], []
    for row in range(rows):
        commands.append(driver(row * period, q, v))
        positions.append(q)
        currents.append(motor)
        wanted = (limits * (commands[row] - commands[row].clip(-dead_zone, dead_zone))).tolist()
        others = ripple[row] + cogging * limits * np.sin(cogs * np.array(q))
        others[0] += 0.7 * limits[0] * (0 < row * period - bump_at < 0.15)
        others = others.tolist()
        for _ in range(round(period / STEP)):
            motor = [motor[j] + (wanted[j] - motor[j]) * STEP / lag for j in (0, 1)]
            efforts = motor[0] + others[0], motor[1] + others[1]
            q, v = stepped(machine, q, v, efforts, stiction)
    if logs_current:
        effort = currents + limits * (
            normal(0, uniform(0.01, 0.08), (rows, 2)) + normal(0, 0.01, 2)
        )
    else:
        effort = limits * commands[late_rows:]

    # The sensors: play in a belt or a gear, a zero that is a little off, noise, and counts.
    position = np.array(positions)
    for j in (0, 1):
        slides = rig == "cartpole" and j == 0
        play = uniform(0, 3e-4 if slides else 3e-3) * bool(limits[j])
        for row in range(1, rows):
            now = position[row, j]
            position[row, j] = min(max(position[row - 1, j], now - play), now + play)
        if slides:
            count = 1 / random.choice([5000, 15000, 40000])
        else:
            count = math.tau / random.choice([600, 1024, 2400, 4096])
            position[:, j] += normal(0, 0.015) + normal(0, uniform(0, 0.004), rows)
        position[:, j] = np.round(position[:, j] / count) * count
        if not slides:
            position[:, j] = (position[:, j] + math.pi) % math.tau - math.pi

    # The logging: a computer stamps the rows as they come, some are lost, and efforts may be fewer.
    jitter = random.exponential(random.choice([0.00005, 0.0005, 0.0015]), rows)
    time = np.maximum.accumulate(np.arange(rows) * period + jitter).round(3)
    effort[np.arange(rows) % random.choice([1, 1, 2]) > 0] = np.nan
    table = np.column_stack([time, position, effort[:, limits > 0]])
    return machine, table[random.random(rows) > uniform(0, 0.03)]


def write_table(path, rig, table):
    """Write such rows as a CSV, with an empty cell for each NaN."""
    names = [f"{joint}_{kind}" for kind in ("position", "effort") for joint in JOINTS[rig]]
    lines = [",".join(["time", *names][: table.shape[1]])]
    lines += [",".join(map(repr, row)).replace("nan", "") for row in table.tolist()]
    path.write_text("\n".join(lines) + "\n")
    return path
