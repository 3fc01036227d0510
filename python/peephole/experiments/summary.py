"""What the finished runs of a comparison show."""

import statistics
from typing import Any

from peephole import _core
from peephole.experiments.trial import Trial
from peephole.run.metrics import read_metrics, series


def learning_curves(trials: list[Trial], against: str) -> list[_core.Curve]:
    return [_core.Curve(*series(read_metrics(t.folder), against, "mean_return")) for t in trials]


def summarise(trials: list[Trial]) -> dict[str, Any]:
    returns = [(trial.result() or {})["mean_return"] for trial in trials]
    seconds = [series(read_metrics(t.folder), "steps", "seconds")[1][-1:] or [0] for t in trials]
    bands = {
        against: _core.band_of(learning_curves(trials, against)) for against in ("steps", "seconds")
    }
    return _estimate(_core.bootstrap_mean(returns)) | {
        "returns": returns,
        "seconds": statistics.median(last for [last] in seconds),
        "curves": {
            against: {key: getattr(band, key) for key in ("x", "mean", "low", "high")}
            for against, band in bands.items()
        },
    }


def _estimate(estimate: _core.Estimate) -> dict[str, Any]:
    return {"mean": estimate.mean, "interval": estimate.interval}


def verdict(kinds: list[dict[str, Any]], seeds: int) -> str:
    """Also gives each kind its distance `behind` the best."""
    best = max(kinds, key=lambda kind: kind["mean"])
    beaten: list[str] = []
    level: list[str] = []
    for kind in kinds:
        lead = _core.bootstrap_difference(best["returns"], kind["returns"])
        kind["behind"] = None if kind is best else _estimate(lead)
        if kind is not best:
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
