"""Python child processes that tidy up and end when their parent does, even if it is killed."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable
from typing import IO

from peephole.process import closing, signals

SECONDS_BETWEEN_POLLS = 0.005

_children: set["Child"] = set()


class Child:
    """Runs `serve(descriptor)` of `module` in a new interpreter, inside `as_a_child`.

    It has a session of its own, so a signal to our process group does not reach it. Once asked to
    end, it has `seconds` to do so. Then it is killed, with all that it has started.
    """

    def __init__(
        self, module: str, descriptor: int, seconds: float, stderr: IO[bytes] | None = None
    ) -> None:
        program = (
            f"import {__name__}, {module}\n"
            f"{__name__}.as_a_child(lambda: {module}.serve({descriptor}), {seconds})"
        )
        self.seconds = seconds
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", program],
            stdin=subprocess.PIPE,  # the lifeline: the child ends when it closes
            stderr=stderr,
            pass_fds=[descriptor],
            start_new_session=True,
        )
        _children.add(self)

    @property
    def ours(self) -> bool:
        """False once it has been ended, and in a forked child."""
        return self in _children

    @property
    def status(self) -> int | None:
        """None while it runs, and minus the signal if one ended it."""
        return self._process.poll()

    def cut_lifeline(self) -> None:
        assert self._process.stdin is not None
        self._process.stdin.close()

    def signal_group(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, number)


def end(children: Iterable[Child]) -> None:
    """Asks them all to end, and returns when they have."""
    ours = [child for child in children if child.ours]
    began = time.monotonic()
    for child in ours:
        child.cut_lifeline()
        child.signal_group(signal.SIGCONT)
    try:
        with signals.uninterrupted(max((child.seconds for child in ours), default=0) + 5):
            for child in ours:
                _wait(child, began + child.seconds)
    finally:
        for child in ours:
            if child.status != 0:
                child.signal_group(signal.SIGKILL)
            _children.discard(child)
    for child in ours:
        _wait(child, time.monotonic() + 1)


def end_all() -> None:
    end(list(_children))


def _wait(child: Child, deadline: float) -> None:
    while child.status is None and time.monotonic() < deadline:
        time.sleep(SECONDS_BETWEEN_POLLS)


def as_a_child(serve: Callable[[], None], seconds: float) -> None:
    """`serve` gets a KeyboardInterrupt when the parent ends, or asks this process to."""
    lifeline = os.dup(0)
    with open(os.devnull, "rb") as null:  # noqa: PTH123
        os.dup2(null.fileno(), 0)
    served = threading.Event()

    def end_with_the_parent() -> None:
        os.read(lifeline, 1)
        deadline = time.monotonic() + seconds / 2
        # Python misses a signal that comes just before a blocking call, until that call returns.
        while signals.received() is None and time.monotonic() < deadline and not served.wait(0.05):
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        if not served.wait(deadline - time.monotonic()):
            # The task hangs in code that no signal interrupts. Its `close` may still work.
            threading.Thread(target=closing.close_all, daemon=True).start()
        time.sleep(seconds)
        os.killpg(0, signal.SIGKILL)  # as the parent would have, if it were alive

    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # the parent may ignore it
    signals.catch_all()
    with contextlib.suppress(KeyboardInterrupt):
        try:
            threading.Thread(target=end_with_the_parent, daemon=True).start()
            serve()
        finally:
            signals.ignore_from_now_on()
            served.set()


def _forget_in_child() -> None:
    for child in _children:
        child.cut_lifeline()
    _children.clear()


os.register_at_fork(after_in_child=_forget_in_child)
