"""What `audit` finds. src/peephole/audit/result.h says what each key of the library means."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypedDict

from peephole.tables.provenance import UNREADABLE, PieceData, note_of, train_command

if TYPE_CHECKING:  # it loads DuckDB
    from peephole.tables.log import Log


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
    # The rest is what Python adds to the library's result.
    files: list[str]
    columns: dict[str, list[str]]
    """By their role."""
    command: str | None
    answers: list[str]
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
    data["answers"], data["own_columns"] = [], []
    return data


def audit_summary(data: AuditData) -> str:
    lines = [f"The designer {sentence}" for sentence in data["answers"]]
    for own in data["own_columns"]:
        verdict = "passed" if own["significant"] else "did not pass"
        lines.append(f"The designer's column {own['feature']} {verdict} on unseen units.")
    lines.append(data["sentence"])
    findings = data["findings"]
    for rule in findings[0]["rules"][:3] if findings and findings[0]["significant"] else []:
        where = f"where {rule['observation']}, " if rule["observation"] else ""
        sides = (f"if {side['condition']}, take {side['action']}" for side in rule["sides"])
        lines.append(f"  {where}{'; '.join(sides)}")
    if others := [finding for finding in findings[1:] if finding["significant"]]:
        listed = "; ".join(f"{other['feature']} ({other['gain']:.3g})" for other in others[:5])
        lines.append(f"Also found: {listed}{'; and more' if len(others) > 5 else ''}.")
    if data["command"]:
        lines.append(f"To train an agent that remembers it:\n  {data['command']}")
    text = "\n".join([*lines, *(f"Warning: {warning}" for warning in data["warnings"])])
    # A cell of a log must not be able to drive the terminal.
    return "".join(c if c.isprintable() or c == "\n" else "?" for c in text)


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
