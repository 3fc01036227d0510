"""The library's network over the library's weights, in which a matrix is inputs by outputs."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from peephole import _core


class Network:
    """Rows are ordered by step, then by sequence."""

    def __init__(self, blueprint: _core.Blueprint, weights: Mapping[str, Tensor]) -> None:
        self._plan, self._weights = blueprint, weights
        self._activate = torch.tanh if blueprint.activation == "tanh" else torch.relu

    def forward(
        self, features: Tensor, image: Tensor, feedback: Tensor, kept: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The actions' parameters, the values and the next state. `kept` is 0 at a start."""
        patches = self._convolve(image) if self._plan.image[0] else None
        flat = features[:, :0] if patches is None else patches.flatten(1, 2).flatten(1)
        if self._plan.memory in ("none", "stack"):
            stacks, state = self._stack(_joined(features, feedback), kept, state)
            summary = self._layers("branch", _joined(flat, stacks))
        else:
            whole = _joined(flat, features)
            attending = patches if self._plan.memory == "attention" else None
            read = _joined(self._select(whole if attending is None else features), feedback)
            summary, state = self._remember(read, attending, kept, state)
            if self._plan.memory != "full":
                summary = _joined(summary, self._layers("branch", whole))
        parameters = self._layers("policy", summary, linear_end=True)
        if (deviations := self._weights.get("policy.log_deviation")) is not None:
            parameters = _joined(parameters, deviations.expand(len(parameters), -1))
        return parameters.float(), self._layers("value", summary, linear_end=True).float(), state

    def _layers(self, name: str, rows: Tensor, *, linear_end: bool = False) -> Tensor:
        count = sum(key.startswith(name) and key.endswith(".weight") for key in self._weights)
        for layer in range(count):
            own = f"{name}.{layer}"
            rows = torch.addmm(self._weights[f"{own}.bias"], rows, self._weights[f"{own}.weight"])
            if layer < count - 1 or not linear_end:
                rows = self._activate(rows)
        return rows

    def _convolve(self, image: Tensor) -> Tensor:
        """The last map, as (rows, height, width, channels)."""
        image = image.reshape(-1, *self._plan.image).contiguous(memory_format=torch.channels_last)
        for layer, side in enumerate(self._plan.kernels):
            matrix = self._weights[f"cnn.{layer}.weight"].T
            if layer == 0:
                kernel = matrix.unflatten(1, (-1, side, side))
            else:
                kernel = matrix.unflatten(1, (side, side, -1)).permute(0, 3, 1, 2)
            bias, stride = self._weights[f"cnn.{layer}.bias"][0], self._plan.strides[layer]
            image = self._activate(functional.conv2d(image, kernel, bias, stride))
        return image.permute(0, 2, 3, 1)

    def _stack(self, frames: Tensor, kept: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        stacks = []
        for frame, keep in zip(frames.split(len(state)), kept.split(len(state)), strict=True):
            stacks.append(_joined(state * keep, frame))
            state = stacks[-1][:, frame.shape[1] :]
        return torch.cat(stacks), state

    def _select(self, features: Tensor) -> Tensor:
        if self._plan.memory == "manual":
            return features[:, self._plan.listed]
        if self._plan.memory == "linear":
            return features @ self._weights["selector.weight"]
        return features

    def _remember(
        self, read: Tensor, patches: Tensor | None, kept: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor]:
        from_input, from_hidden = (self._weights[f"cell.{n}_weight"] for n in ("input", "hidden"))
        width, sequences = len(from_hidden), len(state)
        from_attention, from_read = from_input.split(
            [len(from_input) - read.shape[1], read.shape[1]]
        )
        given = (read @ from_read + self._weights["cell.bias"]).split(sequences)
        attention = (
            None if patches is None else _Attention(self._plan, self._weights, patches, sequences)
        )
        hidden, cell, outputs = state[:, :width], state[:, width:], []
        for step, keep in enumerate(kept.split(sequences)):
            hidden, gates = hidden * keep, given[step]
            if attention is not None:
                gates = torch.addmm(gates, attention.read(step, hidden), from_attention)
            if self._plan.cell == "lstm":
                hidden, cell = _lstm(torch.addmm(gates, hidden, from_hidden), cell * keep)
            else:
                hidden = _gru(gates, hidden @ from_hidden, hidden)
            outputs.append(hidden)
        return torch.cat(outputs), _joined(hidden, cell)


class _Attention:
    def __init__(
        self, plan: _core.Blueprint, weights: Mapping[str, Tensor], patches: Tensor, sequences: int
    ) -> None:
        vectors = patches.flatten(1, 2)
        keys = vectors @ weights["attention.key_weight"] + weights["attention.bias"]
        self._vectors, self._keys = vectors.split(sequences), keys.split(sequences)
        self._query, self._heads = weights["attention.query_weight"], weights["attention.heads"].T
        self._position = plan.position
        if plan.position in ("code", "moments"):
            reach = plan.reach if plan.position == "moments" else 1
            axes = [
                torch.linspace(-reach, reach, n, device=patches.device) * (n > 1)
                for n in patches.shape[1:3]
            ]
            self._coordinates = torch.cartesian_prod(*axes)

    def read(self, step: int, hidden: Tensor) -> Tensor:
        scores = torch.tanh(self._keys[step] + (hidden @ self._query)[:, None]) @ self._heads
        shares = scores.mT.softmax(2)
        sums: Tensor = (shares @ self._vectors[step]).flatten(1)
        if self._position == "none":
            return sums
        if self._position == "code":
            shares = shares @ self._coordinates
        elif self._position == "moments":
            shares = (shares[:, :, None] * self._coordinates.T).flatten(1, 2) @ self._vectors[step]
        return _joined(sums, shares.flatten(1))


def _lstm(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    write, keep, _, show = gates.sigmoid().chunk(4, 1)
    cell = torch.addcmul(keep * cell, write, gates.chunk(4, 1)[2].tanh())
    return show * cell.tanh(), cell


def _gru(given: Tensor, recurrent: Tensor, hidden: Tensor) -> Tensor:
    width = hidden.shape[1]
    reset, keep = (given + recurrent)[:, :-width].sigmoid().chunk(2, 1)
    candidate = torch.tanh(given[:, -width:] + reset * recurrent[:, -width:])
    return candidate + keep * (hidden - candidate)


def _joined(left: Tensor, right: Tensor) -> Tensor:
    return torch.cat([left, right], 1)
