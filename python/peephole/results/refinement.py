"""What `refine` finds, as src/peephole/refine/result_file.cpp writes it."""

from typing import Literal, NotRequired, TypedDict

from peephole.settings import Value
from peephole.storage import Kind

RESULT = "refinement.json"
REPORT = "report.html"
ONE_SIDED_95 = 1.65
FILES = {RESULT: Kind.REFINEMENT, REPORT: Kind.REPORT}


class SplitData(TypedDict):
    episode: int
    observation: str
    question: str
    gain: float
    error: NotRequired[float | None]
    """The standard error of a gain that was measured. Null after one episode."""
    merged: NotRequired[int]
    """The episode after which it was merged back."""


class FeatureData(TypedDict):
    """A real one has `edges` between its levels. Any other has `first` and `labels`."""

    name: str
    kind: Literal["real", "whole", "named"]
    edges: NotRequired[list[float]]
    first: NotRequired[int]
    labels: NotRequired[list[str]]


class ConditionData(TypedDict):
    """Whether one feature is `above` a level, or several are `among` some states."""

    features: list[int]
    above: NotRequired[int]
    among: NotRequired[list[list[int]]]
    answer: bool


class RuleData(TypedDict):
    text: str
    chances: list[float]
    """The probability of each action."""
    visits: float
    conditions: list[ConditionData]
    states: list[list[int]]


class SizeData(TypedDict):
    """The best rule that was found with this many `rules`. An interval from one episode is null."""

    rules: int
    mean_return: float
    interval: list[float | None]
    rule: dict[str, object]


class RefinementData(TypedDict):
    kind: str
    format: int
    final_return: float
    proposals: int
    splits: list[SplitData]
    merged: list[SplitData]
    rules: list[RuleData]
    features: list[FeatureData]
    actions: list[str]
    first_action: int
    settings: dict[str, Value]
    returns: list[float]
    # Format 2, which the `trees` search writes, has the rest too.
    rule: NotRequired[dict[str, object]]
    observed: NotRequired[int]
    """How many of the features are the task's own."""
    steps: NotRequired[int]
    final_interval: NotRequired[list[float | None]]
    final_episodes: NotRequired[int]
    forbidden_episodes: NotRequired[int]
    sizes: NotRequired[list[SizeData]]


def caveat(data: RefinementData) -> str:
    """What a reader must know of how far a `trees` search could prove its splits."""
    if "rule" not in data:
        return ""
    episodes, splits = len(data["returns"]), data["splits"]
    if not splits and not data["proposals"]:
        return f"No split showed a real gain in {episodes:,} episodes. A small one would take more."
    unproven = sum(
        (error := own.get("error")) is None or own["gain"] <= ONE_SIDED_95 * error for own in splits
    )
    if not unproven:
        return ""
    return (
        f"The rules were tested as a whole, but {unproven} of the {len(splits)} splits could not "
        "be shown to gain anything by themselves, and may be idle. More episodes or a lower "
        "--max-rules would tell."
    )
