"""Keeps an Agent to one thread at a time, and out of C++ while the interpreter ends."""

import atexit
import contextlib
import threading
import weakref
from collections.abc import Iterator

from peephole.errors import Error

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

    def end(self) -> None:
        """Waits for a daemon thread's call. If Python ended it inside C++, that would abort."""
        self._ending = True
        if self._lock.acquire(timeout=SECONDS_TO_WAIT_AT_EXIT):
            self._ending = False
            self._lock.release()


_guards: weakref.WeakSet[Guard] = weakref.WeakSet()


@atexit.register
def _end_all() -> None:
    for guard in list(_guards):
        guard.end()
