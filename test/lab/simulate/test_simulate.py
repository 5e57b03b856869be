"""`simulate` against what the nodes do, against laws, and on what users give it."""

import csv
import functools
import math

import numpy as np
import pytest
from pytest import approx

from polestep import simulate
from polestep.arm import Arm
from polestep.cartpole import CartPole
from polestep.numerics import discretize
from support import ROOT, loops

GAIN = np.array([-10.0, -78.1, -12.1, -18.7])
LEANING = {"initial_state": [0.1, 0.12, -0.2, 0.3]}
NOISY = {"sensor.position_noise": 0.001, "sensor.velocity_noise": 0.02, "sensor.seed": 4}
PENDULUM = f"{ROOT / 'examples' / 'pendulum.py'}:PENDULUM"


def balance(state, t):
    return -GAIN @ state


@pytest.mark.parametrize(
    ("rig", "shared", "plant"),
    [
        ("cartpole", {}, {}),
        ("cartpole", loops.ENCODER, {"model.pole_mass": 0.13, "model.cart_friction": 0.2}),
        ("cartpole", NOISY | {"track_limit": 0.4}, {"force_limit": 9, "track_limit": 0.2}),
        ("cartpole", {"rate": 50}, {"rate": 200}),
        ("cartpole", {"rate": 333}, {"command_delay": 0.01}),
        ("arm", {"observer": "always", "ki": 900}, {"model.m2": 1.1}),
        ("arm", NOISY | {"command_delay": 0.015}, {}),
    ],
)
def test_it_gives_the_numbers_of_the_nodes_timeline(rig, shared, plant):
    rows = getattr(loops, f"{rig}_loop")(shared, plant).run(2)
    run = simulate(rig, seconds=2, settings=shared, plant=plant)
    assert np.array_equal(run.state[1:], rows[:-1, :4])
    assert np.array_equal(run.effort, rows[:, 4 : 4 + run.effort.shape[1]])


def test_our_controller_swings_up_the_imperfect_example():
    assert simulate("cartpole", params=ROOT / "examples" / "imperfect.yaml").settled


def test_the_estimate_is_the_state_in_which_the_command_will_act():
    run = simulate("cartpole", seconds=1, settings={"command_delay": 0.02})
    assert run.estimate[:-4] == approx(run.state[4:], abs=1e-5)


def test_a_joint_that_spins_fast_is_not_taken_for_a_reset():
    times = []

    class Spin:
        def control(self, state, t):
            times.append(t)
            return 0.0, 15.0

    loop = loops.arm_loop()
    loop.feedback.replace_controller(Spin())
    assert abs(loop.run(0.6)[-1, 3]) > 120
    assert times == approx(np.arange(120) / 200)


def test_each_row_leads_to_the_next_by_the_models_own_step():
    run = simulate("cartpole", balance, seconds=1, settings=LEANING | {"physics_step": 0.005})
    assert (run.time[-1], run.state.shape, run.effort.shape) == (0.995, (200, 4), (200, 1))
    assert run.state[0].tolist() == LEANING["initial_state"]
    assert run.effort[:, 0] == approx(np.clip(run.state @ -GAIN, -15, 15))
    assert CartPole().rollout(run.state, run.effort, 0.005)[:-1, 0] == approx(run.state[1:])


def test_a_push_gives_its_impulse_at_its_time():
    run = simulate("cartpole", lambda: 0, seconds=1, pushes=[(0.3, {"cart": 2.5})])
    _, theta, v, w = run.state.T
    momentum = 1.1 * v + 0.05 * np.cos(theta) * w
    assert momentum == approx(2.5 * np.clip(run.time - 0.3, 0, 0.2), abs=1e-9)
    assert run.figures["energy_residual"] < 1e-9


def test_a_run_repeats_bit_for_bit_and_another_seed_differs(tmp_path):
    (file := tmp_path / "mine.py").write_text(
        "total = 0\ndef control(x, t):\n    global total\n    total += x[0]\n"
        "    return 10 * x[0] + 78 * x[1] + 12 * x[2] + 19 * x[3] + total / 999"
    )
    first, second, other = (
        simulate("cartpole", file, seconds=1, settings=LEANING | NOISY | {"sensor.seed": seed})
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first.state, second.state)
    assert not np.array_equal(first.state, other.state)


def test_a_class_is_told_the_model_and_the_limits_but_not_the_plant(tmp_path):
    (params := tmp_path / "lab.yaml").write_text(
        "/**:\n  ros__parameters: {rate: 100, force_limit: 9, model: {pole_length: 0.7}}\n"
        "cartpole_sim:\n  ros__parameters: {model.pole_mass: 0.3}"
    )
    told = []

    class Mine:
        def __init__(self, model, dt, limits):
            told.extend([model, dt, limits.effort.tolist(), limits.travel.tolist()])

        def control(self, state, t):
            return 99

    settings = {"model": {"gravity": 3.7}, "cartpole_sim.model.cart_mass": 2}
    run = simulate("cartpole", Mine, seconds=0.1, params=params, settings=settings)
    rail = [[-1.2, 1.2], [-math.inf, math.inf]]
    assert told == [CartPole(pole_length=0.7, gravity=3.7), 0.01, [9], rail]
    plant = CartPole(cart_mass=2, pole_mass=0.3, pole_length=0.7, gravity=3.7)
    assert run.state[1] == approx(plant.step(run.state[0], 9, 0.01))


class Callable:
    def __call__(self, x, time, /, gain=1.0, *, target):
        return gain * (x[1] + time + target[0])


@pytest.mark.parametrize(
    "controller",
    [
        lambda state, t, target: state[1] + t + target[0],
        lambda t, target, state: [state[1] + t + target[0]],
        lambda x, time, k=1, target=None: np.array([[k * x[1] + time + target[0]]]),
        lambda *usual, target, **others: (usual[0][1] + usual[1] + target[0],),
        functools.partial(lambda k, x, t, target: k * x[1] + t + target[0], 1),
        Callable(),
    ],
)
def test_arguments_are_given_by_their_names_or_their_places(controller):
    run = simulate("cartpole", controller, seconds=0.2, targets=[(0.1, {"cart": 0.4})])
    assert run.target[:, 0].tolist() == [0.0] * 20 + [0.4] * 20
    assert run.effort[:, 0] == approx(run.state[:, 1] + run.time + run.target[:, 0])


def test_a_controller_may_change_the_arrays_that_it_is_given():
    def careless(state, t, target):
        force = balance(state, t)
        state[:], target[:] = 9, 9
        return force

    runs = [simulate("cartpole", f, seconds=0.2, settings=LEANING) for f in (careless, balance)]
    assert np.array_equal(runs[0].state, runs[1].state) and not runs[0].target.any()


START = "import sys, numpy as np\ndef control(state, t):\n    if t < 0.1: return 0\n    "


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (START + "1 / 0", "at 0.100 s, mine.py, line 4: ZeroDivisionError: division by zero\n"),
        (START + "return np.linalg.inv(0 * state)", "line 4: LinAlgError"),
        (START + "return np.nan", "at 0.100 s, mine.py, line 4: the controller returned NaN"),
        (START + "return -np.inf", "line 4: the controller returned an infinite value"),
        (START + "return state", "line 4: the controller returned 4 numbers; return a number for"),
        (START + "u = 1", "line 4: the controller returned None"),
        (START + "return 1j", "line 4: the controller returned 1j"),
        (START + "sys.exit()", "line 4: the file exits"),
        (START + "return (", "mine.py, line 4: SyntaxError"),
        ("def control(state, t, goal): pass", "line 1: nothing is given to the argument goal"),
        ("def controller(state, t): pass", "or the class Controller, and not controller"),
        ("class Controller: pass", "has no method control"),
        ("class Controller:\n def __init__(s, model): model.l", "line 2: AttributeError"),
        (START + "1\nclass Controller:\n def control(s): pass", "rename one of them"),
        (START.encode("utf-16"), "save it again as UTF-8"),
    ],
)
def test_a_failing_file_gets_its_line(tmp_path, source, message):
    (file := tmp_path / "mine.py").write_bytes(source if type(source) is bytes else source.encode())
    with pytest.raises(ValueError) as error:
        simulate("cartpole", str(file), seconds=0.2)
    assert message in str(error.value)


def test_a_file_imports_its_neighbours_and_hides_no_library(tmp_path):
    (tmp_path / "my_gains_17.py").write_text("FORCE = 3")
    (tmp_path / "colorsys.py").write_text(
        "\ufeffimport colorsys, my_gains_17\r\n"
        "control = lambda: my_gains_17.FORCE * colorsys.ONE_THIRD",
        encoding="utf-8",
    )
    assert simulate("cartpole", tmp_path / "colorsys.py", seconds=0.1).effort == approx(1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rig": "biped"}, "servos take positions"),
        ({"rig": "cart-pole"}, "did you mean cartpole"),
        ({"controller": "absent.py"}, "there is no controller file absent.py"),
        ({"controller": 3}, "has no method control"),
        ({"seconds": 1e7}, "the limit is 5000"),
        ({"seconds": math.nan}, "must be finite"),
        ({"params": {"rate": 50}}, "give a dictionary as settings"),
        ({"settings": {"pole_length": 1}}, "did you mean model.pole_length"),
        ({"settings": {"model.pole_length": 600}}, "did you mean 0.6"),
        ({"plant": {"r": 1}}, "cartpole_sim does not take it"),
        ({"pushes": (3.0, {"cart": 1})}, "pushes: give a list of times"),
        ({"pushes": [(3.0, 10)]}, "pushes: give a list of times"),
        ({"pushes": [(3000, {"cart": 1})]}, "not before the run's end"),
        ({"pushes": [(-1, {"cart": 1})]}, "must be at least 0"),
        ({"pushes": [(1, {"cart": 1e9})]}, "too large to simulate"),
        ({"targets": [(1, {"kart": 1})]}, "did you mean cart"),
        ({"targets": [(1, {"cart": 1.19})]}, "keep within ±1.1 m"),
        ({"targets": [(1, {"pole": 1})]}, "move only the cart"),
        ({"linear": [0, 1]}, "a state of 4 numbers"),
    ],
)
def test_bad_input_names_the_fix(arguments, message):
    with pytest.raises(ValueError) as error:
        simulate(**{"rig": "cartpole"} | arguments)
    assert message in str(error.value)


def test_the_linear_plant_is_the_matrix_exponential_and_true_only_near_upright():
    def runs(lean):
        settings = {"initial_state": [0, lean, 0, 0], "model.pole_friction": 0.01}
        return [
            simulate("cartpole", lambda t: lean * t, seconds=0.5, settings=settings, linear=linear)
            for linear in (True, False)
        ]

    (linear, true), (far_linear, far_true) = runs(0.001), runs(0.8)
    Ad, Bd = discretize(*CartPole(pole_friction=0.01).linearize(), 0.005)
    predicted = far_linear.state @ Ad.T + far_linear.effort @ Bd.T
    assert far_linear.state[1:] == approx(predicted[:-1], abs=1e-10)
    assert linear.state == approx(true.state, rel=1e-4, abs=1e-9)
    assert far_linear.state[-1, 1] - far_true.state[-1, 1] > 0.3


def test_the_arm_can_be_linearised_about_any_pose():
    pose = np.array([0.4, -0.9, 0, 0])
    settings = {"initial_state": pose + 1e-4}
    linear, true = (
        simulate(
            "arm", lambda: Arm().gravity_torque(pose), seconds=0.3, settings=settings, linear=x
        )
        for x in (pose, False)
    )
    assert linear.state - pose == approx(true.state - pose, rel=0.01, abs=1e-6)


def test_a_plant_that_runs_away_gives_what_there_is_and_says_so(caplog):
    run = simulate("cartpole", lambda: 0, settings=LEANING, linear=True)
    assert 5 < run.time[-1] < 6 and np.isfinite(run.state).all() and not run.settled
    assert "the linear plant has run away" in caplog.text


def test_the_figures_are_those_of_the_true_states():
    run = simulate("cartpole", settings=loops.ENCODER, targets=[(5, {"cart": -0.6})])
    error = np.abs(run.state[:, 0] - run.target[:, 0])
    assert run.figures["settled_at"] == run.time[np.flatnonzero(error > 0.02)[-1] + 1]
    assert run.figures["slowest_recovery"] == approx(run.figures["settled_at"] - 5)
    assert run.figures["cart_travel"] == abs(run.state[:, 0]).max()
    assert run.settled and "Peak force" in repr(run)
    assert not simulate("cartpole", balance, settings=LEANING, targets=[(5, {"cart": 0.3})]).settled


def test_the_arms_target_is_its_circle_until_it_is_sent_somewhere():
    run = simulate("arm", seconds=5, targets=[(3, {"elbow": -1.0}), (3.5, {"shoulder": 0.7})])
    tips = np.array([Arm().tip(q) for q in run.target[400:600]])
    assert np.hypot(*(tips - (0.5, 0.1)).T) == approx(0.15)
    assert (run.target[600:700] == (run.target[599, 0], -1.0)).all()
    assert run.state[-1] == approx([0.7, -1.0, 0, 0], abs=1e-4) and run.settled


@pytest.mark.parametrize(("ki", "sag"), [(0, approx(0.02, abs=0.01)), (2000, approx(0, abs=1e-5))])
def test_the_arms_integral_term_takes_up_a_load(ki, sag):
    settings = {"mode": "hold", "ki": ki}
    run = simulate("arm", seconds=3, settings=settings, plant={"model.m2": 1.4})
    assert -Arm().tip(run.state[-1])[1] == sag


def test_the_integral_does_not_wind_up_against_a_push_that_the_motors_cannot_hold():
    settings = {"mode": "hold", "ki": 2000, "command_timeout": 2, "torque_limit": [12, 15]}
    run = simulate("arm", seconds=5, settings=settings, pushes=[(0.5, {"shoulder": -5})])
    assert run.state[:, 0].min() < -0.7 and run.state[:, 0].max() < 0.05 and run.settled
    with pytest.raises(ValueError, match="keep it well below kp kd = 16000"):
        simulate("arm", settings={"ki": 16000})


def test_a_rig_of_ones_own_is_judged_against_the_target_that_it_is_given():
    assert simulate(PENDULUM, seconds=5, targets=[(0, {"pivot": 0})]).settled
    assert not simulate(PENDULUM, lambda: 0, seconds=1, targets=[(0, {"pivot": 0})]).settled


def test_the_csv_holds_the_arrays(tmp_path):
    run = simulate("arm", seconds=0.1)
    run.to_csv(tmp_path / "run.csv")
    with (tmp_path / "run.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [float(row["elbow_velocity"]) for row in rows] == run.state[:, 3].tolist()
    assert [float(row["shoulder_effort"]) for row in rows] == run.effort[:, 0].tolist()


def test_a_plot_has_each_run_under_its_own_name(tmp_path):
    pytest.importorskip("matplotlib").use("agg")
    first, second, third = (simulate("cartpole", f, seconds=0.2) for f in (None, balance, balance))
    first.name = "_$x^$"
    figure = first.plot(second, third, path=tmp_path / "runs.png")
    lines = figure.axes[0].get_lines()
    assert [line.get_label() for line in lines[1:]] == ["balance (2)", "balance (3)", "wanted"]
    assert lines[1].get_ydata() == approx(second.state[:, 0])
    assert (tmp_path / "runs.png").stat().st_size > 5000
    with pytest.raises(ValueError, match="other runs of the cartpole"):
        first.plot(simulate("arm", seconds=0.1))


def test_an_animation_shows_the_pole_where_it_is(tmp_path):
    pytest.importorskip("matplotlib")
    from PIL import Image

    run = simulate("cartpole", lambda: 0, seconds=0.8, settings={"initial_state": [0, 0.4, 0, 0]})
    run.animate(tmp_path / "run.gif", speed=5)
    with Image.open(tmp_path / "run.gif") as gif:
        assert gif.n_frames == 4
        for frame in range(4):
            gif.seek(frame)
            red, _, blue = np.array(gif.convert("RGB"), int).transpose(2, 0, 1)
            down, right = np.nonzero((red > 200) & (blue < 80) & (_ > 150))  # the pole is yellow
            along = np.linalg.eigh(np.cov(right, -down))[1][:, 1]
            lean = math.atan2(*along) - run.state[40 * frame, 1]
            assert math.remainder(lean, math.pi) == approx(0, abs=0.02)
    with pytest.raises(ValueError, match="raise speed"):
        run.animate(tmp_path / "run.gif", speed=0.001)
