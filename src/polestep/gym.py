"""Gymnasium environments on the simulator of `simulate`. Importing this module registers them.

    gymnasium.make("polestep.gym:polestep/CartPole-v0", params="lab.yaml")

An observation is the state that a controller is handed, and an action is its efforts, in SI units.
A motor whose limit is 0 has no place in the action.
"""

import math
import os
from collections.abc import Callable, Mapping
from itertools import compress
from typing import Any

import gymnasium
import numpy as np

from polestep.control.closed_loop import ClosedLoop
from polestep.control.estimator import MAX_READING
from polestep.control.feedback import read_efforts
from polestep.control.target import Target
from polestep.control.user_code.controller import Source, UserController, controller_file
from polestep.lab.simulate.experiment import make_experiment, simulated_config, with_settings
from polestep.numerics.arrays import Array, Efforts, Pair, wrap
from polestep.rig.registry import shipped_rigs
from polestep.settings.errors import UserError
from polestep.settings.fields import read_number
from polestep.settings.optional import require
from polestep.simulation.settings import SimSettings
from polestep.simulation.simulator import Diverged

__all__ = ["RigEnv"]

EFFORT_COST = 0.01  # the share of the reward that a motor at its limit costs
_POSES_IN_VIEW = 300


class RigEnv(gymnasium.Env[Array, Array]):
    """The task is to bring the joints to `target`, which is upright by default, and stay there.

    With e the joints' errors in m or rad, and u each effort over its limit, a step's reward is

        exp(−|e|²) (1 − 0.01 mean(u²))

    An episode is terminated at an end stop that `initial_state` does not lie on, and truncated
    after `seconds`. Each starts within `spread` of `initial_state`.

    `rig`, `params`, `settings` and `plant` are those of `simulate`.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(
        self,
        rig: str,
        *,
        params: str | os.PathLike[str] | None = None,
        settings: Mapping[str, Any] | None = None,
        plant: Mapping[str, Any] | None = None,
        target: Mapping[str, float] | None = None,
        seconds: float = 10.0,
        spread: float = 0.05,
        render_mode: str | None = None,
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise UserError(f"render_mode is {render_mode}; use rgb_array")
        self._config = simulated_config(rig, params, settings=settings, plant=plant)
        self._rig, self._plant = self._config.rig, self._config.plant_settings()
        self._control = self._config.controller_settings()
        experiment = make_experiment(self._config, seconds, (), [(0, target)] if target else ())
        self._target = Target(self._control)
        self._target.aim(experiment.targets.get(0, {}))
        self._seconds = experiment.periods / self._plant.rate
        self._spread = read_number("spread", spread, low=0)
        self._limits = np.array(self._control.effort_limits)
        self._is_driven = self._limits > 0
        if not self._is_driven.any():
            raise UserError("no joint has a motor, so there is no action; give one an effort limit")
        self._view: Any = None
        self._episode = self._config  # with the options of `reset`

        self.render_mode = render_mode
        self.metadata = self.metadata | {"render_fps": self._control.rate}
        size, limits = len(self._plant.initial_state), self._limits[self._is_driven]
        self.observation_space = gymnasium.spaces.Box(-MAX_READING, MAX_READING, [size], np.float64)
        self.action_space = gymnasium.spaces.Box(-limits, limits, dtype=np.float64)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start an episode. `options` are values for the plant alone, such as `initial_state`."""
        super().reset(seed=seed)
        options = options or {}
        episode = with_settings(self._config, {}, options)
        plant = episode.plant_settings() if options else self._plant
        start = np.array(plant.initial_state)
        start += self.np_random.uniform(-self._spread, self._spread, len(start))
        joints = len(self._rig.joints)
        start[:joints] = np.clip(start[:joints], *np.transpose(plant.travel_limits))
        drawn = {"initial_state": start, "sensor.seed": int(self.np_random.integers(2**31))}
        settings = with_settings(self._config, {}, drawn | options).plant_settings()
        if options or self._episode is not self._config:  # the machine may look different now
            self._view = None
        self._episode = episode
        self._ends = _ending_positions(plant)
        self._longest = round(self._seconds * plant.rate)
        self._simulator = self._rig.make_simulator(settings)
        self._loop, self._periods = ClosedLoop(self._simulator, self._control), 0
        self._observation = np.array(self._loop.estimate)
        return self._observation.copy(), self._info()

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Let one period of the controller pass."""
        efforts = self._efforts(action)
        try:
            self._advance(efforts)
            while not self._loop.estimate:  # the plant may be faster than the controller
                self._advance(None)
        except Diverged:
            return self._observation.copy(), 0.0, True, False, self._info()
        self._observation = np.clip(self._loop.estimate, -MAX_READING, MAX_READING)
        positions = zip(self._simulator.state, self._ends, strict=False)
        at_a_stop = any(not low < position < high for position, (low, high) in positions)
        truncated = self._periods >= self._longest
        return self._observation.copy(), self._reward(efforts), at_a_stop, truncated, self._info()

    def render(self) -> Any:
        """Return the rig from the side as 480 rows of 640 RGB pixels, if `render_mode` asks."""
        if not self.render_mode:
            return None
        if not self._view:
            require("Rendering", "matplotlib")
            from polestep.lab.simulate.side_view import SideView

            travel = self._simulator.settings.travel_limits
            low, high = np.nan_to_num(travel, posinf=math.pi, neginf=-math.pi).T
            poses = np.random.default_rng(0).uniform(low, high, (_POSES_IN_VIEW, len(low)))
            self._view = SideView(self._episode, poses)
        pose = self._simulator.state[: len(self._rig.joints)]
        return self._view.draw(pose, self._periods / self._simulator.settings.rate)

    def policy(self, controller: Source) -> Callable[[Array], Array]:
        """Return a controller file, function or class as a policy. Make one for each episode."""
        is_file = isinstance(controller, str | os.PathLike)
        source = controller_file(controller) if is_file else controller
        control = UserController(source, self._control, self._target).control

        def act(observation: Array) -> Array:
            efforts = np.array(control(tuple(observation), self._loop.time))
            return np.asarray(efforts[self._is_driven])

        return act

    def __getstate__(self) -> dict[str, Any]:
        """A copy goes on from the same moment of the episode. It makes its own picture."""
        return vars(self) | {"_view": None}

    def _efforts(self, action: Array) -> Efforts:
        """Return an effort for each motor. An action may leave out those whose limit is 0."""
        motors = self._rig.motors
        if self._is_driven.all() or np.size(action) == len(motors):
            return read_efforts(action, motors)
        efforts = np.zeros(len(motors))
        efforts[self._is_driven] = read_efforts(action, list(compress(motors, self._is_driven)))
        return tuple(efforts.tolist())

    def _advance(self, efforts: tuple[float, ...] | None) -> None:
        self._loop.advance(efforts)
        self._periods += 1

    def _reward(self, efforts: tuple[float, ...]) -> float:
        rig, state, squared_error = self._rig, self._simulator.state, 0.0
        for joint, position, wanted in zip(rig.joints, state, self._target.positions, strict=False):
            error = position - wanted
            squared_error += (error if joint in rig.sliding_joints else wrap(error)) ** 2
        pairs = zip(efforts, self._control.effort_limits, strict=True)
        shares = [min(abs(effort) / limit, 1.0) for effort, limit in pairs if limit]
        mean_square = sum(share**2 for share in shares) / len(shares)
        return math.exp(-squared_error) * (1 - EFFORT_COST * mean_square)

    def _info(self) -> dict[str, Any]:
        state, target = np.array(self._simulator.state), np.array(self._target.positions)
        return {"time": self._loop.time, "true_state": state, "target": target}


def _ending_positions(plant: SimSettings) -> list[Pair]:
    """Return the stops at which an episode ends: all but those that the joints start on."""
    return [
        (-math.inf if start == low else low, math.inf if start == high else high)
        for start, (low, high) in zip(plant.initial_state, plant.travel_limits, strict=False)
    ]


for _rig in shipped_rigs():
    if _rig.gym_name:
        gymnasium.register(
            f"polestep/{_rig.gym_name}", f"{__name__}:RigEnv", kwargs={"rig": _rig.name}
        )
