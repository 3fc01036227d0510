"""`peephole explain`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from peephole import explaining
from peephole.cli.options import Json, RunFolder, Sample, TaskAssignments, parse_assignments
from peephole.cli.output import Output
from peephole.cli.signals import stopping_with


def explain(
    folder: RunFolder,
    out: Annotated[
        Path | None, Option(metavar="FILE.html", help="By default, DIR/explanation.html.")
    ] = None,
    episodes: Annotated[
        int | None, Option(metavar="N", help="Episodes for each ablated input. 0 ablates none.")
    ] = None,
    decoder_steps: Annotated[
        int, Option(metavar="N", help="Steps to train the decoder on. 0 leaves it out.")
    ] = 30_000,
    seed: Annotated[int, Option(metavar="S", help="The seed of the episodes.")] = 0,
    sample: Sample = False,
    assignments: TaskAssignments = None,
    as_json: Json = False,
) -> None:
    """Write a report on what a trained agent attends to and remembers."""
    output = Output(as_json)
    with stopping_with("Stopped."):
        result = explaining.explain(
            folder,
            out,
            episodes=episodes,
            decoder_steps=decoder_steps,
            seed=seed,
            sample=sample,
            settings=parse_assignments(assignments),
        )
    output.finish(result.data, str(result))
