"""`peephole refine`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from peephole import refinement
from peephole.cli.options import (
    AnswerFile,
    Assignments,
    Config,
    Json,
    Port,
    TaskName,
    parse_assignments,
)
from peephole.cli.output import Output
from peephole.cli.signals import stopping_with
from peephole.errors import printable
from peephole.results.refinement import REPORT


def refine(
    task: TaskName,
    episodes: Annotated[str | None, Option(metavar="N", help="Episodes to learn from.")] = None,
    seed: Annotated[str | None, Option(metavar="S", help="The seed of the whole run.")] = None,
    designer: Annotated[
        Literal["simulated", "web"] | None,
        Option(help="Who answers the proposals: by default a simulation, or you, on a web page."),
    ] = None,
    answers: AnswerFile = None,
    port: Port = 0,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A folder for the result and its report.")
    ] = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Find the few distinctions that a good policy needs."""
    output = Output(as_json)
    flags = {
        key: text for key, text in (("episodes", episodes), ("seed", seed)) if text is not None
    }
    with stopping_with("Stopped. The same command goes on." if designer == "web" else "Stopped."):
        settings = flags | parse_assignments(assignments)
        result = refinement.refine(
            task,
            designer,
            out=out,
            answers=answers,
            port=port,
            config=config,
            progress=True,
            settings=settings,
        )
    output.finish(result.data, _summary(result, out))


def _summary(result: refinement.Refinement, out: Path | None) -> str:
    merged = len(result.data["merged"])
    lines = [
        f"Proposals: {result.proposals}. Splits kept: {len(result.splits)}. Merged back: {merged}.",
        *(
            f"  after episode {split['episode']}, in [{split['observation']}]: {split['question']}?"
            for split in result.splits
        ),
        f"The final policy has a mean return of {result.final_return:.4g}:",
        *(f"  {rule}" for rule in result.rules),
    ]
    if out is not None:
        lines.append(f"The report is {printable(str(out / REPORT))}")
    return "\n".join(lines)
