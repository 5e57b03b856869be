"""The Gymnasium environments, against Gymnasium's checker and against `simulate`."""

import copy
import pickle

import numpy as np
import pytest
from pytest import approx

from polestep import simulate
from support import ROOT, loops
from support.mechanisms import joint, link, robot, saved

gymnasium = pytest.importorskip("gymnasium")
PID = ROOT / "examples" / "controllers" / "cartpole_pid.py"


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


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
@pytest.mark.parametrize("name", ["CartPole", slow("Arm"), slow("Mechanism")])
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


def test_a_joint_with_no_torque_has_no_place_in_the_action():
    settings = {"torque_limit": [0, 15]}
    env = make("Arm", settings=settings, spread=0, seconds=0.5)
    assert env.action_space.high.tolist() == [15]
    states, _, _ = episode(gymnasium.wrappers.RescaleAction(env, -1, 1), lambda _: np.array([0.2]))
    run = simulate("arm", lambda state, t: (0, 3), settings=settings, seconds=0.5)
    assert states == approx(run.state)
    assert env.unwrapped.policy(lambda state, t: (1, 2))(states[0]).tolist() == [2]
    with pytest.raises(ValueError, match="no joint has a motor"):
        make("Arm", settings={"torque_limit": [0, 0]})


def test_the_options_of_an_episode_decide_where_and_when_it_ends():
    env = make(seconds=3, spread=0)
    for options, end in ({"track_limit": 0.3}, 0.3), ({"track_limit": 2}, 2), (None, 1.2):
        states, _, terminated = episode(env, lambda _: 5.0, options=options)
        assert terminated and states[-1, 0] == approx(end, abs=0.03)
    for rate, steps in (100, 300), (400, 600), (200, 600):
        states, _, terminated = episode(env, lambda _: 0.0, options={"rate": rate})
        assert (len(states), terminated) == (steps, False)


def test_options_that_only_bear_on_the_start_move_it():
    _, info = make("Mechanism").reset(seed=0, options={"start": "upright"})
    assert info["true_state"] == approx([np.pi, 0, 0, 0], abs=0.05)


def test_an_episode_goes_on_at_the_stop_that_it_starts_on_and_ends_at_the_other(tmp_path):
    pivot = joint("肘 (2)", "base", "A", "revolute", effort=6, lower=-0.7, upper=1.2)
    urdf = saved(tmp_path, robot(pivot, link("A", centre=(0, 0, 0.3))))
    env = make("Mechanism", settings={"urdf": urdf}, target={"肘 (2)": 0.1}, seconds=1)
    assert not episode(env, lambda _: 0.0, seed=0)[2]
    states, _, terminated = episode(env, lambda _: -6.0, seed=0)
    assert terminated and states[-1, 0] == approx(-0.7, abs=0.1)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize(
    ("name", "friction"),
    [
        ("CartPole", {"model.cart_coulomb": 1}),
        slow("Arm", {"model.friction1": 0.1}),
        slow("Mechanism", {}),
    ],
)
def test_a_copy_goes_on_exactly_as_the_original_does(name, friction, duplicate):
    settings = {"sensor.position_noise": 0.001, "command_delay": 0.02} | friction
    env = make(name, settings=settings, render_mode="rgb_array")
    duplicate(env).reset()

    def go_on(env):
        steps = [env.step(env.action_space.high / 4)[0] for _ in range(20)]
        return np.array([*steps, env.render().sum() * np.ones(4)])

    env.reset(seed=3)
    go_on(env)
    twin = duplicate(env)
    assert np.array_equal(go_on(twin), go_on(env))
    assert np.array_equal(twin.reset()[0], env.reset()[0])
