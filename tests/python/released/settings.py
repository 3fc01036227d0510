"""Each setting's type and range, as `peephole settings TASK` prints them."""

import math
import re

from typer.testing import CliRunner

from peephole.cli import app
from released import cases

BUILT_IN = ["traffic", "warehouse", "tmaze", "cartpole-novel", "pendulum-novel"]
BUILT_IN += ["cheese-maze", "mountain-car"]
# The first that matches the words in the column `allowed`.
KINDS = {"list": "list", "whole|integer": "integer", "number": "number", "true": "boolean"}


def describe():
    tasks = {name: name for name in BUILT_IN} | {
        ".pomdp": cases.MODEL,
        ".sumocfg": cases.write_junction(),
        "Gymnasium": "CartPole-v1",
    }
    tables = {name: _tables(task) for name, task in tasks.items()}
    listing = {}
    for command in ("train", "refine"):
        shared = set.intersection(*(set(own[command].items()) for own in tables.values()))
        listing[command] = dict(row for row in tables["tmaze"][command].items() if row in shared)
    for name, own in tables.items():
        listing[name] = own["train"] | own["refine"]
    return listing


def keeps(released, present):
    (old, *old_limits), (new, *new_limits) = released.split(), present.split()
    if old == "choice":
        return new == "text" or (new == old and set(old_limits) <= set(new_limits))
    if new != old or not old_limits:
        return new == old
    (old_low, old_high), (new_low, new_high) = map(float, old_limits), map(float, new_limits)
    return new_low <= old_low and old_high <= new_high


def implied(key, section, listing):
    """Whether `train` or `refine` says as much, so that a task's stored listing can do without."""
    shared = listing["train"], listing["refine"]
    return section not in shared and any(own.get(key) == section[key] for own in shared)


def _tables(task):
    done = CliRunner().invoke(app, ["settings", str(task)], catch_exceptions=False)
    tables = {"train": {}, "refine": {}}
    for section in done.stdout.split("\n## "):
        heading, *lines = section.splitlines()
        rows = [line.strip("| ").split(" | ") for line in lines if line.startswith("|")]
        for row in rows[2:] if rows and "allowed" in rows[0] else []:
            table = tables["refine" if "`refine`" in heading else "train"]
            table[row[0].strip("`")] = _allowed(row[rows[0].index("allowed")])
    return tables


def _allowed(words):
    if words.startswith("one of "):
        return "choice " + words.removeprefix("one of ").replace(",", "")
    kind = next((kind for pattern, kind in KINDS.items() if re.search(pattern, words)), words)
    if kind in ("boolean", "text"):
        return kind
    low, high = (re.search(rf"\b{word} (\S+)", words) for word in ("from", "to"))
    return f"{kind} {low[1] if low else -math.inf} {high[1] if high else math.inf}"
