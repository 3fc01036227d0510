"""Whatever a user may give as a task, as the library's Task."""

import functools
import os
from collections.abc import Callable
from typing import Any, TypeAlias

import gymnasium
from gymnasium.vector import VectorEnv

from peephole import _core
from peephole.atari import atari_task, is_atari
from peephole.builtin import builtin_names, builtin_task, junction_task, names_a_junction
from peephole.copies import Copies, Env, make_one
from peephole.errors import Error, printable
from peephole.registry import find_spec
from peephole.settings import task_keywords
from peephole.vector import Vector

TaskLike: TypeAlias = (
    "str | os.PathLike[str] | Env | VectorEnv[Any, Any, Any] | Callable[..., object]"
)

# The task.id of every instance and function. A name would promise that it could be made from it.
OBJECT_ID = "(Python object)"
PROCESSES = _core.Setting(
    "task.processes",
    0,
    "Worker processes that step the copies of a slow task. 0 uses none.",
    0,
    256,
    on_resume=True,
)


def find_task(task: TaskLike) -> _core.Task:
    if isinstance(task, str | os.PathLike):
        task = os.fspath(task)
        if _core.names_a_model(printable(task)) or names_a_junction(task):
            if printable(os.path.abspath(task)) != os.path.abspath(task):  # noqa: PTH100
                raise Error(f"the path of {printable(task)} is not UTF-8, so a run cannot name it")
            return junction_task(task) if names_a_junction(task) else _core.model_task(task)
        if task in builtin_names():
            return builtin_task(task)
        if task == OBJECT_ID:
            raise Error(
                "this run's task was a Python object, which cannot be made from its folder. "
                "In Python, pass it again, as task= to Agent.load or explain."
            )
        spec = find_spec(printable(task))
        if is_atari(spec):
            return atari_task(task, spec)
        return gymnasium_task(task, functools.partial(gymnasium.make, spec))
    if instance_size(task) is not None:
        return _core.python_task(OBJECT_ID, [], False, lambda *_: _borrow(task))
    if callable(task):
        return gymnasium_task(OBJECT_ID, task)
    raise Error(
        f"the task is {task!r:.100}. It must be a name, a model's path, a Gymnasium id, "
        "environment or vector environment, or a function that makes one."
    )


def instance_size(task: object) -> int | None:
    """The number of copies in an environment that exists already, or None for any other task."""
    if isinstance(task, VectorEnv):
        return int(task.num_envs)
    return 1 if isinstance(task, gymnasium.Env) else None


def gymnasium_task(task_id: str, make: Callable[..., object]) -> _core.Task:
    return _core.python_task(task_id, [PROCESSES], True, functools.partial(_make_copies, make))


def _borrow(env: Any) -> _core.Env:
    if isinstance(env, VectorEnv):
        return _core.gymnasium_vector(Vector(env, owned=False))
    return _core.gymnasium_envs(Copies([env], owned=False))


def _make_copies(make: Callable[..., object], settings: _core.Settings, count: int) -> _core.Env:
    keywords = task_keywords(settings)
    processes = keywords.pop("processes")
    make = functools.partial(make, **keywords)
    if processes > 0:
        from peephole.workers import Workers

        return _core.gymnasium_workers(Workers(make, count, processes))
    first = make_one(make, 0)
    if isinstance(first, VectorEnv):
        return _core.gymnasium_vector(Vector(first, owned=True))
    others = [make_one(make, number) for number in range(1, count)]
    return _core.gymnasium_envs(Copies([first, *others], owned=True))
