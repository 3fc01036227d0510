"""The note that `record` leaves beside a log, which tells `audit` of its task and its columns."""

import json
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NotRequired, TypedDict

from peephole import _core, storage
from peephole.settings import Value

FORMAT = 2
"""It added `categorical`. A note without such columns is still written in format 1."""
UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError)
"""What a damaged note may raise."""


class Note(TypedDict):
    format: int
    task: str
    parameters: Mapping[str, Value]
    inputs: dict[str, int]
    """Each column's place in the observation."""
    categorical: NotRequired[list[str]]
    """The columns whose values are names, though they may be written as numbers."""


class PieceData(TypedDict):
    variable: str
    piece: Literal["lag", "first", "last", "since", "sum"]
    lag: int
    text: str


def note_of(log: Path) -> Path:
    return log.with_name(f"{log.name}.peephole")


def write_note(
    log: Path,
    task: str,
    parameters: Mapping[str, Value],
    inputs: dict[str, int],
    categorical: list[str],
) -> None:
    note = Note(format=1, task=task, parameters=parameters, inputs=inputs)
    if categorical:
        note["format"], note["categorical"] = FORMAT, categorical
    storage.write(note_of(log), storage.Kind.NOTE, json.dumps(note, indent=2) + "\n")


def categorical_columns(log: Path) -> list[str]:
    """None without a note that can be read: `audit` warns of codes that it then bins."""
    try:
        return [str(name) for name in _read_note(log)["categorical"]]
    except UNREADABLE:
        return []


def train_command(log: Path, pieces: list[PieceData], action: str, reward: str) -> str | None:
    """None if there is no note, or the agent cannot see a piece's column. Raises for a bad note."""
    if not note_of(log).exists():
        return None
    note = _read_note(log)
    # `record` renames a column that is not plain, so only its number is sure to reach the value.
    names = {
        name: name if name.isidentifier() and not name.startswith("x_") else str(int(place))
        for name, place in note["inputs"].items()
    }
    if not names:
        return None
    names |= {action: "action", reward: "reward"}
    if not all(own["variable"] in names for own in pieces):
        return None
    remembered = [
        f"{own['piece']}({names[own['variable']]}{f',{lag}' if (lag := own['lag']) else ''})"
        for own in pieces
    ]
    settings = {key: _spelled(value) for key, value in note["parameters"].items()}
    if any(own["variable"] == reward for own in pieces):
        settings["net.remember_reward"] = "true"
    words = ["peephole", "train", note["task"], "--memory", "found"]
    words += ["--remember", ",".join(remembered)]
    for key, value in settings.items():
        words += ["--set", f"{key}={value}"]
    return shlex.join([*words, "--out", f"runs/{log.stem}"])


def _read_note(log: Path) -> Note:
    note: Note = json.loads(note_of(log).read_bytes())
    if note["format"] not in range(1, FORMAT + 1):
        raise ValueError(f"it has format {note['format']}, and this release reads up to {FORMAT}")
    if note["format"] == 1:
        note["categorical"] = []
    elif "categorical" not in note:
        raise ValueError(f"it has format {note['format']}, but lacks the key categorical")
    return note


def _spelled(value: Value) -> str:
    """A list or a table that is held as text is written as it is."""
    return (
        value if isinstance(value, str) and value.startswith(("[", "{")) else _core.toml_text(value)
    )
