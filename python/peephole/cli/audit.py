"""`peephole audit`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from peephole import _core, auditing
from peephole.cli.options import AnswerFile, Assignments, Json, Port, parse_assignments
from peephole.cli.output import Output
from peephole.cli.signals import stopping_with
from peephole.errors import Error, printable
from peephole.settings import as_overrides, is_unset

HELP = {
    own.key: own.help
    if is_unset(own.initial) or own.initial in ("", "auto") or own.initial is False
    else f"{own.help}  [default: {own.initial}]"
    for own in _core.audit_settings()
}
Missing = Annotated[
    list[str] | None,
    Option(metavar="TEXT", help="A code for a missing value, such as -999. May be repeated."),
]
Decimal = Annotated[str | None, Option(metavar="CHAR", help=HELP["decimal"])]
Encoding = Annotated[str | None, Option(metavar="NAME", help=HELP["encoding"])]
DateFormat = Annotated[str | None, Option(metavar="PATTERN", help=HELP["date_format"])]


def audit(
    files: Annotated[
        list[str],
        Argument(
            metavar="FILE...",
            help="CSV, Parquet, JSON Lines or spreadsheet files, globs, folders, or minari:ID.",
        ),
    ],
    action: Annotated[str, Option(metavar="COL", help="The action that was taken.")],
    reward: Annotated[str, Option(metavar="COL", help="The reward that followed.")],
    observation: Annotated[
        str | None, Option(metavar="COL,...", help="What the policy sees already.")
    ] = None,
    episode: Annotated[
        str | None, Option(metavar="COL,...", help="The columns that identify an episode.")
    ] = None,
    unit: Annotated[
        str | None, Option(metavar="COL", help="An independent unit, such as a person.")
    ] = None,
    time: Annotated[str | None, Option(metavar="COL", help="The order of the rows.")] = None,
    propensity: Annotated[
        str | None,
        Option(
            metavar="COL|NUMBER",
            help="The probability of the action taken. A number is that of the second of two.",
        ),
    ] = None,
    propensity_of: Annotated[
        Literal["taken", "second"] | None, Option(help=HELP["propensity_of"])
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
    categorical: Annotated[
        str | None, Option(metavar="COL,...", help="Columns whose numbers are codes without order.")
    ] = None,
    after: Annotated[
        str | None,
        Option(
            metavar="COL,...", help="What was recorded after the decision. '' says nothing was."
        ),
    ] = None,
    randomized: Annotated[bool, Option("--randomized", help=HELP["randomized"])] = False,
    cost: Annotated[
        list[str] | None,
        Option(metavar="ACTION=X", help="What an action costs, in reward. May be repeated."),
    ] = None,
    levels: Annotated[int | None, Option(metavar="N", help=HELP["levels"])] = None,
    missing: Missing = None,
    discount: Annotated[float | None, Option(metavar="G", help=HELP["discount"])] = None,
    min_gain: Annotated[float | None, Option(metavar="X", help=HELP["min_gain"])] = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    date_format: DateFormat = None,
    seed: Annotated[int | None, Option(metavar="S", help=HELP["seed"])] = None,
    threads: Annotated[int | None, Option(metavar="T", help=HELP["threads"])] = None,
    assignments: Assignments = None,
    out: Annotated[
        Path | None, Option(metavar="FILE.html", help="Where to write a report.")
    ] = None,
    rules: Annotated[
        Path | None, Option(metavar="FILE.json", help="Where to save the rule, for `apply`.")
    ] = None,
    serve: Annotated[
        bool,
        Option("--serve", help="Answer the findings, and test your own column, on a web page."),
    ] = False,
    answers: AnswerFile = None,
    port: Port = 0,
    as_json: Json = False,
) -> None:
    """Find what a log's observation is missing, a rule to act on, and what it earns."""
    output = Output(as_json)
    flags = {
        "propensity_of": propensity_of,
        "randomized": randomized or None,
        "levels": levels,
        "discount": discount,
        "min_gain": min_gain,
        "decimal": decimal,
        "encoding": encoding,
        "date_format": date_format,
        "seed": seed,
        "threads": threads,
    }
    given = checked_flags(flags)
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
            available=available,
            terminal=terminal,
            candidates=candidates,
            categorical=categorical,
            missing=missing,
            after=after,
            cost=_costs(cost or []),
            out=out,
            rules=rules,
            serve=serve,
            answers=answers,
            port=port,
            settings=given | parse_assignments(assignments),
        )
    where = "" if out is None else f"\nThe report is {printable(str(out))}"
    if rules is not None and result.policy is not None:
        where += f"\nThe rule is in {printable(str(rules))}"
    output.finish(result.data, f"{result}{where}")


def checked_flags(flags: Mapping[str, object]) -> dict[str, object]:
    """The settings that these flags give. An error names the flag, and not the setting's key."""
    given = {key: value for key, value in flags.items() if value is not None}
    for key, value in given.items():
        try:
            _core.configure_audit(as_overrides(_core.audit_settings(), {key: value}, {}))
        except Error as error:
            raise Error(str(error).replace(key, f"--{key.replace('_', '-')}", 1)) from None
    return given


def _costs(assignments: list[str]) -> dict[str, str]:
    costs = {}
    for assignment in assignments:
        action, equals, cost = assignment.rpartition("=")
        if not equals or action in costs:
            raise Error(f'--cost takes ACTION=X, once for an action, not "{printable(assignment)}"')
        costs[action] = cost
    return costs
