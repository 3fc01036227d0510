"""The tasks of the C++ library, by name."""

import importlib

from peephole import _core
from peephole.errors import Error

TRAFFIC = "traffic"


def builtin_names() -> list[str]:
    return [TRAFFIC, *(task.id for task in _core.builtin_tasks())]


def builtin_task(name: str) -> _core.Task:
    if name != TRAFFIC:
        return next(task for task in _core.builtin_tasks() if task.id == name)
    try:
        sumo = importlib.import_module("peephole._sumo")  # it loads some 220 libraries
    except ImportError as error:
        raise Error(
            "traffic needs SUMO: install it (apt install sumo), then build Peephole again "
            f"(make setup). {error}"
        ) from error
    task: _core.Task = sumo.traffic_task()
    return task
