"""A setting's declaration is all that the commands know of it, and old runs keep their values."""

import json
import math
import re
import shutil
import tomllib

import pytest
from conftest import HERE, SMALL

import peephole
from peephole import _core
from peephole.results.audit import AuditData, FindingData

REVIEW = HERE.parent / "stored/1/review"
ROLES = {"action": "sent", "reward": "steps", "unit": "user", "time": "day", "propensity": 0.5}


def legacy_value(key):
    return dict(_core.with_legacy_values(_core.declared_settings(_core.builtin_tasks()[0]), []))[
        key
    ]


def forget(folder, name):
    """Makes the run look older than the setting."""
    config = folder / "config.toml"
    text, found = re.subn(rf"(?m)^{name} = .*\n", "", config.read_text())
    assert found == 1
    config.write_text(text)


def test_an_old_comparison_goes_on_with_its_legacy_values_and_not_the_preset(tmp_path):
    legacy = legacy_value("net.timescale")
    assert peephole.Agent("tmaze").settings["net.timescale"] != legacy
    terms = {"out": tmp_path, "steps": 64, "episodes": 2, "jobs": 1, "settings": SMALL}
    peephole.compare("tmaze", "full", seeds=1, net_timescale=legacy, **terms)
    forget(tmp_path / "full/seed-0", "timescale")
    peephole.compare("tmaze", "full,linear", seeds=2, **terms)
    for run in ("full/seed-1", "linear/seed-0"):
        stored = tomllib.loads((tmp_path / run / "config.toml").read_text())
        assert stored["net"]["timescale"] == legacy
    with pytest.raises(peephole.Error, match=r"net\.timescale is .*, not 9"):
        peephole.compare("tmaze", "full", seeds=1, net_timescale=9, **terms)


def test_an_old_run_is_played_with_its_legacy_values_and_not_the_preset(tmp_path, monkeypatch):
    with peephole.Agent("warehouse", out=tmp_path, preset="default", steps=0, ppo_envs=1) as agent:
        agent.learn()
    forget(tmp_path, "envs")
    played = []
    for name in ("evaluate", "trace_episode"):
        function = getattr(_core, name)

        def watched(policy, task, settings, last, function=function):
            played.append(dict(settings.values)["ppo.envs"])
            return function(policy, task, settings, last)

        monkeypatch.setattr(_core, name, watched)
    peephole.Agent.load(tmp_path).evaluate(2)
    peephole.explain(tmp_path, episodes=0, decoder_steps=0)
    legacy = legacy_value("ppo.envs")
    assert peephole.Agent("warehouse").settings["ppo.envs"] != legacy
    assert played == [legacy, legacy]


def test_only_what_is_declared_for_it_changes_in_an_evaluation(tmp_path):
    with peephole.Agent("tmaze", out=tmp_path, steps=0, settings=SMALL) as agent:
        agent.learn()
    with pytest.raises(peephole.Error, match=r"action_masks, ppo\.envs and eval\.max_steps can"):
        agent.evaluate(ppo_gamma=0.5)
    with pytest.raises(peephole.Error, match=r"ppo\.gamma cannot change"):
        peephole.explain(tmp_path, settings={"ppo.gamma": 0.5})
    with pytest.raises(peephole.Error, match=r"action_masks and eval\.max_steps can"):
        peephole.record(tmp_path, tmp_path / "log.csv", ppo_envs=2)


def test_answers_from_before_a_setting_of_refine_replay(tmp_path):
    contents = json.loads((HERE.parent / "stored/1/answers.json").read_text())
    del contents["about"]["refine.restarts"]
    (tmp_path / "a.json").write_text(json.dumps(contents))
    assert peephole.refine("cheese-maze", answers=tmp_path / "a.json").final_return == 13
    with pytest.raises(peephole.Error, match=r"refine\.restarts = 5, not 2"):
        peephole.refine("cheese-maze", answers=tmp_path / "a.json", refine_restarts=2)


def test_answers_from_before_a_setting_of_audit_replay(tmp_path):
    answers = shutil.copytree(REVIEW, tmp_path / "review") / "answers.json"
    contents = json.loads(answers.read_text())
    del contents["about"]["seed"]
    answers.write_text(json.dumps(contents))
    assert peephole.audit(REVIEW / "trial.csv", answers=answers, threads=1, **ROLES).data["answers"]
    with pytest.raises(peephole.Error, match="seed = 0, not 1"):
        peephole.audit(REVIEW / "trial.csv", answers=answers, settings={"seed": 1}, **ROLES)


def test_a_setting_of_audit_is_a_flag_a_keyword_or_a_key(run):
    log = REVIEW / "trial.csv"
    expected = peephole.audit(log, seed=3, min_gain=0.25, discount=0, **ROLES).data
    assert (expected["min_gain"], expected["discount"]) == (0.25, 0)
    settings = {"seed": 3, "min_gain": 9, "discount": "0"}
    assert peephole.audit(log, settings=settings, min_gain=0.25, **ROLES).data == expected
    flags = [f"--{role}={name}" for role, name in ROLES.items()]
    flags += ["--set=seed=3", "--min-gain=9", "--set=min_gain=0.25", "--discount=0", "--json"]
    assert json.loads(run("audit", log, *flags).stdout) == json.loads(json.dumps(expected))
    assert expected.keys() == AuditData.__annotations__.keys()
    assert expected["findings"][0].keys() == FindingData.__annotations__.keys()


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"discount": 1}, "from 0 to 0.999"),
        ({"discount": math.nan}, "from 0 to 0.999"),
        ({"min_gain": 0}, "above 0"),
        ({"seed": -1}, "seed must be"),
        ({"threads": 257}, "from 0 to 256"),
        ({"decimal": ";"}, 'one of ".", ","'),
        ({"propensity_of": "first"}, "taken, second"),
        ({"settings": {"sed": 1}}, 'the nearest is "seed"'),
    ],
)
def test_a_bad_setting_of_audit_is_refused_before_the_log_is_read(given, cause):
    with pytest.raises(peephole.Error, match=cause):
        peephole.audit("absent.csv", **ROLES, **given)


def test_answers_on_a_log_with_microsecond_times_and_durations_replay(tmp_path):
    """Their checksum, from release 0.1, holds the last bit of each time's seconds."""
    folder = shutil.copytree(HERE.parent / "stored/1/review-times", tmp_path / "review")
    roles = ROLES | {"time": "at", "answers": folder / "answers.json"}
    assert peephole.audit(folder / "trial.csv", **roles).verdict == "too_little_data"
