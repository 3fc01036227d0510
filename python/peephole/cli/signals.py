"""Ctrl-C and SIGTERM, which both save and stop."""

import contextlib
import signal
import sys
from collections.abc import Iterator

import typer


class Terminated(KeyboardInterrupt):
    """SIGTERM, in the one form of exception that tasks and the library treat as a wish to stop."""


def install() -> None:
    def terminate(*_: object) -> None:
        raise Terminated

    signal.signal(signal.SIGTERM, terminate)


@contextlib.contextmanager
def stopping_with(message: str) -> Iterator[None]:
    """Ends the program on either signal, with the status that a shell expects."""
    try:
        yield
    except KeyboardInterrupt as stop:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)  # an impatient second one would cut the ending
        print(message, file=sys.stderr)
        number = signal.SIGTERM if isinstance(stop, Terminated) else signal.SIGINT
        raise typer.Exit(128 + number) from None
