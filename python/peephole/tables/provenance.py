"""The note that `record` leaves beside a log, from which `audit` makes a `train` command."""

import json
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict

from peephole import _core, storage
from peephole.settings import Value

FORMAT = 1


class Note(TypedDict):
    format: int
    task: str
    parameters: Mapping[str, Value]
    inputs: dict[str, int]
    """Each column's place in the observation."""


def note_of(log: Path) -> Path:
    return log.with_name(f"{log.name}.peephole")


def write_note(
    log: Path, task: str, parameters: Mapping[str, Value], inputs: dict[str, int]
) -> None:
    note = Note(format=FORMAT, task=task, parameters=parameters, inputs=inputs)
    storage.write(note_of(log), storage.Kind.NOTE, json.dumps(note, indent=2) + "\n")


def train_command(log: Path, sources: list[str], action: str, reward: str) -> str | None:
    """None if there is no note, or the agent cannot see one of `sources`. Raises for a bad note."""
    if not note_of(log).exists():
        return None
    note: Note = json.loads(note_of(log).read_bytes())
    if note["format"] != FORMAT:
        raise ValueError(f"it has format {note['format']}, and this release reads {FORMAT}")
    inputs = note["inputs"]
    seen = [name for name in sources if name not in (action, reward)]
    if not inputs or not set(seen) <= set(inputs):
        return None
    # A manual memory needs some input, and an action means little without what it was taken on.
    remembered = sorted(int(inputs[name]) for name in seen or inputs)
    settings = {key: _spelled(value) for key, value in note["parameters"].items()}
    settings |= {
        f"net.remember_{role}": "true"
        for role, name in (("action", action), ("reward", reward))
        if name in sources
    }
    words = ["peephole", "train", note["task"], "--memory", "manual"]
    words += ["--remember", ",".join(map(str, remembered))]
    for key, value in settings.items():
        words += ["--set", f"{key}={value}"]
    return shlex.join([*words, "--out", f"runs/{log.stem}"])


def _spelled(value: Value) -> str:
    """A list or a table that is held as text is written as it is."""
    return (
        value if isinstance(value, str) and value.startswith(("[", "{")) else _core.toml_text(value)
    )
