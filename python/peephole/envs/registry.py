"""Finds a Gymnasium id, importing the package that registers it."""

import contextlib
import dataclasses
import importlib
import importlib.util
import inspect
import re
from collections.abc import Callable

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from peephole import _core
from peephole.envs.builtin import builtin_names
from peephole.errors import Error, blamed, missing_package

# The ids of a family, then the module that registers them and that module's name for pip.
FAMILIES = {
    r"popgym-.*": ("popgym", "popgym"),
    r"ALE/.*|\w+NoFrameskip(-v[04])?": ("ale_py", "ale-py"),
    r"(MiniGrid|BabyAI)-.*": ("minigrid", "minigrid"),
}
# Atari's oldest ids, such as Pong-v4, look like any other.
MAYBE_ATARI = r"[A-Za-z0-9]+-v[04]"


def find_spec(task_id: str) -> EnvSpec:
    """The spec, less the two checking wrappers that would slow every step."""
    module, _, name = task_id.rpartition(":")
    if not module and name not in gymnasium.registry:
        module = _family_module(name)
    if module:
        with blamed(f"the module {module} could not be imported"):
            importlib.import_module(module)

    versions = [spec for spec in gymnasium.registry.values() if spec.id.rpartition("-v")[0] == name]
    newest = max(versions, key=lambda spec: spec.version or 0, default=None)
    spec = gymnasium.registry.get(name, newest)
    if spec is None:
        nearest = _core.nearest(name, [*builtin_names(), *gymnasium.registry])
        raise Error(
            f'unknown task "{task_id}"; the nearest is "{nearest}". `peephole tasks` lists the '
            "built-in ones, and MODULE:ID imports a module that registers your own."
            + _atari_hint(name)
        )
    return dataclasses.replace(spec, order_enforce=False, disable_env_checker=True)


def keyword_names(maker: EnvSpec | Callable[..., object]) -> set[str]:
    """The keywords that a task's class or function names, or that it was registered with."""
    names = set(maker.kwargs) if isinstance(maker, EnvSpec) else set()
    entry = maker.entry_point if isinstance(maker, EnvSpec) else maker
    # A saved policy loads without its simulator. Making the task is what reports a fault in that.
    with contextlib.suppress(Exception, SystemExit):
        if creator := load_env_creator(entry) if isinstance(entry, str) else entry:
            names |= set(inspect.signature(creator).parameters)
    return names


def _family_module(name: str) -> str:
    for pattern, (module, package) in FAMILIES.items():
        if re.fullmatch(pattern, name):
            if importlib.util.find_spec(module) is None:
                raise missing_package(f"the task {name}", package)
            return module
    return (
        "ale_py" if re.fullmatch(MAYBE_ATARI, name) and importlib.util.find_spec("ale_py") else ""
    )


def _atari_hint(name: str) -> str:
    absent = re.fullmatch(MAYBE_ATARI, name) and importlib.util.find_spec("ale_py") is None
    return " If it is an Atari game: pip install ale-py" if absent else ""
