"""Enough of torch.cuda for the code that a GPU takes to run on the CPU."""

import contextlib
import types

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from peephole.backends.torch import device

aten = torch.ops.aten
# These make the host wait for the device.
WAITS = (aten._local_scalar_dense.default, aten.nonzero.default, aten.masked_select.default)
# This makes a tensor of the host's data.
FROM_HOST = aten.lift_fresh.default


class Graph(TorchDispatchMode):
    """Like a CUDA graph, it repeats operators on the same memory, with the same Python numbers."""

    def __init__(self, replays):
        super().__init__()
        self.calls, self.replays = [], replays

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # which takes seconds to import

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        assert operator not in (*WAITS, FROM_HOST), f"{operator} cannot be captured"
        results = operator(*args, **kwargs or {})
        if not operator.is_view:
            self.calls.append((operator, args, kwargs or {}, results))
        return results

    @torch.no_grad()
    def replay(self):
        self.replays.append(self)
        for operator, args, kwargs, results in self.calls:
            fresh = operator(*args, **kwargs)
            for place, value in zip(tree_leaves(results), tree_leaves(fresh), strict=True):
                if place is not None and place.data_ptr() != value.data_ptr():
                    place.data.copy_(value)


def install(monkeypatch):
    """Returns a list that gets the graph of each replay."""
    replays = []
    stream = types.SimpleNamespace(wait_stream=lambda other: None)
    monkeypatch.setattr(device, "is_gpu", lambda _: True)
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)  # its cell keeps hidden scratch
    for name, stand_in in {
        "device": contextlib.nullcontext,
        "stream": contextlib.nullcontext,
        "Stream": lambda: stream,
        "current_stream": lambda: stream,
        "CUDAGraph": lambda: Graph(replays),
        "graph": lambda graph, *, stream, capture_error_mode: graph,
    }.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    return replays
