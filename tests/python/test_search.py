"""The parts of `tune` that need no training."""

import itertools
import math
import types

import numpy as np
import pytest

from peephole import _core
from peephole.envs.tasks import find_task
from peephole.experiments.pruning import Pruner, rung_returns
from peephole.search import importance
from peephole.search.budget import Budget
from peephole.search.confirmation import judge, paired_lead
from peephole.search.importance import what_mattered
from peephole.search.optuna_study import propose
from peephole.search.ranges import values_around
from peephole.search.ranking import ranks
from peephole.search.record import Record
from peephole.search.space import ROLLOUT, nearest_valid, search_space

LOG, COMPLEMENT, LINEAR = _core.Scale.LOG, _core.Scale.LOG_OF_COMPLEMENT, _core.Scale.LINEAR
NINE = {"default": 4, "values": list(range(9)), "ordered": True}


def trial(state="complete", score=None, values=None, rungs=(), seconds=0, random=True):
    return locals()


@pytest.mark.parametrize(
    ("scale", "declared", "bounds", "default", "ends"),
    [
        (LOG, 0.002, (0, 10), 0.001, (0.0002, 0.005)),
        (LOG, 0.01, (0, math.inf), 0.0, (0, 0.05)),
        (LOG, 0.0, (0, math.inf), 0.0, (0, 0.05)),
        (LOG, 8.0, (2, 1e06), 8.0, (2.39, 40)),  # 8 / 5 is out, 8 / 5^0.75 is in
        (LOG, 1, (1, 256), 1, (1, 2)),
        (LOG, 0, (0, math.inf), 0, (0, 4)),
        (LOG, [64], (1, 200), [128, 32], ([64, 16], [128, 32])),
        (LOG, [64], (1, math.inf), [], ([], [128])),
        (COMPLEMENT, 0.99, (0, 1), 0.99, (0.95, 0.998)),
        (COMPLEMENT, 0.99, (0, 1), 1.0, (0.95, 1)),
        (LINEAR, 0.2, (0, 100), 0.2, (0.04, 0.36)),
        (LINEAR, 0.95, (0, 1), 0.0, (0, 0.95)),
        (LINEAR, -0.5, (-10, 5), -0.5, (-1.5, 0.5)),
        (LINEAR, 1, (1, 64), 1, (1, 2)),
    ],
)
def test_a_range_lies_around_the_default_within_its_bounds(scale, declared, bounds, default, ends):
    setting = types.SimpleNamespace(scale=scale, initial=declared, low=bounds[0], high=bounds[1])
    values = values_around(setting, default, wide=False)
    assert (values[0], values[-1]) == ends
    assert values.count(default) == 1
    assert {type(own) for own in values} == {type(default)}


@pytest.mark.parametrize("preset", [own.name for own in _core.presets()])
def test_the_library_accepts_every_proposal_around_each_preset(preset):
    task = find_task("pendulum-novel")
    given = {"preset": preset, "memory": "full", "threads": 1}
    defaults = dict(_core.configure(task, [*given.items()]).values)
    space = search_space(task, given, None)
    for key in space.keys() - set(ROLLOUT):
        for value in space[key]["values"]:
            _core.configure(task, [*given.items(), (key, value)])
    for seed in range(3):
        values = nearest_valid(propose(space, [], seed, random=True), space, defaults)
        _core.configure(task, [*(given | values).items()])


def test_sizes_fit_those_that_are_fixed_and_buy_no_extra_steps():
    task = find_task("tmaze")
    given = {"ppo.horizon": 60, "ppo.sequence": 12, "ppo.minibatch": 120, "ppo.envs": 2}
    defaults = dict(_core.configure(task, [*given.items(), ("steps", 240)]).values)
    sizes = {"ppo.envs": [1, 2, 4, 8], "ppo.sequence": [6, 12, 24]}
    space = {key: {"values": own} for key, own in sizes.items()}
    fitted = {
        own: tuple(nearest_valid(dict(zip(sizes, own, strict=True)), space, defaults).values())
        for own in itertools.product(*sizes.values())
    }
    assert fitted[4, 6] == (4, 6)
    assert fitted[1, 24] == (1, 12)  # 24 does not divide 60
    assert fitted[8, 12] == (4, 12)  # one rollout would have 480 steps


@pytest.mark.parametrize(
    ("task", "memory", "searched"),
    [
        ("tmaze", "full", {"net.cell"}),
        ("tmaze", "linear", {"net.cell", "net.hidden", "net.selected"}),
        ("pendulum-novel", "stack", {"net.hidden", "net.stack", "net.log_deviation"}),
    ],
)
def test_settings_without_an_effect_are_left_out(task, memory, searched):
    special = {"net.cell", "net.hidden", "net.selected", "net.stack", "net.log_deviation"}
    space = search_space(find_task(task), {"memory": memory}, None)
    assert space.keys() & {*special, "net.attention_heads"} == searched


def test_a_trial_is_pruned_only_at_a_rung_and_below_the_median():
    earlier = [[1, 10], [2, 20], [3, 30], [4, 40], [9], [None]]
    pruner = Pruner.after(earlier, 1000, math.inf)
    assert pruner.medians == ((250, 3),)  # only four have reached the second rung

    def update(number, mean_return):
        return {"steps": 100 * number, "updates": number, "mean_return": mean_return}

    assert [pruner.prunes(update(number, 2.9)) for number in (2, 3, 4)] == [False, True, False]
    assert not pruner.prunes(update(3, 3))
    assert not pruner.prunes(update(3, math.nan))
    assert rung_returns([update(number, -number) for number in range(1, 5)], 1000) == [-3]


def test_trials_rank_by_their_last_known_return():
    trials = [
        trial(score=-5),
        trial("pruned", rungs=[9, 1]),
        trial("pruned", rungs=[8]),
        trial("failed"),
        trial("failed"),
    ]
    assert ranks(trials) == [2, 3, 4, 0.5, 0.5]


def test_the_sampler_goes_where_the_scores_are_high():
    trials = [trial(score=x, values={"x": x}) for x in list(range(9)) * 3]
    assert np.mean([propose({"x": NINE}, trials, s, random=False)["x"] for s in range(10)]) > 6


def test_the_time_to_confirm_is_kept():
    """Two workers take 4 rounds for each side of 8 seeds."""
    budget = Budget(trials=100, seconds=100, seeds=8, episodes=1)
    defaults, rival = (trial(score=x, values={"x": x}, seconds=x / 2) for x in (4, 8))
    record = Record("", {}, [], {}, {"x": NINE}, seconds=38, overhead=0.5, trials=[defaults])
    assert budget.trial_seconds(record, 2) == (100 - 38 - 4 * 3) / 5
    record.trials.append(rival)
    record.seconds = 69
    assert budget.trial_seconds(record, 2) == 100 - 69 - 4 * 3 - 4 * 4
    assert budget.allows_another(record, 2)
    record.seconds = 71
    assert not budget.allows_another(record, 2)


def test_the_lead_has_students_interval_of_the_paired_differences():
    """They are 1, 2 and 3, with a standard error of 0.5774, and t is 4.303 at 2 degrees."""
    lead = paired_lead([11, 102, 1003, 5], [10, 100, 1000, None])
    assert lead["mean"] == 2
    assert lead["interval"] == pytest.approx([2 - 2.484, 2 + 2.484], abs=1e-3)


@pytest.mark.parametrize(
    ("winner", "defaults", "verdict"),
    [
        ([12, 103, 1004], [10, 100, 1000], "better"),
        ([11, 102, 1003], [10, 100, 1000], "unclear"),
        ([10, 100, 1000], [12, 103, 1004], "worse"),
        ([9, 9, 9, None], [1, 1, 1, 1], "unconfirmed"),
        ([9, 9, 9], [1, 1, None], "unconfirmed"),
    ],
)
def test_only_an_interval_above_0_is_a_real_lead(winner, defaults, verdict):
    found = judge({"winner": winner, "defaults": defaults, "lead": paired_lead(winner, defaults)})
    assert found[0] == verdict
    assert ("The lead is real" in found[1]) == (verdict == "better")


def drawn_trials(space, seed, effect, count=30):
    rng = np.random.default_rng(seed)
    drawn = [{key: int(rng.integers(9)) for key in space} for _ in range(count)]
    return [trial(score=effect(own) + rng.normal(), values=own) for own in drawn]


def test_the_setting_with_an_effect_is_named_and_noise_is_not(monkeypatch):
    space = dict.fromkeys("abcdefgh", NINE)
    importances, sentence = what_mattered(space, drawn_trials(space, 0, lambda own: own["c"]))
    assert [own["key"] for own in importances if own["significant"]] == ["c"]
    assert max(importances, key=lambda own: own["share"])["key"] == "c"
    assert sentence.endswith(": c.")

    monkeypatch.setattr(importance, "importance_shares", lambda *_: dict.fromkeys(space, 0))
    noise = [what_mattered(space, drawn_trials(space, seed, lambda _: 0))[0] for seed in range(40)]
    # 2 in 40 are expected. Without the correction for 8 settings it would be 13.
    assert sum(own[0]["significant"] for own in noise) <= 5


def test_the_samplers_trials_say_nothing_of_what_mattered():
    trials = drawn_trials({"a": NINE}, 0, lambda own: own["a"])
    trials[19:] = [own | {"random": False} for own in trials[19:]]
    importances, sentence = what_mattered({"a": NINE}, trials)
    assert importances == []
    assert "too few trials" in sentence
