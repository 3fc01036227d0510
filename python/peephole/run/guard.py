"""Keeps an Agent to one thread at a time, and ends long calls in order when the process ends."""

import atexit
import contextlib
import os
import signal
import threading
import weakref
from collections.abc import Iterator

from peephole.errors import Error
from peephole.process import children, closing, signals

SECONDS_TO_WAIT_AT_EXIT = 30


class Guard:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._changing = False
        self._ending = False
        _guards.add(self)

    @contextlib.contextmanager
    def use(self, *, changing: bool = False) -> Iterator[None]:
        """Admits calls from inside a call, as from a callback, but not a change inside a change."""
        if not self._lock.acquire(blocking=False):
            raise Error("another thread is using this Agent. Give each thread one of its own.")
        before = self._changing
        try:
            if changing and before:
                raise Error("learn and close cannot be called while this Agent is learning")
            self._changing = before or changing
            yield
        finally:
            self._changing = before
            self._lock.release()

    def stop_if_ending(self) -> None:
        """For a long call to run now and then."""
        if self._ending:
            raise SystemExit
        signals.raise_if_received()

    def end(self) -> None:
        """Waits for a daemon thread's call. If Python ended it inside C++, that would abort."""
        self._ending = True
        if self._lock.acquire(timeout=SECONDS_TO_WAIT_AT_EXIT):
            self._ending = False
            self._lock.release()


_guards: weakref.WeakSet[Guard] = weakref.WeakSet()


@contextlib.contextmanager
def stoppable() -> Iterator[None]:
    """For a long call. SIGTERM and SIGHUP still end a program that has no handler for them, but
    only once the call has saved, every task is closed and every child has ended.
    """
    caught = signals.catch((signal.SIGTERM, signal.SIGHUP))
    try:
        yield
    finally:
        try:
            if signals.received() is None:
                signals.release(caught)
        finally:
            if caught and (number := signals.received()) in caught:
                signals.ignore_from_now_on()
                _end_all(borrowed_too=True)
                signals.die_of(number)


@atexit.register
def _end_all(*, borrowed_too: bool = False) -> None:
    for guard in list(_guards):
        guard.end()
    children.end_all()
    closing.close_all(borrowed_too=borrowed_too)


# A forked child has none of the threads that may hold them, and must not wait for those.
os.register_at_fork(after_in_child=_guards.clear)
