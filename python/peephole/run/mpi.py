"""The ranks of a run under mpirun."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any, Protocol

from peephole.errors import Error, missing_package

# Set by Open MPI's launcher, and by MPICH's and Intel's.
RANK_COUNTS = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE")


class Communicator(Protocol):
    """What training needs of an mpi4py communicator. A buffer is whatever mpi4py takes as one."""

    @property
    def rank(self) -> int: ...
    @property
    def size(self) -> int: ...
    def Allreduce(self, send: Any, receive: Any, /) -> None: ...
    def Bcast(self, buffer: Any, /) -> None: ...


@contextlib.contextmanager
def launched_ranks() -> Iterator[Communicator | None]:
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
