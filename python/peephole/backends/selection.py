"""Opens the PyTorch backend when the library asks for it, with the user's encoder if any."""

import functools
import importlib
import operator
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

from peephole import _core
from peephole.errors import Error, blamed, missing_package, printable

MakeEncoder: TypeAlias = Callable[..., Any]
"""Takes an observation space and gives a torch.nn.Module."""
EncoderLike: TypeAlias = str | MakeEncoder


def encoder_name(encoder: EncoderLike) -> str:
    if isinstance(encoder, str):
        return encoder
    named = encoder.func if isinstance(encoder, functools.partial) else encoder
    if not hasattr(named, "__qualname__"):
        raise Error("the encoder must be a class or a function that makes one, not an instance")
    return f"{named.__module__}:{named.__qualname__}"


def backend_factory(encoder: EncoderLike | None, *, trusted: bool) -> Callable[..., object]:
    """Unless `trusted`, an encoder that is only named by a file is not imported."""

    def open_backend(device: str, name: str, spaces: _core.Spaces) -> object:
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
        return Backend(device, _imported(encoder or name) if name else None, spaces)

    return open_backend


def _imported(encoder: EncoderLike) -> MakeEncoder:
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
        found: MakeEncoder = operator.attrgetter(attribute)(importlib.import_module(module))
    return found
