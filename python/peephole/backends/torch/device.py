"""The device that a name stands for, and PyTorch's settings while it computes."""

import contextlib
import os
import re
import threading
from collections.abc import Iterator

import torch

from peephole.errors import Error

# A rank's number on its own machine, from Open MPI, from MPICH and Intel's MPI, and from Slurm.
LOCAL_RANKS = ("OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID")

# cuDNN's settings belong to the whole process, and only one graph may be captured at a time.
_gpu_lock = threading.RLock()


def named(name: str) -> torch.device:
    """Under MPI, the ranks of a machine take turns at its GPUs unless the name gives a number."""
    if name in ("cpu", "torch"):
        return torch.device("cpu")
    if not (match := re.fullmatch(r"cuda(?::([0-9]{1,3}))?", name)):
        raise Error(f'the device must be cpu, torch, cuda or cuda:N, not "{name}"')
    count = torch.cuda.device_count()
    number = int(match[1]) if match[1] else _local_rank() % max(count, 1)
    if number >= count:
        raise Error(
            f"the device is {name}, and PyTorch {torch.__version__} finds {count or 'no'} "
            f"GPU{'s' * (count > 1)}. Use --device cpu."
        )
    return torch.device("cuda", number)


def _local_rank() -> int:
    given = (os.environ.get(name, "") for name in LOCAL_RANKS)
    return next((int(text) for text in given if text.isdecimal()), 0)


def is_gpu(device: torch.device) -> bool:
    return device.type == "cuda"


@contextlib.contextmanager
def computing_on(device: torch.device) -> Iterator[None]:
    """Makes a GPU the current one, and keeps cuDNN from rounding f32 to TF32, as it would."""
    with contextlib.ExitStack() as stack:
        if is_gpu(device):
            stack.enter_context(_gpu_lock)
            stack.enter_context(torch.cuda.device(device))
            if hasattr(torch.backends.cudnn, "conv"):  # from PyTorch 2.9 on
                for name in ("conv", "rnn"):
                    operator = getattr(torch.backends.cudnn, name)
                    stack.enter_context(_set(operator, "fp32_precision", "ieee"))
            else:
                stack.enter_context(_set(torch.backends.cudnn, "allow_tf32", False))
        yield


def without_cudnn(device: torch.device) -> contextlib.AbstractContextManager[None]:
    """For use inside `computing_on`."""
    if not is_gpu(device):
        return contextlib.nullcontext()
    return _set(torch.backends.cudnn, "enabled", False)


@contextlib.contextmanager
def _set(owner: object, name: str, value: object) -> Iterator[None]:
    before = getattr(owner, name)
    try:
        setattr(owner, name, value)
        yield
    finally:
        setattr(owner, name, before)
