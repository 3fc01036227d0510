"""Tensors that keep their addresses, so that CUDA graphs can replay what is computed from them."""

import collections
import os
from collections.abc import Callable, Hashable

import torch
from torch import Tensor

from peephole.backends.torch import device as devices
from peephole.errors import Error, describe

# A capture costs many calls, so a batch size that is seen once or twice is not worth one.
CALLS_BEFORE_CAPTURE = 2
# As PyTorch's notes on CUDA graphs advise. cuBLAS and cuDNN set themselves up in these.
WARM_UPS = 3


class Workspace:
    def __init__(self, device: torch.device, *, capturable: bool) -> None:
        self._device = device
        self._captures = (
            capturable and devices.is_gpu(device) and os.environ.get("PEEPHOLE_CUDA_GRAPHS") != "0"
        )
        self._tensors: dict[str, Tensor] = {}
        self._calls: collections.Counter[Hashable] = collections.Counter()
        self._graphs: dict[Hashable, tuple[torch.cuda.CUDAGraph, Tensor]] = {}

    def __getitem__(self, name: str) -> Tensor:
        return self._tensors[name]

    def put(self, name: str, source: Tensor) -> None:
        """Copies from the host or the device. A new shape needs a new address, and new graphs."""
        if name not in self._tensors or self._tensors[name].shape != source.shape:
            self._calls.clear()
            self._graphs.clear()
            self._tensors[name] = torch.empty(source.shape, dtype=source.dtype, device=self._device)
        self._tensors[name].copy_(source)

    def run(self, function: Callable[[], Tensor], key: Hashable = None) -> Tensor:
        """The result of `function`, which holds until the next call.

        A replay runs no Python. So the function must launch the same kernels on the same tensors
        whenever `key` is the same, wait for no result, and do no harm by being run again.
        """
        with devices.computing_on(self._device):
            self._calls[key] += 1
            if not self._captures or self._calls[key] <= CALLS_BEFORE_CAPTURE:
                return function()
            if key not in self._graphs:
                self._graphs[key] = _capture(function)
            graph, result = self._graphs[key]
            graph.replay()
            return result


def _capture(function: Callable[[], Tensor]) -> tuple[torch.cuda.CUDAGraph, Tensor]:
    # Our own stream, as the default one for captures lies on whichever GPU captured first.
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(WARM_UPS):
            function()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    try:
        # Other threads may be using the GPU meanwhile.
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            result = function()
    except RuntimeError as error:
        raise Error(
            f"PyTorch cannot capture a CUDA graph: {describe(error)}. Set PEEPHOLE_CUDA_GRAPHS=0 "
            "to go without."
        ) from error
    return graph, result
