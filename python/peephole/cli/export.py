"""`peephole export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from peephole.backends.onnx import write_onnx
from peephole.cli.options import Best, Json, RunFolder, policy_of
from peephole.cli.output import Output
from peephole.errors import Error, printable
from peephole.run.saved import SavedRun, named_encoder


def export(
    folder: RunFolder,
    out: Annotated[Path, Option(metavar="FILE.onnx", help="The model to write.")],
    best: Best = False,
    as_json: Json = False,
) -> None:
    """Write a trained policy as an ONNX model, with its memory as input and output."""
    output = Output(as_json)
    if folder.is_dir() and (encoder := named_encoder(folder)):
        raise Error(f"a network with the PyTorch encoder {encoder} cannot be exported")
    write_onnx(SavedRun(policy_of(folder, best=best)).policy, out)
    output.finish({"model": printable(str(out))}, f"The model is {printable(str(out))}")
