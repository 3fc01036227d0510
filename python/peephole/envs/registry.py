"""Finds a Gymnasium id, importing the package that registers it."""

import dataclasses
import importlib
import importlib.util

import gymnasium
from gymnasium.envs.registration import EnvSpec

from peephole import _core
from peephole.envs.builtin import builtin_names
from peephole.errors import Error, blamed, missing_package

# The start of an id, then the module that registers it and that module's name for pip.
FAMILIES = {"popgym-": ("popgym", "popgym"), "ALE/": ("ale_py", "ale-py")}


def find_spec(task_id: str) -> EnvSpec:
    """The spec, less the two checking wrappers that would slow every step."""
    module, _, name = task_id.rpartition(":")
    for prefix, (family, package) in FAMILIES.items():
        if not module and name.startswith(prefix) and name not in gymnasium.registry:
            if importlib.util.find_spec(family) is None:
                raise missing_package(f"the task {name}", package)
            module = family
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
        )
    return dataclasses.replace(spec, order_enforce=False, disable_env_checker=True)
