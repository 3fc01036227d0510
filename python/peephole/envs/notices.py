"""What the user should be told of a task that is used all the same."""

import logging
from collections.abc import Callable
from typing import TypeAlias

# Takes a topic and a message.
Warn: TypeAlias = Callable[[str, str], None]


def _log(_: str, message: str) -> None:
    logging.getLogger("peephole").warning("%s", message)


def warn_once(tell: Warn = _log) -> Warn:
    """Passes on the first message on each topic, for all the environments that share it."""
    told: set[str] = set()

    def warn(topic: str, message: str) -> None:
        if topic not in told:
            told.add(topic)
            tell(topic, message)

    return warn
