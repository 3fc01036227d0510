import json
import tomllib
from pathlib import Path

import pytest
from conftest import small_agent, small_flags


def test_train_then_eval_print_one_json_object_even_if_the_task_prints(run, tmp_path):
    trained = run(
        *("train", "toy_tasks:Faulty-v0", "--out", tmp_path, "--steps", "0.128k", "--json"),
        *(*small_flags(), "--set", "task.fault=print", "--tensorboard"),
    )
    result = json.loads(trained.stdout)
    assert (result["steps"], result["mean_return"], result["eval_return"]) == (128, 10, None)
    assert result["steps_per_second"] == pytest.approx(128 / result["seconds"])
    assert "from Python" in trained.stderr
    assert "from C" in trained.stderr
    assert any(tmp_path.glob("events.out.tfevents.*"))

    result = json.loads(run("eval", tmp_path, "--episodes", 1, "--json").stdout)
    assert (result["episodes"], result["mean_return"], result["interval"]) == (1, 10, [None, None])


def test_flags_win_over_the_file_and_the_file_over_the_preset(run, tmp_path):
    config = tmp_path / "mine.toml"
    config.write_text("seed = 1\nremember = [1]\n[ppo]\ngamma = 0.5\nlambda = 0.5\n")
    run(
        *("train", "tmaze", "--out", tmp_path / "run", "--steps", 0, "--config", config),
        *("--preset", "warehouse", "--memory", "manual", "--seed", 2, "--set", "ppo.gamma=0.25"),
    )
    stored = tomllib.loads((tmp_path / "run" / "config.toml").read_text())
    assert (stored["preset"], stored["remember"], stored["seed"]) == ("warehouse", [1], 2)
    assert (stored["ppo"]["gamma"], stored["ppo"]["lambda"]) == (0.25, 0.5)


def test_a_gymnasium_tasks_keywords_keep_their_types_in_the_run(run, tmp_path):
    texts = ["a=3", "b=False", "c=[0.5, 1.5]", "d=big", 'e="3"', 'f={x = ["y"]}']
    flags = [f"--set=task.{text}" for text in texts]
    values = {"a": 3, "b": False, "c": [0.5, 1.5], "d": "big", "e": "3", "f": {"x": ["y"]}}
    trained = run("train", "toy_tasks:Keywords", "--out", tmp_path, "--steps=0", *flags)
    assert str(list(values.items())) in trained.stdout
    assert str(list((values | {"a": 4}).items())) in run("eval", tmp_path, "--set=task.a=4").stdout


def test_eval_best_plays_the_best_policy(run, tmp_path):
    small_agent("pendulum-novel", seed=1).save(tmp_path)
    assert "eval.every" in run("eval", tmp_path, "--best", status=2).stderr
    best = small_agent("pendulum-novel", seed=2)
    best.save(tmp_path / "other")
    (tmp_path / "other" / "policy.safetensors").rename(tmp_path / "best.safetensors")
    printed = run("eval", tmp_path, "--best", "--sample", "--episodes=2", "--seed=5", "--json")
    assert json.loads(printed.stdout)["returns"] == best.evaluate(2, 5, sample=True).returns


def test_tasks_lists_every_built_in_task(run):
    tasks = {task["name"]: task for task in json.loads(run("tasks", "--json").stdout)["tasks"]}
    assert set(tasks) == {
        "traffic",
        "warehouse",
        "tmaze",
        "cartpole-novel",
        "pendulum-novel",
        "cheese-maze",
        "mountain-car",
        "dead-time",
        "inventory",
    }
    assert tasks["warehouse"]["spaces"] == "MultiBinary(73) -> Discrete(4)"


def test_the_settings_page_is_current(run):
    page = Path(__file__).parents[2] / "docs" / "settings.md"
    assert page.read_text() == run("settings").stdout, "run: peephole settings > docs/settings.md"


def test_the_version_is_the_projects(run):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert run("--version").stdout == f"peephole {project['version']}\n"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("wharehouse", 'the nearest is "warehouse"'),
        ("absent:Task-v0", "No module named 'absent'"),
        ("toy_tasks:Text-v0", "the observation space is Text"),
        ("tmaze --set ppo.gama=1", 'the nearest is "ppo.gamma"'),
        ("tmaze --set ppo.gamma", "KEY=VALUE"),
        ("tmaze --steps \udcff", "steps must be"),
        ("tmaze --memory manual --remember 31", "31 is outside the observation"),
        ("tmaze --config absent.toml", "absent.toml"),
        ("tmaze --set ppo.horizon=1e9 --set ppo.envs=9999", "GB of memory"),
    ],
)
def test_bad_input_gets_status_2_and_its_cause_and_leaves_no_folder(words, cause, run, tmp_path):
    assert cause in run("train", *words.split(), "--out", tmp_path / "run", status=2).stderr
    assert not (tmp_path / "run").exists()


def test_a_tasks_exception_is_shown_as_it_was_written(run, tmp_path):
    words = ("train", "toy_tasks:Faulty-v0", "--out", tmp_path, "--set=task.fault=raise")
    assert "ValueError: the [bold]belt[/red] snapped" in run(*words, status=2).stderr


@pytest.mark.parametrize("foreign", [False, True])
def test_a_cut_off_or_foreign_file_is_named(foreign, run, tmp_path):
    small_agent("tmaze").save(tmp_path)
    files = [tmp_path / "policy.safetensors", tmp_path / "checkpoint.safetensors"]
    contents = [file.read_bytes() for file in files]
    for file, own, other in zip(files, contents, contents[::-1], strict=True):
        file.write_bytes(other if foreign else own[:-9])
    assert "policy.safetensors" in run("eval", tmp_path, status=2).stderr
    resumed = run("train", "tmaze", "--out", tmp_path, "--resume", status=2)
    assert "checkpoint.safetensors" in resumed.stderr
