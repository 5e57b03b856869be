"""The balance must topple no robot that walks without it. bench/balance.py has the long form."""

import pytest

pytest.importorskip("mujoco")

from support.biped import ready_biped


@pytest.mark.parametrize(
    ("build", "speed"),
    [
        (("body.sole_length=0.05", "body.sole_width=0.03"), 0.06),
        pytest.param(
            ("body.sole_length=0.06", "body.sole_width=0.035"), 0.15, marks=pytest.mark.slow
        ),
        pytest.param(("body.mass=0.4", "body.mass_height=0.1"), 0.06, marks=pytest.mark.slow),
    ],
)
def test_small_soles_and_a_high_battery_walk_calmly_with_the_imu(build, speed):
    biped = ready_biped(*build).run(5, (speed, 0)).run(2, (0, 0))
    assert biped.supervisor.sensing.is_checked
    assert not biped.fell and biped.worst_tilt < 8
    assert biped.sources.settled


@pytest.mark.slow
def test_a_standing_robot_does_not_rock_in_the_play_of_its_gears():
    biped = ready_biped().run(3)
    pitches = [biped.run(0.1).physics.rotation[2, 0] for _ in range(40)]
    assert max(pitches) - min(pitches) < 0.01
