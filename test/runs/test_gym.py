"""The Gymnasium environments, against Gymnasium's checker and against `simulate`."""

import numpy as np
import pytest
from pytest import approx

from polestep import simulate
from support import ROOT, loops

gymnasium = pytest.importorskip("gymnasium")
PID = ROOT / "examples" / "controllers" / "cartpole_pid.py"


def make(name="CartPole", **options):
    return gymnasium.make(f"polestep.gym:polestep/{name}-v0", **options)


def episode(env, policy, **reset):
    observation, info = env.reset(**reset)
    states, rewards, terminated, truncated = [], [], False, False
    while not (terminated or truncated):
        states.append(info["true_state"])
        observation, reward, terminated, truncated, info = env.step(policy(observation))
        rewards.append(reward)
    return np.array(states), rewards, terminated


@pytest.mark.filterwarnings("error", "ignore:.*symmetric and normalized")  # actions are in SI units
@pytest.mark.parametrize("name", ["CartPole", "Arm", "Mechanism"])
def test_they_pass_the_checker_and_render(name):
    from gymnasium.utils.env_checker import check_env

    env = make(name, render_mode="rgb_array", settings={"sensor.position_noise": 0.001})
    check_env(env.unwrapped)
    env.reset(seed=0)
    before = env.render()
    for _ in range(30):
        env.step(env.action_space.high)
    assert before.shape == (480, 640, 3) and (env.render() != before).any(axis=2).sum() > 1000


@pytest.mark.parametrize("plant", [{}, {"rate": 400, "model.pole_mass": 0.2}])
def test_a_controller_file_gets_the_numbers_of_simulate(plant):
    options = {"settings": loops.ENCODER | loops.UPRIGHT, "plant": plant, "seconds": 1}
    env = make(spread=0, target={"cart": 0.2}, **options)
    states, _, terminated = episode(env, env.unwrapped.policy(PID))
    run = simulate("cartpole", PID, targets=[(0, {"cart": 0.2})], **options)
    assert not terminated and np.array_equal(states, run.state[:: len(run.state) // 200])


def test_the_seed_decides_the_start_and_the_noise():
    env = make(settings={"sensor.position_noise": 0.01})

    def start(seed):
        observation, info = env.reset(seed=seed)
        return [*info["true_state"], *(observation - info["true_state"])[:2]]

    first, unseeded, again, other = start(1), start(None), start(1), start(2)
    assert first == again and np.not_equal(first, other).all() and first != unseeded


def test_the_reward_is_highest_at_the_target_and_the_rails_end_ends_the_episode():
    env = make(seconds=2)
    _, rewards, terminated = episode(env, lambda _: 0.0, options={"initial_state": [0, 0, 0, 0]})
    assert (rewards, terminated) == ([1.0] * 400, False)
    states, rewards, terminated = episode(env, lambda _: 15.0, seed=0)
    assert terminated and states[-1, 0] == approx(1.2, abs=0.03) and max(rewards) < 0.1
    with pytest.raises(ValueError, match="NaN"):
        env.step(np.array([np.nan]))


def test_a_mechanisms_reward_is_highest_at_its_goal():
    settings = {"urdf": "pendubot", "goal": [0, np.pi]}  # the first link down, and the second up
    env = make("Mechanism", settings=settings, seconds=0.1)
    _, at_goal, _ = episode(env, lambda _: 0.0, options={"initial_state": [0, np.pi]})
    _, upright, _ = episode(env, lambda _: 0.0, options={"initial_state": [np.pi, 0]})
    assert at_goal == approx([1.0] * 20) and max(upright) < 1e-6
