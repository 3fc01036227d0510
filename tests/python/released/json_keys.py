"""The keys of each command's --json and of metrics.jsonl, with the types that small cases give."""

import json
from pathlib import Path

from released import cases
from released.cases import MODEL, STORED, TINY_FLAGS, TRIAL_FLAGS

KINDS = {bool: "boolean", int: "number", float: "number", str: "text", list: "list", dict: "object"}


def describe():
    short = ["--steps=64", *TINY_FLAGS]
    evaluated = ["--set=eval.every=32", "--set=eval.episodes=2", "--set=eval.sample=true"]
    kinds = ["--memory=none,full", "--seeds=2", "--episodes=2", "--tune=ppo.gamma=0.9", "--jobs=1"]
    review = [STORED / "review/trial.csv", "--answers", STORED / "review/answers.json"]
    maze = ["--action=action", "--reward=reward", "--observation=cue,junction", "--time=step"]
    maze += ["--episode=episode", "--propensity=propensity", "--terminal=terminal"]
    # Some read what earlier ones wrote. If a better method leaves a list empty, such as `merged`,
    # give it a case that fills the list: the stored listing stays as it is.
    commands = [
        ["train", "cheese-maze", "--out=run", *evaluated, *short],
        ["train", cases.write_junction(), "--out=junction", *short],
        ["eval", "run", "--episodes=2"],
        ["eval", "junction", "--episodes=2"],
        ["explain", "run", "--episodes=2", "--decoder-steps=1000"],
        ["compare", "tmaze", "--out=comparison", *kinds, *short],
        ["export", "run", "--out=run.onnx"],
        ["record", "tmaze", "--out=maze.csv", "--episodes=200", "--set=task.length=2"],
        ["audit", "maze.csv", *maze, "--discount=0.9"],
        ["audit", cases.write_trial(), *TRIAL_FLAGS, "--episode=user"],
        ["audit", *review, *TRIAL_FLAGS],
        ["refine", "cheese-maze", "--episodes=60"],
        ["refine", "cheese-maze", "--episodes=60", "--set=refine.search=levels"],
        ["refine", "mountain-car", "--episodes=40", "--set=refine.final_episodes=1"],
        ["tasks"],
        ["tasks", MODEL],
    ]
    found = {}
    for words in commands:
        result = json.loads(cases.output_of(*words, "--json"))
        _collect(result, "", found.setdefault(words[0], {}))
    for line in Path("run/metrics.jsonl").read_text().splitlines():
        _collect(json.loads(line), "", found.setdefault("metrics.jsonl", {}))
    return {
        name: {path: " or ".join(sorted(kinds)) or "null" for path, kinds in paths.items() if path}
        for name, paths in found.items()
    }


def keeps(released, present):
    return released == "null" or set(released.split(" or ")) <= set(present.split(" or "))


def implied(path, section, _listing):
    """Whether a longer path says as much, so that a stored listing can do without this one."""
    return any(other.startswith((f"{path}.", f"{path}[]")) for other in section)


def _collect(value, path, paths):
    kinds = paths.setdefault(path, set())
    if value is not None:
        kinds.add(KINDS[type(value)])
    if isinstance(value, dict):
        for key, item in value.items():
            _collect(item, f"{path}.{key}" if path else key, paths)
    elif isinstance(value, list):
        for item in value:
            _collect(item, f"{path}[]", paths)
