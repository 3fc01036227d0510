"""`refine`'s default search, from a task to a rule that is deployed."""

import json
import pickle

import gymnasium
import numpy as np
import pandas as pd
import pytest
from conftest import HERE
from gymnasium import spaces

import peephole
from peephole.results.refinement import caveat

STORED = HERE.parent / "stored"


class Thermostat(gymnasium.Env):
    """Heating pays where the room is more than 2 degrees below the wish."""

    observation_space = spaces.Box(10, 30, (3,))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown = self.np_random.uniform(10, 30, 3).astype(np.float32)
        return self.shown, {}

    def step(self, action):
        room, wish, _ = self.shown
        return self.shown, float(action == (room < wish - 2)), True, False, {}


def test_a_saved_rule_acts_on_a_table_as_it_did_on_the_task(tmp_path, seed):
    names = {"refine.feature_names": "room,wish,outside", "refine.action_names": "rest,heat"}
    result = peephole.refine(
        Thermostat, episodes=20_000, seed=seed, rules=tmp_path / "rule.json", settings=names
    )
    assert "room - wish" in str(result)
    assert "outside" not in str(result)
    rows = pd.DataFrame(
        np.random.default_rng(0).uniform(10, 30, (500, 3)), columns=["room", "wish", "outside"]
    )
    advice = np.array(peephole.apply(tmp_path / "rule.json", rows)) == "heat"
    assert np.mean(advice == (rows.room < rows.wish - 2)) > 0.95
    assert [result.act(row) for row in rows.to_numpy()] == advice.tolist()


def test_a_rule_of_the_past_acts_on_a_recording_as_it_would_have_played(run, tmp_path):
    stored = peephole.Refinement.load(STORED / "2/refinement.json")
    stored.rule.save(tmp_path / "rule.json")
    run("record", "cartpole-novel", "--episodes=20", "--out", tmp_path / "log.csv")
    run("apply", tmp_path / "rule.json", tmp_path / "log.csv", "--out", tmp_path / "advice.csv")
    rows = pd.read_csv(tmp_path / "advice.csv")
    played = [
        stored.data["actions"][stored.act([row.position, row.angle], episode_start=row.step == 0)]
        for row in rows.itertuples()
    ]
    assert played == rows.recommended.tolist()
    assert len(set(played)) == 2


def test_a_teacher_lends_what_it_remembers(run, tmp_path, seed):
    # A lag of 6 is no candidate without a teacher, nor is the cue's first value with it alone.
    with peephole.Agent("tmaze", remember="lag(cue,6)", task_length=6, seed=seed) as agent:
        agent.learn(30_000)
        agent.save(tmp_path / "agent")
    command = ["refine", "tmaze", "--teacher", tmp_path / "agent", "--set=refine.steps=60000"]
    result = json.loads(run(*command, f"--seed={seed}", "--json").stdout)
    assert result["settings"]["task.length"] == 6
    assert result["final_return"] > 0.9
    errors = run("refine", "cheese-maze", "--teacher", tmp_path / "agent", status=2).stderr
    assert "the teacher was trained on" in errors


@pytest.mark.parametrize(("version", "earned"), [(1, 13), (2, 500)])
def test_eval_plays_the_rules_of_each_format(run, version, earned):
    path = STORED / f"{version}/refinement.json"
    result = json.loads(run("eval", path, "--episodes=3", "--json").stdout)
    assert result["mean_return"] == earned


def test_the_report_shows_each_size_and_names_stay_text(tmp_path):
    names = {"refine.feature_names": "<b>$x$,wish,outside", "refine.action_names": "=1+1,<i>"}
    result = peephole.refine(Thermostat, episodes=4000, out=tmp_path, settings=names)
    report = (tmp_path / "report.html").read_text()
    assert "<summary>1 rule: " in report
    assert "<b>" not in report
    assert "<i>" not in report
    assert "&lt;b&gt;$x$" in report
    assert str(peephole.Refinement.load(tmp_path)) == str(result)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--teacher=nowhere"], "there is no run folder nowhere"),
        (["--max-rules=-1"], "refine.max_rules"),
        (["--set=refine.action_names=a,b"], "refine.action_names"),
        (["--set=refine.search=trees", "--set=refine.every=3"], "of refine.search=levels"),
        (["--set=refine.method=paper", "--rules=r.json"], "the paper's method draws them"),
    ],
)
def test_what_cannot_work_is_refused_at_the_start(run, words, cause):
    assert cause in run("refine", "cheese-maze", *words, status=2).stderr


def test_a_column_may_be_read_as_a_name_and_as_a_number():
    a = [{"column": "a"}]
    nodes = [
        {"terms": a, "one_of": ["12"], "if_missing": False, "yes": 1, "no": 2},
        {"action": "twelve"},
        {"terms": a, "at_most": 11, "if_missing": False, "yes": 3, "no": 4},
        {"action": "low"},
        {"action": "high"},
    ]
    rule = peephole.Rule(json.dumps({"kind": "Peephole rule", "format": 1, "nodes": nodes}))
    advice = peephole.apply(rule, pd.DataFrame({"a": [10, 12, 13]}))
    assert advice.tolist() == ["low", "twelve", "high"]


def test_large_values_and_names_that_differ_in_case_are_applied_as_played(seed):
    class Clocks(Thermostat):
        observation_space = spaces.Box(0, 2e9, (2,), np.float64)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.shown = 1.7e9 + self.np_random.uniform(0, 1000, 2)
            return self.shown, {}

        def step(self, action):
            return self.shown, float(action == (self.shown[1] > 1.7e9 + 300)), True, False, {}

    result = peephole.refine(Clocks, episodes=3000, seed=seed, refine_feature_names="T,t")
    rows = pd.DataFrame(1.7e9 + np.random.default_rng(0).uniform(0, 1000, (300, 2)))
    advice = peephole.apply(result.rule, rows.set_axis(["T", "x_t"], axis=1))
    assert [str(result.act(row)) for row in rows.to_numpy()] == advice.tolist()
    assert set(advice) == {"0", "1"}


def test_a_result_is_pickled_with_its_rule():
    stored = peephole.Refinement.load(STORED / "2/refinement.json")
    result, rule = pickle.loads(pickle.dumps((stored, stored.rule)))
    assert result.data == stored.data
    assert str(rule) == str(stored)


def test_splits_that_were_not_proven_one_by_one_are_counted():
    data = peephole.Refinement.load(STORED / "2/refinement.json").data
    gains = [{"gain": 10, "error": 1}, {"gain": 1, "error": 1}, {"gain": 9, "error": None}]
    assert "2 of the 3 splits" in caveat(data | {"splits": gains})
    assert not caveat(data | {"splits": gains[:1]})
    assert "No split" in caveat(data | {"splits": [], "proposals": 0})
