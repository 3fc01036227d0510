"""The pieces of the past that a policy remembers, as plain data."""

from typing import TypedDict

from peephole import _core


class PieceData(TypedDict):
    variable: str
    """The task's name for a value of the observation, or "action", "action[i]" or "reward"."""
    index: int | None
    """The number of that value. None for the action and the reward."""
    piece: str
    """One of cell, lag, first, last, since and sum."""
    lag: int
    """0 unless the piece is a lag."""
    steps: int
    """The run's steps when it was admitted. 0 if the user named it."""
    text: str
    """As `remember` takes it."""


def piece_data(own: _core.RememberedPiece) -> PieceData:
    return PieceData(
        variable=own.variable,
        index=own.index,
        piece=own.piece,
        lag=own.lag,
        steps=own.steps,
        text=own.text,
    )
