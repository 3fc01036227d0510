"""`peephole refine`."""

import textwrap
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
from peephole.results.refinement import REPORT, RefinementData, SizeData, caveat


def refine(
    task: TaskName,
    episodes: Annotated[str | None, Option(metavar="N", help="Episodes to learn from.")] = None,
    seed: Annotated[str | None, Option(metavar="S", help="The seed of the whole run.")] = None,
    teacher: Annotated[
        Path | None, Option(metavar="DIR", help="A trained agent's run folder, to learn from.")
    ] = None,
    max_rules: Annotated[
        str | None, Option(metavar="N", help="The most rules that the result may have.")
    ] = None,
    rules: Annotated[
        Path | None, Option(metavar="FILE.json", help="Where to save the rule, for `apply`.")
    ] = None,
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
    """Find a few rules that play a task well."""
    output = Output(as_json)
    flags = {
        key: text for key, text in (("episodes", episodes), ("seed", seed)) if text is not None
    }
    with stopping_with("Stopped. The same command goes on." if designer == "web" else "Stopped."):
        settings = flags | parse_assignments(assignments)
        result = refinement.refine(
            task,
            designer,
            teacher=teacher,
            max_rules=max_rules,
            out=out,
            rules=rules,
            answers=answers,
            port=port,
            config=config,
            progress=True,
            settings=settings,
        )
    lines = [*_splits(result.data), _measure(result.data), textwrap.indent(str(result), "  ")]
    lines += filter(None, [*_sizes(result.data), caveat(result.data)])
    if count := result.data.get("forbidden_episodes"):
        lines.append(
            f"In {count:,} of those episodes the task's mask forbade a rule's action, and a random "
            "one was taken. A deployed rule needs such a fallback too."
        )
    if out is not None:
        lines.append(f"The report is {printable(str(out / REPORT))}")
    if rules is not None:
        lines.append(f"The rule is in {printable(str(rules))}")
    output.finish(result.data, "\n".join(lines))


def _splits(data: RefinementData) -> list[str]:
    """Under `trees` the rules say it all, as every split is asked about at the end."""
    kept, merged = len(data["splits"]), len(data["merged"])
    return [
        f"Proposals: {data['proposals']}. Splits kept: {kept}. Merged back: {merged}.",
        *(
            f"  after episode {split['episode']}, in [{split['observation']}]: {split['question']}?"
            for split in data["splits"]
            if "rule" not in data
        ),
    ]


def _measure(data: RefinementData) -> str:
    low, high = data.get("final_interval", [None, None])
    spread = ""
    if low != high:
        spread = f" (95% interval {low:.4g} to {high:.4g}, on {data['final_episodes']:,} episodes)"
    return f"The final policy has a mean return of {data['final_return']:.4g}{spread}:"


def _sizes(data: RefinementData) -> list[str]:
    def spread(size: SizeData) -> str:
        top = size["interval"][1]
        half = 0 if top is None else top - size["mean_return"]
        return f" ± {float(f'{half:.2g}'):g}" if half else ""

    sizes = [
        f"{own['rules']}: {own['mean_return']:.4g}{spread(own)}" for own in data.get("sizes", [])
    ]
    return [f"Mean return by the number of rules: {', '.join(sizes)}."] if sizes[1:] else []
