"""What `explain` finds."""

import dataclasses

from peephole import _core
from peephole.run.metrics import Metrics
from peephole.settings import Value


@dataclasses.dataclass(frozen=True)
class Findings:
    """All that the report is drawn from."""

    settings: dict[str, Value]
    task: _core.Task
    metrics: Metrics
    film: list[_core.TraceStep]
    episodes: int
    withholding: _core.Ablation | None
    decoding: _core.Decoding | None
