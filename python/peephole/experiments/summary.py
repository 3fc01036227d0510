"""What the finished runs of a comparison show."""

import statistics

from peephole import _core
from peephole.experiments.trial import Trial
from peephole.results.comparison import BandData, EstimateData, KindData
from peephole.run.metrics import read_metrics, series
from peephole.settings import Value


def learning_curves(trials: list[Trial], against: str) -> list[_core.Curve]:
    return [_core.Curve(*series(read_metrics(t.folder), against, "mean_return")) for t in trials]


def summarise(
    memory: str, tuned: dict[str, Value], tuning: dict[str, float], trials: list[Trial]
) -> KindData:
    """Of one kind's final runs. `verdict` fills in `behind`."""
    returns = [trial.mean_return() for trial in trials]
    seconds = [series(read_metrics(t.folder), "steps", "seconds")[1][-1:] or [0] for t in trials]
    estimate = _core.bootstrap_mean(returns)
    return KindData(
        memory=memory,
        tuned=tuned,
        tuning=tuning,
        mean=estimate.mean,
        interval=estimate.interval,
        returns=returns,
        seconds=statistics.median(last for [last] in seconds),
        curves={against: _band(trials, against) for against in ("steps", "seconds")},
        behind=None,
    )


def _band(trials: list[Trial], against: str) -> BandData:
    band = _core.band_of(learning_curves(trials, against))
    return BandData(x=band.x, mean=band.mean, low=band.low, high=band.high)


def verdict(kinds: list[KindData], seeds: int) -> str:
    """Also gives each kind its distance `behind` the best."""
    best = max(kinds, key=lambda kind: kind["mean"])
    beaten: list[str] = []
    level: list[str] = []
    for kind in kinds:
        lead = _core.bootstrap_difference(best["returns"], kind["returns"])
        if kind is not best:
            kind["behind"] = EstimateData(mean=lead.mean, interval=lead.interval)
            clear = _core.clearly_above(best["returns"], kind["returns"], len(kinds))
            (beaten if clear else level).append(kind["memory"])
    sentence = f"The best mean return is that of {best['memory']}, {best['mean']:.4g}."
    if beaten:
        sentence += f" It is clearly above {', '.join(beaten)}."
    if level:
        sentence += (
            f" With {seeds} seed{'s' * (seeds > 1)} it cannot be told from {', '.join(level)}."
        )
    return sentence
