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


class LossData(TypedDict):
    """The fall in the return when the memory cannot read these inputs."""

    name: str
    inputs: list[int]
    loss: float
    interval: list[float]
    matters: bool


class PieceLossData(PieceData):
    """A piece of the past, and what it is worth. None is for what was not measured."""

    blanked: LossData | None
    """Without this piece alone."""
    variable_blanked: LossData | None
    """Without all that the memory reads of its variable, whose pieces may replace one another."""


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
        remembers=piece_losses(findings),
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


def piece_losses(findings: Findings) -> list[PieceLossData]:
    """The costliest first."""
    ablation = findings.ablation
    if ablation is None:
        return [
            {**piece_data(piece), "blanked": None, "variable_blanked": None}
            for piece in findings.remembers
        ]
    pairs = zip(findings.remembers, ablation.pieces, strict=True)
    rows: list[PieceLossData] = [
        {**piece_data(piece), "blanked": _loss(own), "variable_blanked": _whole(piece, ablation)}
        for piece, own in pairs
    ]
    return sorted(rows, key=_costs, reverse=True)


def cost_text(own: LossData | None) -> str:
    return "" if own is None else "{:.3g} ({:.3g} to {:.3g})".format(own["loss"], *own["interval"])


def _costs(row: PieceLossData) -> list[float]:
    return [own["loss"] for own in (row["blanked"], row["variable_blanked"]) if own]


def _whole(piece: _core.RememberedPiece, ablation: _core.Ablation) -> LossData | None:
    """None if the variable was ablated only in a group of neighbours."""
    if piece.index is not None:
        own = [loss for loss in ablation.each if loss.inputs == [piece.index]]
    else:
        name = "previous reward" if piece.variable == "reward" else "previous action"
        own = [loss for loss in ablation.each if not loss.inputs and loss.name == name]
    return _loss(own[0]) if own else None


def _loss(own: _core.Loss) -> LossData:
    return LossData(
        name=own.name, inputs=own.inputs, loss=own.loss, interval=own.interval, matters=own.matters
    )
