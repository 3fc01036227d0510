"""Writes a log of a task's episodes, for `audit`."""

import dataclasses
import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peephole import _core, storage
from peephole.envs.tasks import OBJECT_ID, TaskLike, find_task
from peephole.run.evaluation import require_changeable
from peephole.run.guard import Guard, stoppable
from peephole.run.progress import progress_display
from peephole.run.saved import SavedRun, named_encoder, stored_task
from peephole.settings import Overrides, PathLike, completed, overrides
from peephole.tables.provenance import note_of, write_note
from peephole.tables.roles import as_argument
from peephole.tables.writing import require_new_table, write_query

MAX_SUGGESTED_CELLS = 64
MAX_CELLS = 1024
"""Of the observation of an audit."""


@dataclasses.dataclass(frozen=True)
class _Column:
    name: str
    input: int | None
    labels: list[str]
    """If there are any, the values are places among them."""
    values: NDArray[Any]
    categorical: bool


@stoppable()
def record(
    task: TaskLike,
    out: PathLike,
    *,
    episodes: int | str = 1000,
    seed: int | str = 0,
    progress: bool = False,
    settings: Mapping[str, object] | None = None,
    **keywords: object,
) -> str | None:
    """Plays a task at random, or a run folder's task with its policy, and writes every step.

    `settings` and `keywords` may change the task's parameters and `eval.max_steps`. Returns the
    command that audits the log, or None if its actions are not a single discrete value.
    """
    path = Path(out)
    _require_free(path)
    policy, stored = None, {}
    if isinstance(task, str | os.PathLike) and _core.has_file(Path(task, _core.CONFIG)):
        run = SavedRun(Path(task), encoder=named_encoder(Path(task)))
        policy, stored = run.policy, run.settings()
        task = stored_task(stored)
    found = find_task(task)
    changes = overrides(found, settings, keywords)
    require_changeable(found, changes, "a recording", unused=["ppo.envs"])  # it has one env
    stored = completed(found, stored) if stored else {}
    given: Overrides = [(key, value) for key, value in stored.items() if key.startswith("task.")]
    asked = overrides(found, {"eval.episodes": episodes, "seed": seed}, {})
    chosen = _core.configure(found, given + changes + asked)
    values, defaults = dict(chosen.values), dict(_core.configure(found, []).values)
    path.parent.mkdir(parents=True, exist_ok=True)

    guard = Guard()
    total = int(str(values["eval.episodes"]))
    with guard.use(), progress_display("episodes", 0, total, shown=progress) as show:

        def observe(done: int) -> None:
            guard.stop_if_ending()
            show(done, str)

        columns = _columns(_core.record(found, chosen, policy, observe))
    categorical = [column.name for column in columns if column.categorical]
    with storage.temporary_folder(path.parent) as folder:
        _write(columns, folder / "log", path)
        _require_free(path)
        # The note goes first: without its log it is never read, and the next recording replaces it.
        if found.id == OBJECT_ID and categorical:
            write_note(path, found.id, {}, {}, categorical)
        elif found.id == OBJECT_ID:
            note_of(path).unlink(missing_ok=True)
        else:
            own = {
                k: v for k, v in values.items() if k.startswith("task.") and v != defaults.get(k)
            }
            inputs = {c.name: c.input for c in columns if c.input is not None}
            write_note(path, found.id, own, inputs, categorical)
        (folder / "log").rename(path)
    return _audit_command(columns, path)


def _require_free(path: Path) -> None:
    require_new_table(path)
    storage.require_writable(path.parent, {note_of(path).name: storage.Kind.NOTE})


def _columns(recording: _core.Recording) -> list[_Column]:
    columns = []
    for series, place in zip(recording.frame.columns, recording.inputs, strict=True):
        values: NDArray[Any] = series.codes if series.labels else series.integers
        if series.type is _core.SeriesType.REAL:
            values = series.reals.astype(np.float32)  # as the task gave them
        categorical = series.name in recording.categorical
        columns.append(_Column(series.name, place, series.labels, values, categorical))
    return columns


def _write(columns: list[_Column], unfinished: Path, path: Path) -> None:
    """Writes to `unfinished` what is to become `path`."""
    from peephole.tables.database import about, database, literal, quoted

    selected = []
    for place, column in enumerate(columns):
        whole = column.values.dtype.kind == "i" or np.array_equal(
            column.values, np.clip(column.values, -(2**24), 2**24).round()
        )
        value = f"c{place}::INTEGER" if whole else f"c{place}"
        if column.labels:
            value = f"[{', '.join(map(literal, column.labels))}][{value} + 1]"
        selected.append(f"{value} AS {quoted(column.name)}")
    with database() as (connection, _), about(str(path)):
        connection.register("steps", {f"c{n}": column.values for n, column in enumerate(columns)})
        write_query(connection, f"SELECT {', '.join(selected)} FROM steps", unfinished, path)


def _audit_command(columns: list[_Column], path: Path) -> str | None:
    """Its observation is the first inputs, for as long as they make few cells."""
    if not {"action", "propensity"} <= {column.name for column in columns}:
        return None
    seen: list[str] = []
    cells = 1
    for column in (column for column in columns if column.input is not None):
        levels = len(np.unique(column.values))
        cells *= levels if column.categorical or levels <= MAX_SUGGESTED_CELLS else 4
        if cells > (MAX_SUGGESTED_CELLS if seen else MAX_CELLS):
            break
        seen.append(column.name)
    # As it stands, such a name would be taken for an option or a dataset.
    log = f"./{path}" if str(path).startswith(("-", "minari:")) else str(path)
    words = ["peephole", "audit", log]
    categorical = [column.name for column in columns if column.categorical]
    for option, names in (("--observation", seen), ("--categorical", categorical)):
        words += [option, as_argument(names)] if names else []
    for role in ("action", "reward", "episode", "propensity", "terminal"):
        words += [f"--{role}", role]
    return shlex.join([*words, "--time", "step"])
