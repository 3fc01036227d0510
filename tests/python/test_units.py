"""Values in any units are learned from, or the user is told which one is not."""

import gymnasium
import numpy as np
import onnxruntime
import pytest
from conftest import small_agent
from gymnasium import spaces
from safetensors.numpy import load_file

import peephole

FLOAT_MAX = np.finfo(np.float32).max


class Sign(gymnasium.Env):
    """Pays for the sign of what it shows. Each value is its offset, plus its scale times that."""

    observation_space = spaces.Dict(clock=spaces.Box(-np.inf, np.inf, (2,), np.float64))

    def __init__(self, seen=(0, 1), paid=(0, 1), wild_at=-1, action_space=None):
        self.seen, self.paid, self.wild_at = seen, paid, wild_at
        self.action_space = action_space or spaces.Discrete(2)
        self.right, self.actions = [], []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observe(), {}

    def observe(self):
        self.sign = self.np_random.integers(2)
        wild = 1e30 * (len(self.right) == self.wild_at)
        return {"clock": np.array([0, self.seen[0] + self.seen[1] * self.sign + wild])}

    def step(self, action):
        self.actions.append(action)
        self.right.append(bool(np.all(action == self.sign)))
        wild = 1e30 * (len(self.right) == self.wild_at)
        reward = self.paid[0] + self.paid[1] * self.right[-1] + wild
        return self.observe(), reward, len(self.right) % 8 == 0, False, {}


@pytest.mark.parametrize(
    "units",
    [
        {"seen": (0, 1e-8), "paid": (1e6, 1)},
        {"seen": (1e15, 1e12), "paid": (0, 1e-8), "wild_at": 5},
    ],
)
def test_a_task_in_odd_units_is_learned(units, seed):
    env = Sign(**units)
    sizes = {"ppo_horizon": 256, "ppo_minibatch": 64, "ppo_gamma": 0.8}
    peephole.Agent(env, memory="none", seed=seed, threads=1, **sizes).learn(3000)
    assert np.mean(env.right[-256:]) > 0.9


@pytest.mark.parametrize(
    ("units", "told"),
    [
        ({"seen": (1.7e9, 1)}, "observation's clock[1] is about 1.7e+09 and changes by about 1,"),
        ({"paid": (1e12, 2)}, "reward is about 1e+12 and changes by about 2,"),
        ({"action_space": spaces.Box(1e9, 1e9 + 1, (1,), np.float64)}, "too few values"),
        ({"action_space": spaces.Box(0, 1e30, (1,))}, "taken to mean no bound"),
    ],
)
def test_what_cannot_be_used_as_it_is_gets_one_warning(units, told, caplog):
    small_agent(lambda: Sign(**units)).learn(400).evaluate(50)
    assert len(caplog.messages) == 1
    assert told in caplog.text


def test_whole_numbers_that_a_float_holds_get_no_warning(caplog):
    small_agent(Sign(seen=(1e7, 1))).learn(400)
    assert caplog.messages == []


def odd_bounds():
    low, high = np.float32([[0, 1000, -np.inf, 5], [FLOAT_MAX, np.inf, -70, 5]])
    return Sign((3e-6, 1e-8), (1e6, 1), 40, spaces.Box(low, high))


def test_actions_start_near_their_one_bound():
    small_agent(env := odd_bounds()).learn(32)
    np.testing.assert_allclose(np.mean(env.actions, axis=0), [0, 1000, -70, 5], rtol=0, atol=1)
    assert np.std(env.actions, axis=0)[:3].min() > 0.05


def test_a_saved_policy_and_its_export_keep_the_units(tmp_path):
    class Paying(Sign):
        def step(self, action):
            observation, reward, *rest = super().step(action)
            return observation, reward + self.sign, *rest

    env = Paying((3e-6, 1e-8), (1e6, 1), action_space=odd_bounds().action_space)
    agent = small_agent(env, net_remember_action=True, net_remember_reward=True).learn(64)
    agent.save(tmp_path)
    assert load_file(tmp_path / "policy.safetensors")["previous_reward.units"][0] >= 1e6
    loaded = peephole.Agent.load(tmp_path)
    loaded.export(tmp_path / "step.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "step.onnx")
    clock = np.float32([[0, 3.01e-6]])
    _, state = agent.predict({"clock": clock})
    for reward in np.float32([[1e6], [1e6 + 1], [1e30]]):
        feed = {"observation.clock": clock, "state": state, "episode_start": [False]}
        (exported,) = session.run(["next_state"], feed | {"reward": reward})
        _, state = agent.predict({"clock": clock}, state, deterministic=True, reward=reward)
        np.testing.assert_allclose(exported, state, rtol=1e-6, atol=1e-4)


def test_refine_finds_levels_in_a_narrow_range_far_from_zero(seed):
    for bounds in [(-np.inf, np.inf), (0, 1e5)]:
        env = Sign(seen=(1001, 3))
        env.observation_space = spaces.Dict(clock=spaces.Box(*bounds, (2,), np.float64))
        peephole.refine(env, episodes=60, seed=seed)
        assert np.mean(env.right[-80:]) > 0.8


def test_a_resumed_run_still_knows_what_is_usual(tmp_path):
    def statistics(**keywords):
        with small_agent(lambda: Sign(**keywords), out=tmp_path, resume=True) as agent:
            agent.learn(32)
        return load_file(tmp_path / "checkpoint.safetensors")

    for _ in range(2):
        statistics(seen=(0, 2))
    # The only change that this rollout sees is wild, and only the earlier ones can tell.
    saved = statistics(seen=(0, 0), wild_at=3)
    assert saved["observations.variance"][1] < 1
    assert saved["rewards.past_squares"] < 96 * 8**2
