"""`peephole eval`."""

import dataclasses
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from peephole import _core
from peephole.agent import Agent
from peephole.cli.options import Json, TaskAssignments, parse_assignments
from peephole.cli.output import Output
from peephole.cli.signals import stopping_with
from peephole.errors import Error


def evaluate(
    folder: Annotated[Path, Argument(metavar="DIR", help="A run folder.")],
    episodes: Annotated[int, Option(metavar="N", help="How many to play.")] = 100,
    seed: Annotated[int, Option(metavar="S", help="The seed of the episodes.")] = 0,
    sample: Annotated[
        bool, Option("--sample", help="Draw actions as training does, not the likeliest.")
    ] = False,
    best: Annotated[
        bool, Option("--best", help="Play the best policy that eval.every has found.")
    ] = False,
    assignments: TaskAssignments = None,
    as_json: Json = False,
) -> None:
    """Play whole episodes with a trained policy, and print the mean return."""
    output = Output(as_json)
    _core.stored_settings(folder)  # says so if this is no run folder
    if best and not (folder / _core.BEST_POLICY).exists():
        raise Error(f"{folder} has no best policy: a run keeps one with --set eval.every=STEPS")
    with stopping_with("Stopped."):
        agent = Agent.load(folder / _core.BEST_POLICY if best else folder)
        result = agent.evaluate(
            episodes, seed, sample=sample, progress=True, settings=parse_assignments(assignments)
        )
    low, high = result.interval
    spread = f"{episodes:,} episodes (95% interval {low:.4g} to {high:.4g})"
    output.finish(
        dataclasses.asdict(result),
        f"Mean return {result.mean_return:.4g} over {spread if episodes > 1 else '1 episode'}",
    )
