"""What `compare` finds, as comparison.json holds it."""

from typing import TypedDict

from peephole.settings import Value


class EstimateData(TypedDict):
    mean: float
    interval: list[float]
    """The bootstrap's 95% interval. NaN from one seed."""


class BandData(TypedDict):
    """The mean learning curve over the seeds, with its interval."""

    x: list[float]
    mean: list[float]
    low: list[float]
    high: list[float]


class KindData(TypedDict):
    memory: str
    tuned: dict[str, Value]
    """The values that tuning chose."""
    tuning: dict[str, float]
    """The score of each combination that it tried."""
    mean: float
    interval: list[float]
    returns: list[float]
    """One for each seed."""
    seconds: float
    curves: dict[str, BandData]
    """Against "steps" and "seconds"."""
    behind: EstimateData | None
    """How far below the best kind it is. None for that one."""


class ComparisonData(TypedDict):
    format: int
    task: str
    steps: int
    seeds: int
    episodes: int
    tune: list[str]
    kinds: list[KindData]
    sentence: str
