"""The environments that this process has open, so that each is closed once, however it ends."""

import contextlib
import logging
import os
import sys
import threading
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

from peephole.errors import describe
from peephole.process.signals import Overdue, silence_lost_output, uninterrupted

# When the process is ending. After one `close` has hung, the others probably will too.
SECONDS_TO_CLOSE = 5
SECONDS_TO_CLOSE_AFTER_A_HANG = 0.25

# By the identity of the innermost environment: what was made, and the thread that made it.
_open: dict[int, tuple[Any, int]] = {}
_borrowed: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
# In a forked child. They are kept, since an environment may close itself when it is collected.
_parents: list[object] = []


def opened(env: object) -> None:
    if hasattr(env, "close"):
        _open[_identity(env)] = env, threading.get_ident()


def borrowed(env: object) -> None:
    """The user closes it, unless a signal ends the process before they can."""
    _borrowed[_identity(env)] = env


def any_open() -> bool:
    return bool(_open)


def close(envs: Iterable[Any], *, ending: bool = False) -> None:
    """Closes each that this process has `opened`, even if others fail or hang."""
    interruption: KeyboardInterrupt | None = None
    ending = ending or isinstance(sys.exception(), KeyboardInterrupt)
    seconds: float = SECONDS_TO_CLOSE
    warn = logging.getLogger("peephole").warning
    for env in envs:
        try:
            with uninterrupted(seconds, ending=ending):
                if _open.pop(_identity(env), None) is not None:
                    silence_lost_output()
                    env.close()
        except Overdue:
            warn("An environment did not close within %g s, and is left as it is.", seconds)
            seconds = SECONDS_TO_CLOSE_AFTER_A_HANG
        except KeyboardInterrupt as error:
            interruption, ending = error, True
        except (Exception, SystemExit) as error:
            warn("An environment failed to close: %s", describe(error))
    if interruption is not None:
        raise interruption


def close_all(*, borrowed_too: bool = False) -> None:
    for env in list(_borrowed.values()) if borrowed_too else []:
        opened(env)
    close([env for env, _ in list(_open.values())], ending=True)


@contextlib.contextmanager
def closed_on_failure() -> Iterator[None]:
    """If the block raises, what it has opened so far is closed."""
    before, here = set(_open), threading.get_ident()
    try:
        yield
    except BaseException:
        new = [own for key, own in list(_open.items()) if key not in before]
        close([env for env, thread in new if thread == here])
        raise


def _identity(env: object) -> int:
    return id(getattr(env, "unwrapped", env))


def _forget_in_child() -> None:
    _parents.extend(_open.values())
    _open.clear()
    _borrowed.clear()


os.register_at_fork(after_in_child=_forget_in_child)
