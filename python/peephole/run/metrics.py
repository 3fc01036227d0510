"""A run's metrics.jsonl, read back."""

import json
from pathlib import Path
from typing import TypeAlias

from peephole import _core
from peephole.errors import Error, printable

Metrics: TypeAlias = list[dict[str, float | None]]


def read_metrics(folder: Path) -> Metrics:
    """A last line without its end is still being written, and is left out."""
    path = folder / _core.METRICS
    metrics: Metrics = []
    for number, line in enumerate(_core.read_file(path).split(b"\n")[:-1], 1):
        try:
            values = json.loads(line)
            metrics.append({k: None if v is None else float(v) for k, v in values.items()})
            float(values["steps"] + values["seconds"])
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError, OverflowError):
            raise Error(f"{printable(str(path))}, line {number} is damaged") from None
    return metrics


def series(metrics: Metrics, x: str, y: str) -> tuple[list[float], list[float]]:
    """Where both have a value."""
    pairs = [(a, b) for m in metrics if (a := m.get(x)) is not None and (b := m.get(y)) is not None]
    return [a for a, _ in pairs], [b for _, b in pairs]
