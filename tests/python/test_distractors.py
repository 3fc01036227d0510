import csv
import json

import gymnasium
import numpy as np
import pytest
from conftest import small_agent
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from toy_tasks import Walk

import peephole

NAMES = ["slow_0", "white_1", "lookalike_2"]


def columns(path):
    with path.open() as file:
        rows = list(csv.DictReader(file))
    return {name: [row[name] for row in rows] for name in rows[0]}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["TMaze", "CheeseMaze"])
def test_a_built_in_task_becomes_a_dict_whose_own_part_is_unchanged(name):
    plain = gymnasium.make(f"peephole/{name}-v0")
    wide = gymnasium.make(f"peephole/{name}-v0", distractors=4)
    check_env(wide.unwrapped)
    observation, _ = wide.reset(seed=1)
    assert np.array_equal(observation["x"], plain.reset(seed=1)[0])
    assert observation["distractors"].shape == (4,)
    assert abs(observation["distractors"][2]) == 1


def test_a_gymnasium_task_trains_reloads_and_predicts(tmp_path):
    agent = small_agent("CartPole-v1", task_distractors=5).learn(64)
    agent.save(tmp_path)
    loaded = peephole.Agent.load(tmp_path)
    assert loaded.evaluate(3).returns == agent.evaluate(3).returns
    action, _ = loaded.predict({"x": np.zeros(4), "distractors": np.ones(5)})
    assert action in (0, 1)


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_every_autoreset_mode_shows_the_distractors_of_plain_copies(mode):
    """The actions are real numbers, so they show any difference in what the policy saw."""
    logs = []
    for vector in (False, True):
        envs = [Walk(), Walk()]
        makers = [lambda env=env: env for env in envs]
        task = SyncVectorEnv(makers, autoreset_mode=mode) if vector else iter(envs).__next__
        small_agent(task, task_distractors=6, ppo_learning_rate=0, net_normalize=False).learn(128)
        logs.append([env.log[:50] for env in envs])
    assert logs[0] == logs[1]


def test_a_recording_adds_named_columns_and_changes_no_other(tmp_path):
    peephole.record("tmaze", tmp_path / "plain.csv", episodes=5)
    peephole.record("tmaze", tmp_path / "wide.csv", episodes=5, task_distractors=3)
    plain, wide = columns(tmp_path / "plain.csv"), columns(tmp_path / "wide.csv")
    assert list(wide)[2:8] == ["cue", "junction", "goal", *NAMES]
    assert {name: wide[name] for name in plain} == plain


def test_a_recorded_policy_sees_the_distractors_and_not_what_is_revealed(tmp_path):
    agent = small_agent("tmaze", task_distractors=3, task_length=2).learn(64)
    agent.save(tmp_path / "run")
    peephole.record(tmp_path / "run", tmp_path / "log.csv", episodes=40)
    log = {name: np.array(own, float) for name, own in columns(tmp_path / "log.csv").items()}
    state = None
    for row, step in enumerate(log["step"]):
        seen = {
            "x": np.array([log["cue"][row], log["junction"][row]]),
            "distractors": np.array([log[name][row] for name in NAMES]),
        }
        likeliest, state = agent.predict(seen, state, step == 0, deterministic=True)
        assert (log["action"][row] == likeliest) == (log["propensity"][row] > 0.5)


def test_explain_names_them(tmp_path):
    small_agent("tmaze", task_distractors=3, memory="full").learn(64).save(tmp_path)
    each = peephole.explain(tmp_path, episodes=10).data["withholding"]["each"]
    inputs = {loss["name"]: loss["inputs"] for loss in each}
    assert [inputs[name] for name in ["cue", "junction", *NAMES]] == [[0], [1], [2], [3], [4]]


@pytest.mark.parametrize("count", [-1, 10_001, 0.5])
def test_a_count_outside_the_range_is_refused(count):
    with pytest.raises(peephole.Error, match=r"task\.distractors"):
        small_agent("tmaze", task_distractors=count)


@pytest.mark.parametrize("task", ["cheese-maze", "CartPole-v1"])
def test_a_search_of_levels_refuses_them(task):
    with pytest.raises(peephole.Error, match=r"levels takes no task\.distractors"):
        peephole.refine(task, refine_search="levels", task_distractors=3)


@pytest.mark.parametrize(("task", "name"), [("dead-time", "smith"), ("inventory", "base-stock")])
def test_eval_sets_the_scripted_controller_beside_the_agent(run, tmp_path, task, name):
    small_agent(task, task_sensors=4, task_distractors=2).save(tmp_path)
    result = json.loads(run("eval", tmp_path, "--json").stdout)
    scripted = result["baselines"][name]
    assert result["episodes"] == scripted["episodes"] == 100
    assert scripted["interval"][0] > result["interval"][1]
    assert f"{name} controller gets {scripted['mean_return']:.4g}" in run("eval", tmp_path).stdout


def test_a_task_keeps_a_keyword_of_that_name():
    given = []

    def make(distractors=None):
        given.append(distractors)
        return Walk()

    gymnasium.register("OwnDistractors-v0", make)
    for task in (make, "OwnDistractors-v0"):
        for keywords in ({}, {"task_distractors": 3}, {"task_distractors": "red"}):
            agent = small_agent(task, **keywords).learn(32)
            assert given[-1] == keywords.get("task_distractors")
            assert agent.predict(np.zeros(2))[0].shape == (1,)
