import re

import pytest

from polestep.biped.preflight import Preflight
from polestep.biped.settings import Gait, MotionSettings
from polestep.biped.walking.gait import Velocity
from polestep.cli import main
from polestep.rig.config.loader import load_config


def preflight(capsys, *arguments):
    code = main(["preflight", *map(str, arguments)])
    return code, "".join(capsys.readouterr())


def params(folder, line):
    path = folder / "mine.yaml"
    path.write_text(f"/**:\n  ros__parameters:\n    {line}\n")
    return path


def test_the_shipped_robot_passes_and_its_fastest_walk_is_the_edge(capsys):
    code, text = preflight(capsys)
    assert code == 0
    assert text.count(" ok ") == 8
    assert "cannot see" in text and "Warning" not in text
    speed = float(re.search(r"Fastest safe walk: ([\d.]+) m/s", text)[1])
    assert speed >= 0.15
    for extra, fails in [(0, False), (0.002, True)]:
        verdicts = Preflight(MotionSettings(gait=Gait(max_speed=speed + extra)), 7.5).verdicts()
        assert any(verdict.faults for verdict in verdicts.values()) == fails


@pytest.mark.parametrize(
    ("key", "fault"),
    [
        ("crouch: 0.003", r"sway: at [\d.]+ s, (left|right) foot: .* out of reach"),
        ("joints: {r_knee: {limits: [0, 2]}}", r"squat: at [\d.]+ s, right foot: r_knee would"),
        ("servo: {no_load_speed: 3}", r"march: at [\d.]+ s, ._knee needs 3\.\d+ rad/s, and servo"),
        ("max_speed: 5", r"walk ±0.15 m/s: at [\d.]+ s, \w+ needs .* the bridge's max_speed is 5"),
        ("body: {mass: 1.2}", r"march: at [\d.]+ s, ._\w+ bears 0\.\d+ N·m"),
        ("body: {mass: 2, mass_height: 0.9}", r"sway: at [\d.]+ s, it loses its balance"),
    ],
)
def test_a_failure_names_the_motion_the_moment_and_the_joint(tmp_path, key, fault):
    config = load_config("biped", params(tmp_path, key))
    speed = config.parameters("krs3301_bridge")["max_speed"]
    verdicts = Preflight(config.settings("biped_motion", MotionSettings), speed).verdicts()
    assert any(re.match(fault, f"{name}: {f}") for name, v in verdicts.items() for f in v.faults)


def test_a_gait_that_cannot_balance_exits_with_1(capsys, tmp_path):
    code, text = preflight(capsys, "--params", params(tmp_path, "gait: {sway: 0}"))
    assert code == 1
    assert re.search(r"march: at [\d.]+ s, .* mm outside the (left|right) foot", text)
    assert "Fastest safe walk: none" in text


def test_bad_input_exits_with_2(capsys):
    code, text = preflight(capsys, "--set", "model.thigh=53")
    assert code == 2
    assert "did you mean 0.053?" in text


@pytest.mark.parametrize(
    ("key", "motion", "doubt"),
    [
        pytest.param("body.mass=0.6", "sway", "gives way", marks=pytest.mark.slow),
        ("servo.gain=1", "sway", "gives way"),
        pytest.param("model.hip_offset=0", Velocity(0.15), "collide", marks=pytest.mark.slow),
    ],
)
def test_what_only_physics_sees_is_doubted_by_the_quick_check(key, motion, doubt):
    pytest.importorskip("mujoco")
    from polestep.biped.physics.trials import try_in_physics

    config = load_config("biped", overrides=[key])
    quick = Preflight(config.controller_settings())
    assert doubt in " ".join(quick.doubts(quick.verdicts()))
    assert try_in_physics(config, motion, use_imu=False).fault


@pytest.mark.slow
@pytest.mark.parametrize(
    ("key", "expected", "words"),
    [("servo.no_load_speed=7", 0, "stays up in every motion"), ("servo.gain=1", 1, "sway, with")],
)
def test_physics_has_the_last_word(capsys, key, expected, words):
    pytest.importorskip("mujoco")
    code, text = preflight(capsys, "--physics", "--set", key, "--set", "use_imu=false")
    assert code == expected and words in text
    assert ("FAIL" in text.partition("in physics")[0]) == (not expected)
