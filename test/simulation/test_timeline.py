import itertools
import math
import random

import numpy as np
import pytest
from pytest import approx

from polestep.numerics.arrays import SECOND
from polestep.settings.errors import UserError
from polestep.simulation.sensor import Reading
from polestep.simulation.timeline import Timeline
from support.loops import ENCODER, UPRIGHT, arm_simulator, cartpole_loop, time_to_upright

PERIOD = SECOND // 200


class Bench:
    """An arm on a timeline, with a clock that gains a period at each tick."""

    def __init__(self, values=None):
        self.now, self.stamps, self.readings = 1000 * SECOND, [], []
        self.simulator = arm_simulator(values or {})
        self.timeline = Timeline(self.simulator, lambda: self.now, self.receive)

    def receive(self, stamp, reading):
        self.stamps.append(stamp)
        self.readings.append(reading)

    def tick(self, count=1):
        for _ in range(count):
            self.now += PERIOD
            self.timeline.tick()


def test_stamps_always_rise_and_keep_near_the_clock_through_resets_and_pauses():
    bench, rng = Bench(), random.Random(2)
    for _ in range(100):
        bench.timeline.pause(rng.random() < 0.5)
        bench.tick(rng.randrange(1, 150))
        if bench.timeline.paused:
            bench.timeline.step()
        assert 0 <= bench.now - bench.stamps[-1] + 100 * PERIOD <= 1.1 * SECOND
        bench.timeline.reset()
        assert bench.readings[-1] == Reading((0, 0), (0, 0))
    assert all(0 < a < b for a, b in itertools.pairwise(bench.stamps))


def test_a_paused_plant_stands_still_and_steps_one_period_on_request():
    bench = Bench()
    with pytest.raises(UserError, match="pause it first"):
        bench.timeline.step()
    bench.timeline.pause(True)
    bench.tick(50)
    assert set(bench.readings) == {Reading((0, 0), (0, 0))}
    bench.timeline.step()
    assert bench.stamps[-1] - bench.stamps[-2] == PERIOD
    assert bench.readings[-1].position[0] < 0


def test_a_push_during_a_pause_acts_on_single_steps_and_never_lands_on_resume():
    pushed, plain = Bench(), Bench()
    for bench in (pushed, plain):
        bench.timeline.disturb({"shoulder": 4.0})  # which goes on after the pause
        bench.tick(10)
    pushed.timeline.pause(True)
    pushed.timeline.disturb({"elbow": 3.0})
    pushed.tick(50)
    assert "without the push" in pushed.timeline.pause(False)
    for bench in (pushed, plain):
        bench.tick(100)
    assert pushed.simulator.state == plain.simulator.state

    pushed.timeline.pause(True)
    pushed.timeline.disturb({"elbow": 3.0})
    pushed.timeline.step()
    assert pushed.simulator.push == (0, 3)
    pushed.timeline.disturb({"elbow": 3.0})
    pushed.timeline.reset()
    pushed.timeline.step()
    assert pushed.simulator.push == (0, 0)


def test_a_plant_can_wait_for_its_controller():
    bench = Bench({"wait_for_controller": True})
    bench.tick(600)
    assert bench.simulator.state == (0, 0, 0, 0)
    bench.timeline.command({"elbow": 0.0}, 0)
    bench.tick()
    assert bench.simulator.state[0] < 0
    assert bench.stamps[-1] == bench.now


def test_a_freeze_is_not_made_up():
    bench = Bench()
    bench.now += 10 * SECOND
    bench.tick()
    assert (bench.timeline.steps, bench.stamps) == (1, [bench.now])


def test_lock_step_repeats_a_state_until_its_own_command_comes():
    bench = Bench({"lockstep": True, "real_time_factor": 0})
    bench.tick(6)
    with pytest.raises(UserError, match="needs the stamp"):
        bench.timeline.command({"elbow": 1.0}, 0)
    bench.timeline.command({"elbow": 1.0}, SECOND + 1)
    assert bench.stamps == [SECOND] * 3
    for torque in (2.0, 3.0):
        bench.timeline.command({"elbow": torque}, SECOND)
    assert (bench.stamps[3:], bench.simulator.effort) == ([SECOND + PERIOD], (0, 2))


def test_lock_step_keeps_to_real_time_unless_told_otherwise():
    bench = Bench({"lockstep": True})
    bench.tick(20)
    for _ in range(30):
        for _ in range(3):
            bench.timeline.command({"elbow": 0.0}, bench.stamps[-1])
        bench.tick()
    assert bench.timeline.steps == 31


def test_a_motion_too_fast_to_integrate_holds_its_last_finite_state():
    bench = Bench({"initial_state": [0, 1, 100, -100], "rate": 20, "physics_step": 0.05})
    bench.tick(50)
    assert bench.timeline.diverged
    assert np.isfinite([reading.position for reading in bench.readings]).all()


def test_noise_has_its_spread_and_repeats_with_its_seed():
    def readings(seed):
        noise = {"sensor.position_noise": 0.01, "sensor.velocity_noise": 0.2, "sensor.seed": seed}
        bench = Bench(noise | {"model.gravity": 0})
        bench.tick(2000)
        return np.reshape(bench.readings, (-1, 4))

    assert readings(1).std(axis=0) == approx([0.01, 0.01, 0.2, 0.2], rel=0.06)
    assert (readings(1) == readings(1)).all()
    assert (readings(1) != readings(2)).all()


def test_an_encoder_gives_the_nearest_count_and_no_velocity():
    bench, count = Bench(ENCODER), math.tau / 4096
    bench.tick(70)
    position, velocity = bench.readings[-1]
    assert position == approx(np.round(np.divide(bench.simulator.state[:2], count)) * count)
    assert velocity is None


def test_a_controller_answers_a_repeat_from_its_cache():
    plain, pestered = cartpole_loop(ENCODER), cartpole_loop(ENCODER)
    for _ in range(300):
        pestered.feedback.answer(*pestered._latest)
        assert (plain.run(0.005) == pestered.run(0.005)).all()


def test_the_filter_bridges_lost_states():
    loop, rng = cartpole_loop(UPRIGHT | ENCODER), random.Random(4)
    for _ in range(2000):
        loop.timeline.tick() if rng.random() < 0.2 else loop.run(0.005)
        assert abs(loop.simulator.state[1]) < 0.1
    assert time_to_upright(loop, 1) == 0
