"""What the library borrows from Python's packages: PyTorch as an engine, and MPI's ranks."""

import contextlib
import functools
import importlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from peephole import _core
from peephole.errors import Error, blamed, missing_package, printable

EncoderLike: TypeAlias = str | Callable[..., Any]
# Set by Open MPI's launcher, and by MPICH's and Intel's.
RANK_COUNTS = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE")


def encoder_name(encoder: EncoderLike) -> str:
    if isinstance(encoder, str):
        return encoder
    named = encoder.func if isinstance(encoder, functools.partial) else encoder
    if not hasattr(named, "__qualname__"):
        raise Error("the encoder must be a class or a function that makes one, not an instance")
    return f"{named.__module__}:{named.__qualname__}"


def engines(encoder: EncoderLike | None, *, trusted: bool) -> Callable[..., object]:
    """Unless `trusted`, an encoder that is only named by a file is not imported."""

    def open_engine(device: str, name: str, spaces: _core.Spaces, learning: bool) -> object:
        if name and encoder is None and not trusted:
            raise Error(
                f"this policy has the PyTorch encoder {name}, and loading runs no code. "
                "In Python, pass it: Agent.load(folder, encoder=...)."
            )
        try:
            from peephole.backends.torch.backend import Backend
        except ModuleNotFoundError as error:
            purpose = "net.encoder" if name else f"the device {device}"
            raise missing_package(purpose, "torch") from error
        return Backend(device, _imported(encoder or name) if name else None, spaces, learning)

    return open_engine


def _imported(encoder: EncoderLike) -> Callable[..., Any]:
    if not isinstance(encoder, str):
        return encoder
    module, _, attribute = encoder.partition(":")
    if not attribute:
        raise Error(f'the encoder must be named as MODULE:CLASS, not "{printable(encoder)}"')
    if module == "__main__" and not hasattr(sys.modules[module], attribute):
        raise Error(
            f"the encoder {printable(attribute)} was defined in a script. Put it in a module, or "
            "pass it in Python: Agent.load(folder, encoder=...)."
        )
    with blamed(f"the encoder {printable(encoder)}"):
        found: Any = functools.reduce(
            getattr, attribute.split("."), importlib.import_module(module)
        )
    return found  # type: ignore[no-any-return]


@contextlib.contextmanager
def launched_ranks() -> Iterator[Any]:
    """The ranks that mpirun started, or None without it. One that fails ends them all."""
    if all(os.environ.get(name, "1") == "1" for name in RANK_COUNTS):
        yield None
        return
    try:
        from mpi4py import MPI, run
    except (ImportError, RuntimeError) as error:
        raise missing_package("training under mpirun", "mpi4py") from error
    if MPI.COMM_WORLD.size == 1:
        raise Error("mpirun started several ranks, but mpi4py uses another MPI, which sees one")
    try:
        yield MPI.COMM_WORLD
    except BaseException as error:
        # Ranks that are stopped by a signal have agreed to stop, and rank 0 is still saving.
        if not isinstance(error.__context__ or error, KeyboardInterrupt):
            run.set_abort_status(2)
        raise
