"""`polestep identify`, on simulated machines whose true values are known."""

import functools
import re

import numpy as np
import pytest
from pytest import approx

from polestep import simulate
from polestep.cli import identify as command
from polestep.cli import main
from polestep.config.loader import load_config
from support import RIGS, polestep

pytest.importorskip("matplotlib")

TRUE = {
    "cartpole": {
        "cart_mass": 0.57, "pole_mass": 0.23, "pole_centre": 0.33, "pole_inertia": 0.0079,
        "cart_friction": 2.1, "pole_friction": 0.0024, "cart_coulomb": 0.4,
    },
    "arm": {
        "m1": 1.6, "m2": 0.5, "l1": 0.35, "lg1": 0.21, "lg2": 0.26, "i1": 0.02, "i2": 0.011,
        "friction1": 0.2, "friction2": 0.04, "coulomb1": 0.3, "coulomb2": 0.08,
    },
}  # fmt: skip
COUNT, NOISE = 2 * np.pi / 4096, 5e-4  # of the sensor


def shaking(rig):
    """Return a controller that shakes the hanging machine, and keeps the cart off the stops."""

    def control(state, t):
        waves = np.sin(np.array([2.1, 4.7, 8.3, 13.0]) * t + [0, 1, 2, 3])
        if rig == "cartpole":
            return waves @ [1.5, 2, 2, 2] - 3 * state[0]
        return waves @ [1.5, 1, 1, 1], waves @ [-0.2, 0.3, -0.25, 0.3]

    return control


@functools.cache
def true_run(rig, seconds, **more):
    start = [0, np.pi, 0, 0] if rig == "cartpole" else [-np.pi / 2, 0, 0, 0]
    settings = {"model": TRUE[rig] | more, "initial_state": start, "rate": 100}
    return simulate(rig, shaking(rig), seconds=seconds, settings=settings)


def write_log(path, rig, run, noise=0.0, rows=slice(None)):
    """Write what a real machine logs: no velocities, and with noise, an encoder's counts."""
    position = run.state[:, :2]
    if noise:
        position = position + np.random.default_rng(1).normal(0, noise, position.shape)
        position = np.round(position / COUNT) * COUNT
    names = [f"{joint}_position" for joint in RIGS[rig].joints]
    names += [f"{motor}_effort" for motor in RIGS[rig].motors]
    table = np.column_stack([run.time, position, run.effort])[rows]
    np.savetxt(path, table, delimiter=",", header=",".join(["time", *names]), comments="")
    return path


def model_of(rig, path=None, **fields):
    pairs = [f"model.{name}={value}" for name, value in fields.items()]
    return load_config(rig, path, pairs).plant_settings().model


def parameter_file(values):
    return f"/**: {{ros__parameters: {{{values}}}}}"


def determinable(rig, model):
    """Return the numbers that a motion depends on, apart from the frictions."""
    return command.FITS[rig].constants_of(model)


@pytest.fixture
def identify(tmp_path, capsys, monkeypatch):
    """Run the command without its picture. Return the fitted model and the text, or the error."""
    monkeypatch.setattr(command, "draw_fit", lambda *_: None)

    def run(rig, *arguments, code=0):
        output = tmp_path / "fitted.yaml"
        assert main(["identify", rig, *map(str, arguments), "-o", str(output)]) == code
        out, err = capsys.readouterr()
        assert output.exists() == (code == 0)
        return err if code else (model_of(rig, output), out)

    return run


@pytest.mark.parametrize("rig", TRUE)
def test_an_encoder_and_noise_give_all_that_is_determinable_within_2_per_cent(
    rig, identify, tmp_path
):
    log = write_log(tmp_path / "log.csv", rig, true_run(rig, 30), NOISE)
    fitted, text = identify(rig, log)
    assert determinable(rig, fitted) == approx(
        determinable(rig, model_of(rig, **TRUE[rig])), rel=0.005
    )
    for name in command.FITS[rig].frictions:
        assert getattr(fitted, name) == approx(TRUE[rig].get(name, 0), rel=0.02), name
    errors = re.findall(r"([\d.e-]+)(?: mm|°), against ([\d.e+]+)", text)
    assert len(errors) == 2 and all(float(now) < float(before) / 10 for now, before in errors)


def test_uneven_times_and_a_gap_do_no_harm(identify, tmp_path):
    settings = {"model": TRUE["arm"], "initial_state": [-np.pi / 2, 0, 0, 0], "rate": 1000}
    run = simulate("arm", shaking("arm"), seconds=6, settings=settings)
    rows = np.cumsum(np.random.default_rng(2).integers(1, 6, 1900))
    rows = rows[(rows < 3000) | (rows > 3300)]
    fitted, _ = identify("arm", write_log(tmp_path / "log.csv", "arm", run, rows=rows))
    assert determinable("arm", fitted) == approx(
        determinable("arm", model_of("arm", **TRUE["arm"])), rel=0.02
    )


def test_a_free_swing_cannot_weigh_the_machine_and_says_so(identify, tmp_path):
    true = {"cart_mass": 2.0, "pole_mass": 0.9, "pole_length": 0.6}
    settings = {"model": true, "initial_state": [0, 1, 0, 0], "rate": 100}
    run = simulate("cartpole", lambda state, t: 0, seconds=4, settings=settings)
    fitted, text = identify("cartpole", write_log(tmp_path / "log.csv", "cartpole", run, NOISE))
    assert "left as given: M + m" in text and "known only against each other" in text
    assert fitted.cart_mass + fitted.pole_mass == approx(1.1, rel=1e-5)
    assert fitted.pole_mass / fitted.cart_mass == approx(0.9 / 2.0, rel=0.02)
    assert fitted.pole_length == approx(0.6, rel=0.02)


def test_a_machine_at_rest_determines_nothing(identify, tmp_path):
    run = simulate("cartpole", lambda state, t: 0, seconds=3, settings={"rate": 100})
    log = write_log(tmp_path / "log.csv", "cartpole", run, NOISE)
    fitted, text = identify("cartpole", log, "--set", "model.pole_length=0.4")
    assert fitted == model_of("cartpole", pole_length=0.4) and "Determined" not in text


def test_degrees_and_milliseconds_are_refused_and_a_wrong_sign_gets_a_warning(identify, tmp_path):
    log = write_log(tmp_path / "log.csv", "cartpole", true_run("cartpole", 3))
    header, table = log.read_text().partition("\n")[0], np.loadtxt(log, delimiter=",", skiprows=1)

    def scaled(*factors):
        np.savetxt(log, table * factors, delimiter=",", header=header)
        return log

    assert "be in seconds" in identify("cartpole", scaled(1000, 1, 1, 1), code=2)
    assert "radians and metres" in identify("cartpole", scaled(1, 1, 180 / np.pi, 1), code=2)
    assert "explains the logs poorly" in identify("cartpole", scaled(1, 1, -1, 1))[1]


def test_a_bag_is_fitted_by_its_motion_whatever_its_rig_config_says(identify, tmp_path):
    pytest.importorskip("rosbags")
    from support import bags

    run, results = true_run("cartpole", 3), []
    # In a bag, a state comes with the effort that led to it.
    rows = zip(run.time[1:], run.state[1:], run.effort[:-1, 0], strict=True)
    states = [
        (t, "/joint_states", bags.joints(t, ("cart", "pole"), x[:2], (), [force, 0]))
        for t, x, force in rows
    ]
    for mass in (0.57, 9.0):
        config = parameter_file(f"model: {{cart_mass: {mass}, gravity: {mass}}}")
        messages = [(0, "/rig_config", bags.text(config)), *states]
        results.append(identify("cartpole", bags.write_bag(tmp_path / f"bag{mass}", messages))[0])
    true = model_of("cartpole", **TRUE["cartpole"])
    assert results[0] == results[1]
    assert determinable("cartpole", results[0]) == approx(determinable("cartpole", true), rel=1e-3)


def test_the_command_writes_a_picture_and_a_file_that_keeps_the_start_and_drives_the_rig(tmp_path):
    write_log(tmp_path / "a $log$.csv", "cartpole", true_run("cartpole", 3))
    start = parameter_file("force_limit: 11, r: 0.5, model.pole_mass: 0.23")
    (tmp_path / "start.yaml").write_text(start)
    arguments = "identify", "cartpole", "a $log$.csv", "--params", "start.yaml", "-o"
    result = polestep(*arguments, "fit.yaml", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
    config = load_config("cartpole", tmp_path / "fit.yaml")
    plant = config.plant_settings()
    assert (plant.force_limit, config.parameters("cartpole_lqr")["r"]) == (11, 0.5)
    for name, value in TRUE["cartpole"].items():  # since the pole was weighed, all else follows
        assert getattr(plant.model, name) == approx(value, rel=0.01), name
    machine = {"model": TRUE["cartpole"]}
    assert simulate("cartpole", seconds=15, params=tmp_path / "fit.yaml", plant=machine).settled

    refused = polestep(*arguments, "start.yaml", cwd=tmp_path)
    assert refused.returncode == 2 and "replace your own file" in refused.stderr
    assert (tmp_path / "start.yaml").read_text() == start
