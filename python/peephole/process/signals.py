"""SIGINT, SIGTERM and SIGHUP as one exception, which makes a long call save and stop."""

import contextlib
import dataclasses
import math
import os
import select
import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator

from peephole import _core

# A closing terminal and `timeout` each send two signals at once, and people press Ctrl-C twice.
SECONDS_TO_IGNORE_REPEATS = 5


class Terminated(KeyboardInterrupt):
    """A signal, in the one form of exception that tasks and the library treat as a wish to stop."""


class Overdue(BaseException):
    """Ends a block under `uninterrupted` that holds up the end of the process."""


@dataclasses.dataclass
class _State:
    received: int | None = None
    raised_at: float = -math.inf
    limit: float | None = None
    """That of the `uninterrupted` block which the main thread is in."""


_state = _State()


def received() -> int | None:
    """The first signal that was caught."""
    return _state.received


def on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def catch(numbers: Iterable[int]) -> list[int]:
    """Those signals raise Terminated, unless the program handles or ignores them. Returns which."""
    caught = [number for number in numbers if on_main_thread() and _core.has_default_action(number)]
    for number in caught:
        signal.signal(number, _stop)
    return caught


def catch_all() -> None:
    """For a program of our own. A signal that is ignored stays so, as SIGHUP under nohup."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)


def release(numbers: Iterable[int]) -> None:
    """Undoes `catch`, except where the program has set a handler since."""
    for number in numbers:
        if signal.getsignal(number) is _stop:
            usual = signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL
            signal.signal(number, usual)


def ignore_from_now_on() -> None:
    """For a program that is ending anyway, so that no signal cuts that short."""
    _state.raised_at = math.inf


def raise_if_received() -> None:
    """For a long call to run now and then, as a task may have swallowed the exception."""
    if _state.received is not None and on_main_thread():
        raise Terminated


@contextlib.contextmanager
def uninterrupted(seconds: float, *, ending: bool = False) -> Iterator[None]:
    """Only notes a caught signal. But then, or if `ending`, Overdue is raised after `seconds`."""
    if not on_main_thread() or _state.limit is not None:
        yield
        return
    try:
        _state.limit = seconds
        if ending or _state.received is not None:
            _set_alarm(seconds)
        yield
    finally:
        _state.limit = None
        if signal.getsignal(signal.SIGALRM) is _give_up:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, signal.SIG_DFL)


def silence_lost_output(descriptors: Iterable[int] = (1, 2)) -> None:
    """Where the terminal or the reader of a pipe is gone, printing does nothing from now on."""
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, 0)
    for descriptor, events in poll.poll(0):
        if events & (select.POLLERR | select.POLLHUP):
            null = os.open(os.devnull, os.O_WRONLY)
            os.dup2(null, descriptor)
            os.close(null)


def die_of(number: int) -> None:
    """Ends the process as the signal would have, had it not been caught."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception, Overdue), uninterrupted(1):
            stream.flush()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    raise SystemExit(128 + number)  # a container's first process outlives it


def _stop(number: int, _frame: object) -> None:
    first = _state.received is None
    _state.received = _state.received or number
    silence_lost_output()
    if _state.limit is not None:
        if first:
            _set_alarm(_state.limit)
    elif time.monotonic() > _state.raised_at + SECONDS_TO_IGNORE_REPEATS:
        _state.raised_at = time.monotonic()
        raise Terminated


def _set_alarm(seconds: float) -> None:
    if _core.has_default_action(signal.SIGALRM):
        signal.signal(signal.SIGALRM, _give_up)
        signal.setitimer(signal.ITIMER_REAL, seconds, seconds)


def _give_up(_number: int, _frame: object) -> None:
    if _state.limit is not None:
        raise Overdue


def _forget_in_child() -> None:
    global _state
    _state = _State()
    release((signal.SIGINT, signal.SIGTERM, signal.SIGHUP))


os.register_at_fork(after_in_child=_forget_in_child)
