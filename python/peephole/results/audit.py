"""What `audit` finds. src/peephole/audit/result.h says what each key of the library means."""

import json
import math
import shlex
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypedDict

from peephole import _core
from peephole.tables.provenance import UNREADABLE, PieceData, note_of, train_command

if TYPE_CHECKING:  # it loads DuckDB
    from peephole.tables.log import Log

MAX_PRINTED_CELLS = 3
MAX_PRINTED_EFFECTS = 8


class SideData(TypedDict):
    condition: str
    action: str
    share: float
    lead: float


class RuleData(TypedDict):
    observation: str
    unsplit_action: str
    sides: list[SideData]


class ExampleData(TypedDict):
    place: str
    side: int
    value: str
    steps: list[tuple[str, float]]
    """Actions, with their rewards."""


class FindingData(TypedDict):
    feature: str
    kind: Literal["column", "history", "latent"]
    gain: float
    interval: list[float]
    significant: bool
    leak: str
    p: float
    immediate: bool
    long_run_gain: float | None
    projected_gain: float
    share_changed: float
    rules: list[RuleData]
    examples: list[ExampleData]
    sources: list[str]
    pieces: list[PieceData]


class OwnColumnData(FindingData):
    """A column that the designer uploaded."""

    level: float
    units: int
    accepted: bool


class EffectData(TypedDict):
    action: str
    taken: int
    mean_reward: float
    interval: list[float]
    cost: float
    lead: float
    lead_interval: list[float]


class LineData(TypedDict):
    conditions: list[str]
    action: str
    share: float


class PolicyData(TypedDict):
    rules: list[LineData]
    gain: float
    interval: list[float]
    gain_over_log: float
    interval_over_log: list[float]
    immediate: bool
    text: str
    baseline: str
    sql: str
    rule: dict[str, object]
    """What its file holds."""


class ReadingData(TypedDict):
    flags: list[str]
    after: list[str]
    verdict: str
    sentence: str
    rule: str


class LogData(TypedDict):
    rows: int
    decisions: int
    unavailable: int
    incomplete: int
    duplicates: int
    episodes: int
    units: int
    observations: int
    actions: list[str]
    mean_reward: float
    reward_deviation: float
    propensities_estimated: bool
    randomized: bool
    valued: int


class AuditData(TypedDict):
    verdict: str
    sentence: str
    findings: list[FindingData]
    leaks: list[FindingData]
    warnings: list[str]
    bound: float
    long_run_bound: float | None
    discount: float | None
    min_gain: float
    more_units: int
    shuffled_findings: int
    shuffled_gain: float
    log: LogData
    notes: list[str]
    effects: list[EffectData]
    policy: PolicyData | None
    unproven_policy: PolicyData | None
    answers: list[ReadingData] | list[str]
    """The readings if the verdict is `depends`, and otherwise `designer_answers`."""
    # The rest is what Python adds to the library's result.
    files: list[str]
    columns: dict[str, list[str]]
    """By their role."""
    command: str | None
    designer_answers: list[str]
    own_columns: list[OwnColumnData]


def finding_data(text: str) -> FindingData:
    """From the library's JSON."""
    finding: FindingData = json.loads(text)
    _pair_steps(finding)
    return finding


def audit_data(text: str, log: "Log") -> AuditData:
    """From the library's JSON, with what Python knows of the log."""
    data: AuditData = json.loads(text)
    for finding in data["findings"] + data["leaks"]:
        _pair_steps(finding)
    data["warnings"][:0] = log.warnings
    data["files"] = [str(path) for path in log.files]
    data["columns"] = {role: names for role, names in log.roles.columns.items() if names}
    remember = log.files and data["verdict"] == "remember"
    data["command"] = _command(data, log.files[0]) if remember else None
    data["designer_answers"], data["own_columns"] = [], []
    if data["policy"] is not None:
        if log.missing:
            data["policy"]["rule"]["missing"] = list(log.missing)
        if added := [name for name in columns_read(data["policy"]) if name not in log.columns]:
            data["warnings"].append(
                f"The rule reads {', '.join(added)}, which the designer added. New rows need such "
                "a column too."
            )
    return data


def columns_read(policy: PolicyData) -> list[str]:
    return list(_core.Rule.from_json(json.dumps(policy["rule"])).columns)


def _reads_candidates(policy: PolicyData) -> bool:
    return policy["text"] != policy["baseline"]


def with_later_keys(data: AuditData) -> AuditData:
    """Fills in those that a result of release 0.1 lacks."""
    data.setdefault("effects", [])
    data.setdefault("policy", None)
    data.setdefault("unproven_policy", None)
    data.setdefault("designer_answers", [str(answer) for answer in data["answers"]])
    data["log"].setdefault("randomized", False)
    data["log"].setdefault("valued", data["log"]["decisions"])
    return data


def audit_summary(data: AuditData) -> str:
    lines = [f"The designer {sentence}" for sentence in data["designer_answers"]]
    for own in data["own_columns"]:
        verdict = "passed" if own["significant"] else "did not pass"
        lines.append(f"The designer's column {own['feature']} {verdict} on unseen units.")
    lines.append(data["sentence"])
    findings = data["findings"]
    for reading in data["answers"]:
        if not isinstance(reading, str):
            lines.append(f"  with {shlex.join(reading['flags'])}: {reading['sentence']}")
            lines += textwrap.indent(reading["rule"], "    ").splitlines()
    # A rule that uses the findings says more than their best cut, and may differ from it.
    ruled = data["policy"] is not None and _reads_candidates(data["policy"])
    if findings and findings[0]["significant"] and not ruled:
        lines += _cut_lines(findings[0])
    if others := [finding for finding in findings[1:] if finding["significant"]]:
        listed = "; ".join(f"{other['feature']} ({other['gain']:.3g})" for other in others[:5])
        lines.append(f"Also found: {listed}{'; and more' if len(others) > 5 else ''}.")
    lines += _policy_lines(data, data["policy"]) if data["policy"] else []
    lines += _effect_lines(data["effects"])
    if data["verdict"] == "depends":
        lines.append("These means take every column to have come before the decision.")
    if (valued := data["log"]["valued"]) > data["log"]["decisions"]:
        lines.append(f"The rule's gains and these means are from all {valued:,} decisions.")
    if data["command"]:
        lines.append(f"To train an agent that remembers it:\n  {data['command']}")
    return for_terminal("\n".join([*lines, *(f"Warning: {own}" for own in data["warnings"])]))


def for_terminal(text: str) -> str:
    """A cell of a log must not be able to drive the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else "?" for c in text)


def figure_of(value: float) -> str:
    """Three digits, and no exponent for an amount of money."""
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e15 else f"{value + 0.0:.3g}"


def figure_within(value: float, interval: list[float]) -> str:
    """With more digits if three would not tell the interval's ends apart."""
    width, size = interval[1] - interval[0], max(map(abs, interval))
    if not 1e-9 * size < width < size / 100:
        return figure_of(value)
    return f"{value:,.{max(0, 1 - math.floor(math.log10(width)))}f}"


def _with_interval(value: float, interval: list[float]) -> str:
    return "{} ({} to {})".format(*(figure_within(own, interval) for own in (value, *interval)))


def _cut_lines(finding: FindingData) -> list[str]:
    lines = []
    for rule in finding["rules"][:MAX_PRINTED_CELLS]:
        where = f"where {rule['observation']}, " if rule["observation"] else ""
        sides = (f"if {side['condition']}, take {side['action']}" for side in rule["sides"])
        lines.append(f"  {where}{'; '.join(sides)}")
    if more := len(finding["rules"][MAX_PRINTED_CELLS:]):
        lines.append(f"  and in {more} more observations")
    return lines


def _policy_lines(data: AuditData, policy: PolicyData) -> list[str]:
    earned = _with_interval(policy["gain_over_log"], policy["interval_over_log"])
    earned += " over the logged policy"
    if _reads_candidates(policy):
        gain = _with_interval(policy["gain"], policy["interval"])
        seen = "observation" in data["columns"]
        rival = "rule on the observation alone" if seen else "single action"
        earned += f", and {gain} over the best {rival}"
    subject = "On units that it has not seen, it" if len(policy["rules"]) > 1 else "It"
    guessed = data["verdict"] == "too_little_data" and _reads_candidates(policy)
    kind = "immediate" if policy["immediate"] else "long-run"
    return [
        "The rule, a best guess that no test supports:" if guessed else "The rule:",
        textwrap.indent(policy["text"], "  "),
        f"{subject} gains {earned}, in {kind} reward a decision.",
    ]


def _effect_lines(effects: list[EffectData]) -> list[str]:
    lines = ["Each action's mean reward, with its 95% interval:"] if effects else []
    for own in effects[:MAX_PRINTED_EFFECTS]:
        line = f"  {own['action']}: {_with_interval(own['mean_reward'], own['interval'])}"
        if own["cost"]:
            line += f", at a cost of {figure_of(own['cost'])}"
        if own is not effects[0]:
            lead = _with_interval(own["lead"], own["lead_interval"])
            line += f"; its lead over {effects[0]['action']} is {lead}"
        lines.append(line)
    if effects[MAX_PRINTED_EFFECTS:]:
        lines.append(f"  and {len(effects) - MAX_PRINTED_EFFECTS} more, in --json and the report")
    return lines


def _pair_steps(finding: FindingData) -> None:
    for example in finding["examples"]:
        example["steps"] = [(action, reward) for action, reward in example["steps"]]


def _command(data: AuditData, log: Path) -> str | None:
    [action], [reward] = data["columns"]["action"], data["columns"]["reward"]
    try:
        return train_command(log, data["findings"][0]["pieces"], action, reward)
    except UNREADABLE as error:
        data["warnings"].append(f"{note_of(log)} cannot be read ({error}), so no command is given.")
        return None
