"""What the blocks of a network are built from and called with."""

import dataclasses
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from peephole import _core
from peephole.backends.torch.own_encoder import OwnEncoder

Floats: TypeAlias = NDArray[np.float32]
Bytes: TypeAlias = NDArray[np.uint8]
# By name. A matrix is inputs by outputs, and a bias is one row.
Weights: TypeAlias = Mapping[str, Tensor]


@dataclasses.dataclass(frozen=True)
class Tower:
    """What an encoder or a selector needs beside its block."""

    prefix: str
    """What the names of its weights start with."""
    weights: Weights
    layout: _core.NetworkLayout
    own_encoder: OwnEncoder | None
    listed: Tensor
    """The features that a `manual` selector lists."""


@dataclasses.dataclass(frozen=True)
class Inputs:
    """Rows are ordered by step, then by sequence."""

    features: Tensor
    """Of the values that are not pixels."""
    pixels: Tensor
    """As bytes."""
    pixel_scale: Tensor
    """The factor and the offset."""
    feedback: Tensor
    """The previous action and reward, where the network reads them."""
    pieces: Tensor
    """Of the past, with a column for each slot."""
    kept: Tensor
    """0 at an episode's start, and otherwise 1."""
    fused: bool
    """Whether a core may take all steps in one call. Then only the first has starts."""


@dataclasses.dataclass(frozen=True)
class Encoding:
    features: Tensor
    patches: Tensor | None = None
    """The last map, as (rows, height, width, channels)."""

    def after_map(self, features: Tensor) -> Tensor:
        """The map, position by position, and then these."""
        return (
            features if self.patches is None else torch.cat([self.patches.flatten(1), features], 1)
        )
