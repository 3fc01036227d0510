import json
import signal

import gymnasium
import numpy as np
import pytest
from conftest import HERE, small_flags
from gymnasium import spaces

import peephole

MACHINE = HERE.parents[1] / "examples/machine.pomdp"


class Doors(gymnasium.Env):
    """The right door follows from one of three readings. Actions start at 5, and 7 is locked."""

    observation_space = spaces.Dict(
        {"<b>$x$": spaces.Discrete(3, start=-1), "dial": spaces.Box(-np.inf, np.inf, (2,))}
    )
    action_space = spaces.Discrete(3, start=5)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        dial = self.np_random.normal(size=2).astype(np.float32)
        self.shown = {"dial": dial, "<b>$x$": self.np_random.integers(-1, 2)}
        return self.shown, {}

    def step(self, action):
        assert action != 7
        return self.shown, float((action == 6) == (self.shown["<b>$x$"] == 0)), True, False, {}

    def action_masks(self):
        return np.array([True, True, False])


def test_the_command_prints_rules_and_writes_a_result_and_a_report(run, tmp_path, seed):
    printed = run("refine", "cheese-maze", f"--seed={seed}", "--out", tmp_path).stdout
    assert "walls is left+right:\n    if column <= 0: take up\n" in printed
    assert str(peephole.Refinement.load(tmp_path)).replace("\n", "\n  ") in printed
    report = (tmp_path / "report.html").read_text()
    assert report.count('src="data:image/svg+xml') == 3
    assert "already holds" in run("refine", "cheese-maze", "--out", tmp_path, status=2).stderr


def test_json_has_the_designed_keys(run, seed):
    result = json.loads(
        run("refine", "cheese-maze", "--episodes=60", f"--seed={2 + seed}", "--json").stdout
    )
    assert len(result["returns"]) == 60
    assert result["final_return"] == 13
    assert "walls = left+right" in [split["observation"] for split in result["splits"]]


def test_a_function_is_the_designer(seed):
    proposals = []

    def is_corridor(proposal):  # on little evidence, a proposal may name a wall for one side
        return proposal.observation == "walls = left+right" and proposal.actions == ("up", "down")

    def designer(proposal):
        proposals.append(proposal)
        return "column = 2" if is_corridor(proposal) else None

    result = peephole.refine("cheese-maze", designer, seed=seed)
    assert [split["question"] for split in result.splits] == ["column = 2"]
    assert result.final_return == 13
    assert result.proposals == len(proposals)
    corridor = next(filter(is_corridor, proposals))
    assert {state["row"] for state, _ in corridor.examples} == {"1"}


def test_true_accepts_the_papers_set_of_states():
    accepted = peephole.refine("cheese-maze", lambda _: True, refine_method="paper")
    assert accepted.splits
    assert accepted.data == peephole.refine("cheese-maze", refine_method="paper").data


@pytest.mark.parametrize(
    ("designer", "raised", "message"),
    [
        (lambda _: 1 / 0, ZeroDivisionError, "division"),
        (lambda _: 3, peephole.Error, "the designer answered 3"),
        (lambda _: "colour > 1", peephole.Error, 'no feature "colour"'),
    ],
)
def test_a_designers_fault_is_passed_on(designer, raised, message):
    with pytest.raises(raised, match=message):
        peephole.refine("cheese-maze", designer)


def test_a_gymnasium_tasks_parts_are_the_features_and_its_names_stay_text(tmp_path, seed):
    result = peephole.refine(Doors, episodes=600, refine_bins=2, seed=1 + seed, out=tmp_path)
    assert result.final_return == 1
    assert {split["question"][:6] for split in result.splits} == {"<b>$x$"}
    loaded = peephole.Refinement.load(tmp_path / "refinement.json")
    assert [loaded.act({"dial": [1, -1], "<b>$x$": x}) for x in (-1, 0, 1)] == [5, 6, 5]
    report = (tmp_path / "report.html").read_text()
    assert "<b>" not in report
    assert "&lt;b&gt;$x$" in report


def test_splits_fitted_to_noise_are_merged_back(seed):
    class Coin(Doors):
        def step(self, action):
            return self.shown, float(self.np_random.integers(2)), True, False, {}

    results = [peephole.refine(Coin, seed=5 * seed + run, refine_bins=2) for run in range(5)]
    merged = sum(len(result.data["merged"]) for result in results)
    assert sum(len(result.splits) for result in results) < merged / 3


def test_frozen_lake_is_solved_from_one_observation(seed):
    settings = {"task.is_slippery": False, "refine.max_splits": 20, "refine.every": 5}
    assert peephole.refine("FrozenLake-v1", seed=seed, settings=settings).final_return == 1


def test_ctrl_c_stops_it(start):
    process = start("refine", "mountain-car", "--episodes=1e6")
    process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[1].endswith("Stopped.\n")
    assert process.returncode == 130


def test_a_model_is_refined_to_its_state_visible_value(run, seed):
    # Run while sound and repair when worn: V = 1.44 + 0.9 (0.9 V + 0.1 (-1 + 0.9 V)).
    value = 1.35 / 0.109
    [facts] = json.loads(run("tasks", MACHINE, "--json").stdout)["tasks"]
    assert facts["state_visible_value"] == pytest.approx(value)
    result = peephole.refine(
        MACHINE,
        episodes=1000,
        seed=seed,
        refine_min_gain=0.01,
        refine_every=100,
        refine_pseudo_count=1,
        refine_final_episodes=4000,
    )
    assert result.final_return == pytest.approx(value, abs=0.3)


def test_eval_reports_a_models_discounted_return_from_any_folder(run, tmp_path, monkeypatch):
    model = "discount: .5 values: reward states: 1 actions: 2 T: * identity R: * : * : * 3"
    (tmp_path / "flat.POMDP").write_text(model)
    monkeypatch.chdir(tmp_path)
    run("train", tmp_path / "flat.POMDP", "--out", tmp_path / "one", "--steps=32", *small_flags())
    peephole.Agent("flat.POMDP").save("two")
    for folder in ("one", "two"):
        result = json.loads(run("eval", tmp_path / folder, "--json").stdout)
        assert result["mean_return"] == 6 * (1 - 0.5**10)


def test_a_malformed_model_gets_its_line(run, tmp_path):
    (tmp_path / "bad.pomdp").write_text(MACHINE.read_text().replace("0.0 1.0", "0.0 0.9"))
    errors = run("refine", tmp_path / "bad.pomdp", status=2).stderr
    assert "bad.pomdp, line 11: the probabilities of T: run : worn sum to 0.9" in errors


def test_the_classic_models_load_and_have_their_published_values(data):
    published = {
        "cheese.95": 3.9361,
        "4x3.95": 2.4814,
        "shuttle.95": 32.8897,
        "paint.95": 12.7536,
        "network": 495.0372,
        "tmaze5": 2.1258,
        "tiger.95": 200.0,
    }
    values = {
        path.stem: peephole._core.state_visible_value(path, 100)
        for path in (data / "pomdp").iterdir()
    }
    assert {name: values[name] for name in published} == pytest.approx(published, abs=1e-4)
