"""Recurrent cores in ONNX, each in a file of its own."""

from peephole.backends.onnx.cores.core import Core
from peephole.backends.onnx.cores.gru import Gru
from peephole.backends.onnx.cores.lstm import Lstm

CORES: dict[str, type[Core]] = {"lstm": Lstm, "gru": Gru}
