import gymnasium
import numpy as np
import pytest
from conftest import small_agent
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorWrapper
from toy_tasks import Masked, MaskedByMethod, Walk

MODES = list(AutoresetMode)


def as_task(envs, mode):
    """Plain copies if `mode` is None. The vector environment reuses its buffers."""
    if mode is None:
        return iter(envs).__next__
    return SyncVectorEnv([lambda env=env: env for env in envs], copy=False, autoreset_mode=mode)


def trained_policy(task, folder):
    small_agent(task).learn(128).save(folder)
    return (folder / "policy.safetensors").read_bytes()


@pytest.mark.parametrize("mode", MODES)
def test_every_mode_gives_the_transitions_of_plain_copies(mode):
    """The actions are real numbers, so any trace of a dummy step in the memory would show."""
    logs = []
    for task_mode in (None, mode):
        envs = [Walk(), Walk()]
        agent = small_agent(
            as_task(envs, task_mode),
            ppo_learning_rate=0,
            net_normalize=False,
            net_remember_action=True,
            net_remember_reward=True,
        ).learn(128)
        assert agent.metrics["steps"] == sum(len(env.log) for env in envs)
        logs.append([env.log[:50] for env in envs])
    assert logs[0] == logs[1]


@pytest.mark.parametrize("mode", [AutoresetMode.SAME_STEP, AutoresetMode.DISABLED])
def test_modes_without_dummy_steps_train_the_same_weights(mode, tmp_path):
    plain = trained_policy(Walk, tmp_path)
    assert trained_policy(as_task([Walk(), Walk()], mode), tmp_path) == plain


def test_the_dummy_step_is_not_trained_on(tmp_path):
    class PaysForDummies(VectorWrapper):
        ended = False

        def step(self, actions):
            observations, rewards, terminated, truncated, info = super().step(actions)
            rewards = np.where(self.ended, 1e6, rewards)
            self.ended = terminated | truncated
            return observations, rewards, terminated, truncated, info

    honest = trained_policy(SyncVectorEnv([Walk, Walk]), tmp_path)
    assert trained_policy(PaysForDummies(SyncVectorEnv([Walk, Walk])), tmp_path) == honest


def test_a_native_vector_environment_with_one_seed_trains():
    env = gymnasium.make_vec("CartPole-v1", 3, vectorization_mode="vector_entry_point")
    agent = small_agent(env).learn(500)
    assert agent.settings["ppo.envs"] == 3
    assert agent.metrics["mean_return"] == agent.metrics["mean_length"]  # it pays 1 a step


@pytest.mark.parametrize("mode", [None, *MODES])
@pytest.mark.parametrize("kind", [Masked, MaskedByMethod])
@pytest.mark.parametrize(
    "space",
    [spaces.Discrete(4, start=2), spaces.MultiDiscrete([2, 3]), spaces.MultiBinary(3)],
    ids=str,
)
def test_masks_are_never_violated(space, kind, mode):
    envs = [kind(space), kind(space)]  # their step asserts it
    agent = small_agent(as_task([gymnasium.Wrapper(env) for env in envs], mode)).learn(128)
    assert sum(env.checked for env in envs) == agent.metrics["steps"]
