"""What `explain` finds."""

import dataclasses
from pathlib import Path
from typing import TypedDict

from peephole import _core
from peephole.errors import printable
from peephole.run.metrics import Metrics
from peephole.run.remembers import PieceData, piece_data
from peephole.settings import Value


@dataclasses.dataclass(frozen=True)
class Findings:
    """All that the report is drawn from."""

    settings: dict[str, Value]
    task: _core.Task
    metrics: Metrics
    trace: list[_core.TraceStep]
    episodes: int
    ablation: _core.Ablation | None
    decoding: _core.Decoding | None
    remembers: list[_core.RememberedPiece]

    def pieces(self) -> list[tuple[_core.RememberedPiece, _core.Loss | None]]:
        """Each with what blanking it costs, if that was measured. The costliest come first."""
        if self.ablation is None:
            return [(piece, None) for piece in self.remembers]
        pairs = zip(self.remembers, self.ablation.pieces, strict=True)
        return [*sorted(pairs, key=lambda pair: -pair[1].loss)]


class LossData(TypedDict):
    """The fall in the return when the memory cannot read these inputs."""

    name: str
    inputs: list[int]
    loss: float
    interval: list[float]
    matters: bool


class PieceLossData(PieceData):
    """The fall in the return when this piece alone is blanked. None if no episodes were played."""

    loss: float | None
    interval: list[float] | None
    matters: bool | None


class AblationData(TypedDict):
    episodes: int
    mean_return: float
    everything: LossData
    each: list[LossData]


class DecoderData(TypedDict):
    with_memory: float
    without_memory: float
    interval: list[float]
    memory_wins: bool


class ExplanationData(TypedDict):
    report: str
    memory: str
    remembers: list[PieceLossData]
    withholding: AblationData | None
    """The ablation, under the key that it was released with."""
    d_set: list[int] | None
    decoder: DecoderData | None


def explanation_data(findings: Findings, report: Path) -> ExplanationData:
    data = ExplanationData(
        report=printable(str(report)),
        memory=str(findings.settings["memory"]),
        remembers=[_piece_loss(*pair) for pair in findings.pieces()],
        withholding=None,
        d_set=None,
        decoder=None,
    )
    if ablation := findings.ablation:
        data["withholding"] = AblationData(
            episodes=findings.episodes,
            mean_return=ablation.mean_return,
            everything=_loss(ablation.everything),
            each=[_loss(loss) for loss in ablation.each],
        )
        data["d_set"] = sorted(n for loss in ablation.each if loss.matters for n in loss.inputs)
    if decoding := findings.decoding:
        data["decoder"] = DecoderData(
            with_memory=decoding.with_memory,
            without_memory=decoding.without_memory,
            interval=decoding.interval,
            memory_wins=decoding.memory_wins,
        )
    return data


def _piece_loss(piece: _core.RememberedPiece, own: _core.Loss | None) -> PieceLossData:
    if own is None:
        return {**piece_data(piece), "loss": None, "interval": None, "matters": None}
    return {**piece_data(piece), "loss": own.loss, "interval": own.interval, "matters": own.matters}


def _loss(own: _core.Loss) -> LossData:
    return LossData(
        name=own.name, inputs=own.inputs, loss=own.loss, interval=own.interval, matters=own.matters
    )
