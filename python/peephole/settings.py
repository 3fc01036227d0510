"""Python's keywords and values as the library's settings. The library declares and checks them."""

import contextlib
import json
import os
import tomllib
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from peephole import _core
from peephole.errors import Error, printable

PathLike: TypeAlias = str | os.PathLike[str]
Value: TypeAlias = bool | int | float | str | list[int]
Overrides: TypeAlias = list[tuple[str, Value]]


def overrides(
    task: _core.Task,
    settings: Mapping[str, object] | None,
    keywords: Mapping[str, object],
    declared: Callable[[_core.Task], list[_core.Setting]] = _core.declared_settings,
) -> Overrides:
    """`settings` has keys such as "ppo.gamma", and `keywords`, which win, such as "ppo_gamma"."""
    keys = {setting.key.replace(".", "_"): setting.key for setting in declared(task)}
    pairs = [(printable(str(key)), value) for key, value in (settings or {}).items()]
    for keyword, value in keywords.items():
        if keyword in keys:
            pairs.append((keys[keyword], value))
        elif task.open_parameters and keyword.startswith("task_"):
            pairs.append((keyword.replace("_", ".", 1), value))
        else:
            nearest = _core.nearest(keyword, list(keys))
            raise Error(f'unknown setting "{keyword}"; the nearest is "{nearest}"')
    return [(key, _value(key, value)) for key, value in pairs]


def task_keywords(settings: _core.Settings) -> dict[str, Any]:
    """The task's parameters, with the lists and tables that `_value` wrote as text read back."""
    return {
        key.removeprefix("task."): (
            toml_value(value) if isinstance(value, str) and value.startswith(("[", "{")) else value
        )
        for key, value in settings.values
        if key.startswith("task.") and key not in ("task.id", "task.flicker")
    }


def toml_value(text: str) -> Any:
    """The value that the text spells in TOML, or else the text itself."""
    with contextlib.suppress(ValueError, RecursionError):
        return tomllib.loads(f"value = {text}")["value"]
    return text


def _value(key: str, value: object) -> Value:
    match value:
        case np.ndarray() | np.generic():
            return _value(key, value.tolist())
        case bool() | float():
            return value
        case int():
            if not _is_int64(value):
                raise Error(f"{key} is {value}, which does not fit in 64 bits")
            return value
        case str() | os.PathLike():
            return printable(os.fsdecode(value))
        case list() | tuple() | range() if all(map(_is_int64, value)):
            return [int(item) for item in value]
        case list() | tuple() | dict():
            # With this separator JSON is TOML, but for null, which the comparison finds.
            with contextlib.suppress(TypeError):
                text = json.dumps(value, separators=(", ", " = "))
                if toml_value(text) != text:
                    return text
    raise Error(
        f"{key} is {value!r:.100}, which config.toml cannot hold. To give a task such a value, "
        "pass a function that makes the task."
    )


def _is_int64(item: Any) -> bool:
    whole = isinstance(item, int | np.integer) and not isinstance(item, bool)
    return whole and abs(int(item)) < 2**63
