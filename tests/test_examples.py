"""examples/carry.py is a Gymnasium environment, by that library's own checks and wrappers."""

import functools
import runpy
import warnings
from pathlib import Path

import numpy as np
import pytest

gymnasium = pytest.importorskip("gymnasium")

NAME = "tachphys/Carry-v0"
pytestmark = pytest.mark.slow


@functools.cache
def example():
    return runpy.run_path(str(Path(__file__).parents[1] / "examples" / "carry.py"))


@pytest.fixture
def envs():
    example()
    with warnings.catch_warnings(action="error", category=UserWarning):
        envs = gymnasium.make_vec(NAME, num_envs=4, max_episode_steps=12, backend="cpu")
        yield envs
    envs.close()


def test_one_world_passes_check_env_with_no_warning():
    from gymnasium.utils.env_checker import check_env

    example()
    with warnings.catch_warnings(action="error", category=UserWarning), gymnasium.make(NAME, backend="cpu") as env:
        check_env(env.unwrapped)


def test_the_vector_environment_keeps_to_its_spaces_and_its_seed(envs):
    from gymnasium.utils.env_checker import data_equivalence
    from gymnasium.utils.passive_env_checker import check_obs

    def rollout():
        envs.action_space.seed(1)
        return [envs.reset(seed=2), *(envs.step(envs.action_space.sample()) for _ in range(15))]

    assert isinstance(envs, example()["CarryVectorEnv"])
    frames = rollout()
    assert data_equivalence(frames, rollout(), exact=True)
    for observations, *_ in frames:
        check_obs(observations, envs.observation_space, "step")
    after, _ = envs.reset(options={"reset_mask": np.array([True, False, False, False])})
    assert not after[0, 2:4].any() and after[1:].tolist() == frames[-1][0][1:].tolist()


def test_episodes_end_and_start_again_as_in_the_librarys_own_vector_environment(envs):
    """The carton tips at 2.9 m/s², and slips at no less than 2: it stays up at 1.2, and is dropped at 6."""
    theirs = gymnasium.make_vec(NAME, num_envs=4, vectorization_mode="sync", max_episode_steps=12, backend="cpu")
    actions, ends = np.array([[0, 0], [0.2, 0], [1, 0], [0, -1]], np.float32), []
    for each in (envs, theirs):
        recorded = gymnasium.wrappers.vector.RecordEpisodeStatistics(each)
        recorded.reset(seed=0)
        observations, rewards, terminated, truncated, infos = zip(
            *(recorded.step(actions) for _ in range(14)), strict=True
        )
        ended = np.array(terminated) | np.array(truncated)
        assert np.any(terminated, 0).tolist() == [False, False, True, True]
        assert infos[11]["episode"]["l"][:2].tolist() == [12, 12]
        np.testing.assert_allclose(observations[11][1, 2:4], [1.2 * 12 / 30, 0], atol=1e-5)
        restarted = np.array(observations[1:])[ended[:-1]]
        assert np.abs(restarted[:, 2:]).max() < 1e-6 and not np.array(rewards[1:])[ended[:-1]].any()
        ends.append(ended[:, :2].tolist())
    theirs.close()
    assert ends[0] == ends[1]


@pytest.mark.long
def test_it_learns_not_to_drop_the_carton():
    envs = example()["CarryVectorEnv"](128, backend="cpu")
    (first, first_drops, _), *_, (last, last_drops, _) = example()["learn"](envs, 4)
    envs.close()
    assert last > first and first_drops > 0.5 and last_drops < 0.15
