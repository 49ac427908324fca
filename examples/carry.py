"""A Gymnasium vector environment over tachphys.Batch: carry a standing carton on a tray, quickly and upright.

    pip install ".[gymnasium]"
    python examples/carry.py

That learns a controller by an evolution strategy, with another candidate in each world. To use the environment
with a learning library, import this file and call `gymnasium.make_vec("tachphys/Carry-v0", num_envs=1024)`.
"""

import argparse
import time
from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

import tachphys

FPS, FRAMES = 30, 60
WIDTH, HEIGHT = 0.06, 0.2
MOST_ACCELERATION = 6.0
"""In m/s². The carton starts to tip at g × WIDTH / HEIGHT, which is 2.9, and to slip at g × friction."""
FRICTIONS = (0.2, 0.8)
FURTHEST_GOAL, TRAY_RADIUS = 0.6, 0.05
FALLEN = WIDTH / np.hypot(WIDTH, HEIGHT)
"""The sine of the tilt at which its centre of mass passes over an edge."""
DROP_PENALTY = 20.0
FIRST_GAINS, SPREAD, LEARNING_RATE = (2.0, 0.2, 1.0), 0.4, 1.0

SCENE = tachphys.Scene(
    simulation={"duration": FRAMES / FPS, "fps": FPS},
    bodies=[
        tachphys.Body(
            name="carton",
            kind="rigid",
            shape={"type": "box", "size": [WIDTH, WIDTH, HEIGHT]},
            position=[0, 0, HEIGHT / 2],
        ),
        tachphys.Body(name="tray", kind="fixed", shape={"type": "plane"}),
    ],
)


class CarryVectorEnv(VectorEnv):
    """Each episode has its own goal and friction. It terminates if the carton falls over or slides off the tray.

    An action is the tray's acceleration along x and y, as a share of MOST_ACCELERATION. An observation has, for those
    two axes: the way to the goal, the tray's velocity, the carton's place on the tray, its tilt, and its spin.
    """

    metadata: ClassVar = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}

    def __init__(self, num_envs=1024, max_episode_steps=FRAMES, **options):
        """`options` go to the Batch."""
        self.num_envs, self.max_episode_steps = num_envs, max_episode_steps
        self.single_action_space = Box(-1, 1, (2,), np.float32)
        self.single_observation_space = Box(-100, 100, (10,), np.float32)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.batch = tachphys.Batch(SCENE, num_envs, **options)
        self._carton, self._tray = self.batch.body("carton"), self.batch.body("tray")
        self._goal, self._ended = np.zeros((num_envs, 2)), np.zeros(num_envs, bool)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._start((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        return self._observe(), {}

    def step(self, actions):
        velocity = self._tray.velocity
        velocity[:, :2] += np.clip(actions, -1, 1) * MOST_ACCELERATION / FPS
        going = ~self._ended
        self._tray.move_to(self._tray.position + velocity / FPS, worlds=going)
        self.batch.step()
        # An episode that ended in the last call starts again in this one, which ignores its action.
        self._start(~going)

        observations = self._observe()
        way, _, place, tilt, _ = np.linalg.norm(observations.reshape(-1, 5, 2), axis=2).T
        terminated = (place > TRAY_RADIUS) | (tilt > FALLEN)
        # A world that the simulator has given up on is no fault of the controller's.
        truncated = (np.rint(self.batch.time * FPS) >= self.max_episode_steps) | self.batch.failed
        rewards = going * ~self.batch.failed * (np.exp(-5.0 * way.astype(float)) - DROP_PENALTY * terminated)
        self._ended = terminated | truncated
        return observations, rewards, terminated, truncated, {}

    def close_extras(self):
        self.batch.close()

    def _start(self, worlds):
        count = np.count_nonzero(worlds)
        self.batch.reset(worlds)
        self._tray.set_friction(self.np_random.uniform(*FRICTIONS, count), worlds=worlds)
        self._goal[worlds] = self.np_random.uniform(-FURTHEST_GOAL, FURTHEST_GOAL, (count, 2))
        self._ended = self._ended & ~worlds

    def _observe(self):
        tray, carton = self._tray, self._carton
        w, x, y, z = carton.orientation.T
        upward = 2 * np.column_stack([x * z + w * y, y * z - w * x])
        here = tray.position[:, :2]
        parts = self._goal - here, tray.velocity, carton.position[:, :2] - here, upward, carton.angular_velocity
        observations = np.nan_to_num(np.hstack([part[:, :2] for part in parts])).astype(np.float32)
        return observations.clip(self.single_observation_space.low, self.single_observation_space.high)


class CarryEnv(gymnasium.Env):
    """One world of the same, for tools that take a single environment."""

    def __init__(self, **options):
        self._worlds = CarryVectorEnv(1, np.inf, **options)  # gymnasium.make adds the time limit
        self.action_space = self._worlds.single_action_space
        self.observation_space = self._worlds.single_observation_space

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._worlds.np_random = self.np_random
        return self._worlds.reset()[0][0], {}

    def step(self, action):
        observations, *outcomes, info = self._worlds.step(np.asarray(action)[None])
        return observations[0], *(each.item() for each in outcomes), info

    def close(self):
        self._worlds.close()


gymnasium.register("tachphys/Carry-v0", CarryEnv, vector_entry_point=CarryVectorEnv, max_episode_steps=FRAMES)


def play(envs, gains, seed):
    """The return of each world's first episode, and whether it dropped the carton.

    `gains` is (worlds, 3): the stiffness and damping with which the tray seeks its goal, and its greatest action.
    """
    stiffness, damping, most = gains.T[..., None]
    observations, _ = envs.reset(seed=seed)
    returns, (ended, dropped) = np.zeros(envs.num_envs), np.zeros((2, envs.num_envs), bool)
    while not ended.all():
        actions = np.clip(stiffness * observations[:, :2] - damping * observations[:, 2:4], -most, most)
        observations, rewards, terminated, truncated, _ = envs.step(actions)
        returns += rewards * ~ended
        dropped |= terminated & ~ended
        ended |= terminated | truncated
    return returns, dropped


def learn(envs, rounds):
    """Yields each round's mean return, its share of drops, and the gains about which its candidates lay."""
    random, logarithms = np.random.default_rng(0), np.log(FIRST_GAINS)
    for number in range(rounds):
        noise = random.normal(size=(envs.num_envs, 3))
        returns, dropped = play(envs, np.exp(logarithms + SPREAD * noise), number)
        yield returns.mean(), dropped.mean(), np.exp(logarithms)
        logarithms += LEARNING_RATE * (returns - returns.mean()) / returns.std() @ noise / envs.num_envs


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--worlds", type=int, default=1024)
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    envs = gymnasium.make_vec("tachphys/Carry-v0", options.worlds, threads=options.threads)
    began = time.perf_counter()
    for score, drops, gains in learn(envs, options.rounds):
        print(
            f"{time.perf_counter() - began:4.0f} s: return {score:5.1f}, {drops:4.0%} dropped, gains {gains.round(2)}"
        )
    envs.close()


if __name__ == "__main__":
    main()
