"""The network of a spec, over the library's weights."""

import torch
from torch import Tensor

from peephole import _core
from peephole.backends.spec import NetworkSpec, code_for, core_name
from peephole.backends.torch.cores import CORES
from peephole.backends.torch.encoders import ENCODERS
from peephole.backends.torch.inputs import Inputs, Tower, Weights
from peephole.backends.torch.layers import branch, head, joined
from peephole.backends.torch.own_encoder import OwnEncoder
from peephole.backends.torch.selectors import SELECTORS, Selection


class Network:
    def __init__(self, layout: _core.NetworkLayout, own_encoder: OwnEncoder | None) -> None:
        self._layout, self._own_encoder = layout, own_encoder
        self._spec = NetworkSpec.from_json(layout.spec)

    def forward(
        self, weights: Weights, inputs: Inputs, state: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The actions' parameters, the values and the next state."""
        spec, summaries, states = self._spec, [], []
        for prefix, own in zip(spec.towers, state.tensor_split(len(spec.towers), 1), strict=True):
            tower = Tower(prefix, weights, self._layout, self._own_encoder)
            summary, advanced = self._summarize(tower, inputs, own)
            summaries.append(summary)
            states.append(advanced)
        parameters = head(spec.policy_head, weights, "policy", summaries[0])
        if (deviations := weights.get("policy.log_deviation")) is not None:
            parameters = joined(parameters, deviations.expand(len(parameters), -1))
        return parameters, head(spec.value_head, weights, "value", summaries[-1]), joined(*states)

    def _summarize(self, tower: Tower, inputs: Inputs, state: Tensor) -> tuple[Tensor, Tensor]:
        """What a head reads, and the tower's next state."""
        spec, parts = self._spec, []
        encoding = code_for(spec.encoder, ENCODERS, "PyTorch")(spec.encoder, tower, inputs)
        if spec.selector is None:
            features, state = _stack(joined(encoding.features, inputs.feedback), inputs.kept, state)
        else:
            select = code_for(spec.selector, SELECTORS, "PyTorch")
            chosen = select(spec.selector, tower, encoding, len(state))
            given = Selection(joined(chosen.rows, inputs.feedback, inputs.pieces), chosen.attention)
            memory, state = self._remember(tower, given, inputs.kept, state)
            features = encoding.features
            parts.append(memory)
        if spec.branch is not None:
            name = f"{tower.prefix}branch"
            parts.append(branch(spec.branch, tower.weights, name, encoding.after_map(features)))
        return joined(*parts, inputs.pieces), state

    def _remember(
        self, tower: Tower, given: Selection, kept: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor]:
        states = []
        for layer, block in enumerate(self._spec.cores):
            make = code_for(block, CORES, "PyTorch")
            core = make(block, tower.weights, core_name(tower.prefix, layer))
            output, advanced = core.forward(given, kept, state[:, : core.state_width])
            given, state = Selection(output), state[:, core.state_width :]
            states.append(advanced)
        return given.rows, joined(*states)


def _stack(frames: Tensor, kept: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    stacks = []
    for frame, keep in zip(frames.split(len(state)), kept.split(len(state)), strict=True):
        stacks.append(joined(state * keep, frame))
        state = stacks[-1][:, frame.shape[1] :]
    return torch.cat(stacks), state
