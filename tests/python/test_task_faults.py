import re

import gymnasium
import pytest
from conftest import small_agent
from gymnasium.vector import SyncVectorEnv
from toy_tasks import Faulty, Walk

import peephole


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("nan", "observation value 1 is NaN"),
        ("nan-reward", "the reward is NaN"),
        ("no-action", "the mask leaves no legal action"),
        ("shape", "the observation has the shape (2, 1), and its space says (2,)"),
        ("text", "the observation is ['0', '1'], not a number"),
        ("no-reward", "the reward is None"),
        ("no-mask", "the action mask is None"),
        ("long-mask", "the action mask has 3 values, not 2"),
        ("logit-mask", "the action mask holds -inf"),
        ("old", "step() returned 4 values"),
    ],
)
def test_a_fault_names_its_place_and_leaves_a_run_that_resumes(fault, cause, tmp_path):
    second_is_faulty = iter([Faulty(), Faulty(fault)]).__next__
    place = "environment 1, step 3 of its episode: "
    with (
        small_agent(second_is_faulty, out=tmp_path, checkpoint_every=1) as agent,
        pytest.raises(peephole.Error, match=re.escape(place + cause)),
    ):
        agent.learn(1000)
    with small_agent(Faulty, out=tmp_path, resume=True) as agent:
        assert agent.metrics["steps"] == 64  # two rollouts of 2 x 16 came before step 43
        assert agent.learn(32).metrics["steps"] == 96


@pytest.mark.parametrize("processes", [0, 1])
def test_an_exception_is_described_and_kept_as_the_cause(processes):
    with (
        small_agent("Faulty-v0", task_fault="raise", task_processes=processes) as agent,
        pytest.raises(peephole.Error) as caught,
    ):
        agent.learn(1000)
    caught.match(r"environment 0, step 3 of its episode: ValueError: the .* snapped")
    caught.match(r"raised in step, .*toy_tasks\.py, line \d+")
    assert isinstance(caught.value.__cause__, ValueError)


def test_an_exception_from_a_vector_environment_is_kept_as_the_cause():
    with pytest.raises(peephole.Error, match="vector environment: ValueError") as caught:
        small_agent(SyncVectorEnv([lambda: Faulty("raise")])).learn(1000)
    assert isinstance(caught.value.__cause__, ValueError)


def test_an_interrupt_inside_a_task_saves_and_comes_back_as_itself(tmp_path):
    with small_agent(Faulty("interrupt"), out=tmp_path) as agent, pytest.raises(KeyboardInterrupt):
        agent.learn(1000)
    assert small_agent(Faulty(), out=tmp_path, resume=True).metrics["steps"] == 32


@pytest.mark.parametrize(
    ("task", "keywords", "message"),
    [
        (3, {}, "the task is 3"),
        (lambda: None, {}, "not a gymnasium.Env"),
        (lambda env=Walk(): env, {}, "the same environment twice"),  # noqa: B008
        (Walk(), {"ppo_envs": 4}, "ppo.envs is 4, but the environment given holds 1"),
        (Walk(), {"eval_every": 100}, "eval.every needs .* a function that makes"),
        ("Walk-v0", {"task_speed": 2}, "could not be made: TypeError.*speed"),
        ("Walk-v0", {"task_speed": object()}, "config.toml cannot hold"),
        ("popgym-RepeatPreviusEasy-v0", {}, 'the nearest is "popgym-RepeatPreviousEasy-v0"'),
        ("tmaze", {"ppo_gama": 0.9}, 'the nearest is "ppo_gamma"'),
        ("tmaze", {"seed": 2**70}, "64 bits"),
        ("tmaze", {"resume": True}, "pass out="),
    ],
)
def test_a_task_that_cannot_work_is_refused_at_the_start(task, keywords, message):
    with pytest.raises(peephole.Error, match=message):
        small_agent(task, **keywords)


class WalksOffTheEnd(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(3), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return self.place, {}

    def step(self, action):
        self.place += 1
        return self.place, 1.0, self.place == 3, False, {}


def test_record_does_not_judge_the_last_observation_which_it_never_writes(tmp_path):
    peephole.record(WalksOffTheEnd, tmp_path / "log.csv", episodes=2)
    rows = (tmp_path / "log.csv").read_text().splitlines()[1:]
    assert [row.split(",")[2] for row in rows] == ["0", "1", "2"] * 2
