"""The one exception, and how those of a user's code become it."""

import contextlib
import sys
import traceback
from collections.abc import Iterator


class Error(Exception):
    """Something that you can put right: bad input, a faulty task, a full disk."""

    __module__ = "peephole"


def describe(exception: BaseException) -> str:
    """Its type, its message and the innermost line that it passed through."""
    text = ": ".join(filter(None, [type(exception).__name__, str(exception)]))
    frames = traceback.extract_tb(exception.__traceback__)
    frames[:] = [frame for frame in frames if not frame.filename.startswith("<frozen")]
    if frames and not isinstance(exception, SyntaxError):  # which names its own line
        text += f" (raised in {frames[-1].name}, {frames[-1].filename}, line {frames[-1].lineno})"
    return printable(text)


def interruption_behind(exception: BaseException | None) -> KeyboardInterrupt | None:
    """The KeyboardInterrupt that was being handled when `exception` was raised, if any."""
    handled_by_the_caller = sys.exception()  # as when `learn` is called in an `except` block
    while exception is not None and exception is not handled_by_the_caller:
        if isinstance(exception, KeyboardInterrupt):
            return exception
        exception = exception.__context__
    return None


def printable(text: str) -> str:
    """With escapes for what UTF-8 cannot hold, such as stray bytes in a file's name."""
    return text.encode(errors="backslashreplace").decode()


def one_line(text: str) -> str:
    """With escapes for what a terminal would obey, such as a line break in a variable's name."""
    return "".join(own if own.isprintable() else repr(own)[1:-1] for own in text)


@contextlib.contextmanager
def blamed(place: str) -> Iterator[None]:
    """Runs a user's code. Whatever it raises, but for Ctrl-C, becomes an Error."""
    try:
        yield
    except Error:
        raise
    except (Exception, SystemExit) as exception:
        raise Error(f"{place}: {describe(exception)}") from exception


def missing_package(purpose: str, package: str) -> Error:
    return Error(f"{purpose} needs a package that is not installed: pip install {package}")
