"""`peephole record`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from peephole import recording
from peephole.cli.options import Json, TaskAssignments, parse_assignments
from peephole.cli.output import Output
from peephole.cli.signals import stopping_with


def record(
    task: Annotated[
        str, Argument(metavar="TASK|DIR", help="A task to play at random, or a run folder.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="A .csv, .tsv, .parquet or .jsonl file.")],
    episodes: Annotated[str, Option(metavar="N", help="How many to play.")] = "1000",
    seed: Annotated[str, Option(metavar="S", help="The seed of the episodes.")] = "0",
    assignments: TaskAssignments = None,
    as_json: Json = False,
) -> None:
    """Write a log of a task's episodes, with its hidden variables as spare columns."""
    output = Output(as_json)
    with stopping_with("Stopped."):
        settings = parse_assignments(assignments)
        command = recording.record(
            task, out, episodes=episodes, seed=seed, progress=True, settings=settings
        )
    advice = "" if command is None else f" To audit it:\n  {command}"
    output.finish({"file": str(out), "command": command}, f"Wrote {out}.{advice}")
