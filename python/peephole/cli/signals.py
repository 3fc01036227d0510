"""Ctrl-C, SIGTERM and SIGHUP, which all save and stop."""

import contextlib
import signal
import sys
from collections.abc import Iterator

import typer

from peephole.process import signals
from peephole.process.signals import Terminated

__all__ = ["Terminated", "install", "stopping_with"]


def install() -> None:
    signals.catch_all()


@contextlib.contextmanager
def stopping_with(message: str) -> Iterator[None]:
    """Ends the program on any of them, with the status that a shell expects."""
    try:
        yield
    except KeyboardInterrupt:
        signals.ignore_from_now_on()
        signals.silence_lost_output()
        print(message, file=sys.stderr)
        raise typer.Exit(128 + (signals.received() or signal.SIGINT)) from None
