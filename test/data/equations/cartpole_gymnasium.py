"""Right: Gymnasium's own CartPole, wrapped. Needs: pip install gymnasium"""

import numpy as np
from gymnasium.envs.classic_control import CartPoleEnv

from polestep.cartpole import CartPole

env = CartPoleEnv()


def accel(state: np.ndarray, effort: float, model: CartPole) -> np.ndarray:
    env.masspole, env.length, env.gravity = model.pole_mass, model.pole_length, model.gravity
    env.total_mass = model.cart_mass + model.pole_mass
    env.polemass_length = model.pole_mass * model.pole_length
    env.state, env.force_mag, env.steps_beyond_terminated = state, effort, None
    after, *_ = env.step(1)  # one Euler step, pushing with +force_mag
    return (after - state)[[1, 3]] / env.tau
