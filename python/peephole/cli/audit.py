"""`peephole audit`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from peephole import auditing
from peephole.cli.options import AnswerFile, Json, Port
from peephole.cli.output import Output
from peephole.cli.signals import stopping_with
from peephole.errors import printable


def audit(
    files: Annotated[
        list[str],
        Argument(
            metavar="FILE...", help="CSV, TSV, Parquet or JSON Lines files, globs, or minari:ID."
        ),
    ],
    action: Annotated[str, Option(metavar="COL", help="What was decided.")],
    reward: Annotated[str, Option(metavar="COL", help="What came of it.")],
    observation: Annotated[
        str | None, Option(metavar="COL,...", help="What the policy sees already.")
    ] = None,
    episode: Annotated[
        str | None, Option(metavar="COL,...", help="What names a sequence of decisions.")
    ] = None,
    unit: Annotated[
        str | None, Option(metavar="COL", help="What is independent, such as a person.")
    ] = None,
    time: Annotated[str | None, Option(metavar="COL", help="The order of the rows.")] = None,
    propensity: Annotated[
        str | None,
        Option(
            metavar="COL|NUMBER",
            help="The chance of the action taken, or as a number, of the second of two actions.",
        ),
    ] = None,
    propensity_of: Annotated[
        Literal["taken", "second"] | None, Option(help="Which action it is the chance of.")
    ] = None,
    available: Annotated[
        str | None, Option(metavar="COL", help="Whether there was a decision to make.")
    ] = None,
    terminal: Annotated[
        str | None, Option(metavar="COL", help="Whether the episode truly ended there.")
    ] = None,
    candidates: Annotated[
        str | None, Option(metavar="COL,...", help="What to test. By default, all other columns.")
    ] = None,
    discount: Annotated[
        float | None, Option(metavar="G", help="By default, both 0 and 0.9 are tried.")
    ] = None,
    min_gain: Annotated[
        float | None, Option(metavar="X", help="The least reward a decision that matters.")
    ] = None,
    decimal: Annotated[str, Option(metavar="CHAR", help="The decimal mark.")] = ".",
    encoding: Annotated[str | None, Option(metavar="NAME", help="If it is not UTF-8.")] = None,
    date_format: Annotated[
        str | None, Option(metavar="PATTERN", help="Such as %d/%m/%Y, if dates are ambiguous.")
    ] = None,
    seed: Annotated[int, Option(metavar="S", help="The seed of the halves and the shuffle.")] = 0,
    threads: Annotated[int, Option(metavar="T", help="0 takes one for each core.")] = 0,
    out: Annotated[
        Path | None, Option(metavar="FILE.html", help="Where to write a report.")
    ] = None,
    serve: Annotated[
        bool,
        Option("--serve", help="Answer the findings, and test your own column, on a web page."),
    ] = False,
    answers: AnswerFile = None,
    port: Port = 0,
    as_json: Json = False,
) -> None:
    """Find what a log's observation is missing, and what that is worth."""
    output = Output(as_json)
    with stopping_with("Stopped."):
        result = auditing.audit(
            files[0] if len(files) == 1 else files,
            action=action,
            reward=reward,
            observation=observation,
            episode=episode,
            unit=unit,
            time=time,
            propensity=propensity,
            propensity_of=propensity_of,
            available=available,
            terminal=terminal,
            candidates=candidates,
            discount=discount,
            min_gain=min_gain,
            decimal=decimal,
            encoding=encoding,
            date_format=date_format,
            seed=seed,
            threads=threads,
            out=out,
            serve=serve,
            answers=answers,
            port=port,
        )
    where = "" if out is None else f"\nThe report is {printable(str(out))}"
    output.finish(result.data, f"{result}{where}")
