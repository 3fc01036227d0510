"""A policy as an ONNX model. The onnx package is imported only when one is written."""

import importlib.util
from pathlib import Path

from peephole import _core, storage
from peephole.errors import Error, missing_package, printable

# Protocol buffers hold at most 2 GB.
MAX_WEIGHTS = 500_000_000


def write_onnx(policy: _core.Policy, path: Path) -> None:
    if importlib.util.find_spec("onnx") is None:
        raise missing_package("export", "onnx")
    from peephole.backends.onnx.step import step_model

    if path.suffix.lower() != ".onnx":
        raise Error(f"{printable(str(path))} must end in .onnx")
    if policy.encoder:
        raise Error(f"a network with the PyTorch encoder {policy.encoder} cannot be exported")
    if policy.weights.size > MAX_WEIGHTS:
        raise Error(f"one ONNX file holds at most {MAX_WEIGHTS:,} weights")
    storage.write(path, storage.Kind.ONNX, step_model(policy).SerializeToString())
