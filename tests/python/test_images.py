import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from safetensors.numpy import load_file

import peephole
from peephole.envs.atari import _FiresForEachLife

SMALL = {
    "threads": 1,
    "net_filters": [8, 8],
    "net_kernels": [4, 2],
    "net_strides": [2, 1],
    "ppo_envs": 4,
    "ppo_horizon": 32,
    "ppo_sequence": 8,
    "ppo_minibatch": 64,
}
ONE_ROLLOUT = {"ppo_envs": 2, "ppo_horizon": 32, "ppo_minibatch": 64, "ppo_epochs": 1}


class Colour(gymnasium.Env):
    """Shows a red or a blue square, then nothing, and then pays for naming the colour."""

    action_space = spaces.Discrete(2)

    def __init__(self, layout="last"):
        self.layout = layout
        shape = {"first": (3, 10, 12), "grey": (10, 12)}.get(layout, (10, 12, 3))
        self.observation_space = spaces.Box(0, 255, shape, np.uint8)
        if layout == "dict":
            self.observation_space = spaces.Dict(
                view=self.observation_space, step=spaces.Discrete(3)
            )

    def observe(self):
        image = np.zeros((10, 12, 3), np.uint8)
        if self.steps == 0:
            image[2:8, 2:8, 2 * self.blue] = 255
        return {
            "last": image,
            "first": image.transpose(2, 0, 1),
            "grey": image[..., 0],
            "dict": {"view": image, "step": self.steps},
        }[self.layout]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.blue, self.steps = int(self.np_random.integers(2)), 0
        return self.observe(), {}

    def step(self, action):
        self.steps += 1
        return (
            self.observe(),
            float(self.steps == 2 and action == self.blue),
            self.steps == 2,
            False,
            {},
        )


@pytest.mark.parametrize(
    ("layout", "memory"), [("last", None), ("first", "full"), ("grey", "stack"), ("dict", None)]
)
def test_an_agent_remembers_an_image_in_any_layout(layout, memory, tmp_path, seed):
    agent = peephole.Agent(lambda: Colour(layout), memory=memory, seed=seed, **SMALL).learn(3000)
    assert agent.settings["memory"] == (memory or "attention")
    agent.save(tmp_path)
    loaded, env = peephole.Agent.load(tmp_path), Colour(layout)
    for episode in range(6):
        _, state = loaded.predict(env.reset(seed=episode)[0], deterministic=True)
        assert loaded.predict(env.step(0)[0], state, deterministic=True)[0] == env.blue


def test_channels_first_and_last_train_the_same_weights(tmp_path):
    for layout in ("first", "last"):
        peephole.Agent(Colour, task_layout=layout, **SMALL).learn(256).save(tmp_path / layout)
    first, last = (load_file(tmp_path / name / "policy.safetensors") for name in ("first", "last"))
    np.testing.assert_equal(first, last)


def test_shared_patches_give_the_dense_gradient_on_pong(tmp_path, seed):
    gradients = []
    for share in (True, False):
        agent = peephole.Agent(
            "ALE/Pong-v5",
            preset="paper-atari",
            net_share_patches=share,
            threads=2,
            seed=seed,
            **ONE_ROLLOUT,
        )
        agent.learn(1).save(tmp_path)
        # After one step, Adam's mean is a tenth of the gradient.
        gradients.append(load_file(tmp_path / "checkpoint.safetensors")["adam.means"])
    assert np.linalg.norm(gradients[0] - gradients[1]) < 1e-3 * np.linalg.norm(gradients[1])


def test_atari_reports_the_games_score_and_not_the_clipped_one():
    agent = peephole.Agent(
        "ALE/SpaceInvaders-v5", threads=1, task_max_num_frames_per_episode=1200, **ONE_ROLLOUT
    )
    returns = agent.evaluate(2, sample=True).returns
    assert agent.settings["ppo.reward_clip"] == 1
    assert max(returns) > 0
    assert all(score % 5 == 0 for score in returns)  # an invader is worth 5 to 30


@pytest.mark.parametrize(("steps", "life_lost"), [(8, False), (96, True)])
def test_a_lost_life_changes_what_is_learned_but_ends_no_game(steps, life_lost, tmp_path):
    """In Breakout a missed ball falls for over 20 steps, and a game has five."""
    gradients = []
    for end in (True, False):
        settings = ONE_ROLLOUT | {"ppo_horizon": steps, "ppo_minibatch": 2 * steps}
        agent = peephole.Agent("ALE/Breakout-v5", threads=1, ppo_end_at_lost_life=end, **settings)
        agent.learn(1).save(tmp_path)
        assert agent.metrics["episodes"] == 0
        gradients.append(load_file(tmp_path / "checkpoint.safetensors")["adam.means"])
    assert np.array_equal(*gradients) != life_lost


@pytest.mark.parametrize("continuous", [False, True])
def test_an_agent_that_never_serves_still_plays_every_life_of_breakout(continuous):
    """The likeliest action of this untrained agent is not FIRE. 2,400 frames are 600 steps."""
    game = {"task_continuous": continuous, "task_continuous_action_threshold": 0.9}
    game["task_max_num_frames_per_episode"] = 2400
    agent = peephole.Agent("ALE/Breakout-v5", threads=1, **game, **ONE_ROLLOUT)
    assert agent.evaluate(1, task_use_fire_reset=False).mean_length == 600
    assert agent.evaluate(1).mean_length < 600


def test_sticky_actions_do_not_swallow_the_first_serve_of_breakout():
    """An idle paddle loses a game within 300 steps, so a game that is cut off was never served."""
    from ale_py.vector_env import AtariVectorEnv  # which registers its games for every later test

    sticky = {"repeat_action_probability": 0.25, "max_num_frames_per_episode": 1200}
    games = _FiresForEachLife(AtariVectorEnv("breakout", 4, **sticky), fire=1)
    games.reset(seed=0)
    ends = [games.step(np.zeros(4, np.int64))[2:4] for _ in range(900)]
    lost, cut_off = np.sum(ends, axis=(0, 2))
    assert lost >= 12
    assert cut_off == 0


def test_ataris_asynchronous_batches_are_refused():
    with pytest.raises(peephole.Error, match=r"task\.batch_size cannot be set"):
        peephole.Agent("ALE/Breakout-v5", task_batch_size=2)


def test_an_image_too_small_for_the_cnn_is_refused_with_the_sizes():
    with pytest.raises(peephole.Error, match=r"10 x 12 is too small.*layer 2 gets 1 x 2"):
        peephole.Agent(Colour)


@pytest.mark.parametrize(
    ("keywords", "side"),
    [({"view": "image"}, 14), ({"view": "image", "pixels": 84}, 84), ({"view": "network"}, 28)],
)
def test_the_junctions_images_pass_the_checker(keywords, side):
    with gymnasium.make("peephole/Traffic-v0", **keywords) as env:
        assert env.observation_space == spaces.Box(0, 255, (side, side, 1), np.uint8)
        check_env(env.unwrapped, skip_render_check=True)


def test_a_gymnasium_task_flickers_too(seed):
    def score(flicker):
        return agent.evaluate(400, task_flicker=flicker).mean_return

    agent = peephole.Agent(Colour, seed=seed, **SMALL).learn(3000)
    assert score(0) == 1
    assert score(0.5) == pytest.approx(0.75, abs=0.09)  # a guess half of the time; four deviations
