import json
import shutil
import signal

import pytest
from conftest import HERE, SMALL, small_flags, wait_until

import peephole

MAZE = {"task.length": 3, "ppo.horizon": 32, "ppo.sequence": 8, "ppo.minibatch": 128}


def test_memory_is_told_from_none_and_the_better_rate_is_kept(tmp_path, seed):
    tune = {"ppo.learning_rate": [0, 0.002]}
    result = peephole.compare(
        "tmaze",
        "none,manual",
        out=tmp_path,
        seeds=3,
        seed=3 * seed,
        steps=15_000,
        tune=tune,
        jobs=1,
        settings=MAZE,
    )
    assert result.kinds["manual"]["tuned"] == {"ppo.learning_rate": 0.002}
    assert result.kinds["manual"]["returns"] == [1, 1, 1]
    assert abs(result.kinds["none"]["mean"]) < 0.3
    assert "clearly above none" in result.sentence
    assert result.sentence in (tmp_path / "report.html").read_text()


def test_an_interrupted_comparison_repeats_no_finished_run(start, run, tmp_path):
    words = ["compare", "tmaze", "--memory=full,linear", "--seeds=2", "--steps=20k", *small_flags()]
    process = start(*words, "--out", tmp_path / "cut", "--jobs=2")
    wait_until(lambda: any(tmp_path.glob("cut/*/*/result.json")))
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    finished = {path: path.stat().st_mtime_ns for path in tmp_path.glob("cut/*/*/result.json")}
    assert len(finished) < 4
    for name in ("cut", "whole"):
        run(*words, "--out", tmp_path / name, "--jobs=1")
    assert finished == {path: path.stat().st_mtime_ns for path in finished}
    policies = list(tmp_path.glob("whole/*/*/policy.safetensors"))
    assert len(policies) == 4
    for policy in policies:
        assert (
            policy.read_bytes()
            == (tmp_path / "cut" / policy.relative_to(tmp_path / "whole")).read_bytes()
        )


def test_a_stored_comparison_is_read_and_other_settings_are_refused(tmp_path):
    shutil.copytree(HERE.parent / "stored/1/comparison", tmp_path, dirs_exist_ok=True)
    stored = json.loads((tmp_path / "comparison.json").read_text())
    terms = {"out": tmp_path, "seeds": 1, "steps": 64, "settings": SMALL | {"ppo.envs": 2}}
    again = peephole.compare("cartpole-novel", "full", **terms)
    assert again.kinds["full"]["returns"] == stored["kinds"][0]["returns"]
    assert not (tmp_path / "full/seed-0/policy.safetensors").exists()
    with pytest.raises(peephole.Error, match=r"ppo.gamma is 0.99, not 0.5"):
        peephole.compare("cartpole-novel", "full", ppo_gamma=0.5, **terms)


@pytest.mark.parametrize(
    ("memory", "message"),
    [("full,attention", "needs an image"), ("full,full", "once"), ("full,lstm", "lstm")],
)
def test_a_bad_kind_is_found_before_any_run(tmp_path, memory, message):
    with pytest.raises(peephole.Error, match=message):
        peephole.compare("tmaze", memory, out=tmp_path)
    assert not any(tmp_path.iterdir())
