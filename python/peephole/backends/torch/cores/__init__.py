"""Recurrent cores in PyTorch, each in a file of its own."""

from peephole.backends.torch.cores.core import Core
from peephole.backends.torch.cores.gru import Gru
from peephole.backends.torch.cores.lstm import Lstm

CORES: dict[str, type[Core]] = {"lstm": Lstm, "gru": Gru}
