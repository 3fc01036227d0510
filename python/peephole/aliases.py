"""The old names of modules and of what they held. Every name that has moved is kept here.

Nothing is imported until an old name is used, so an alias costs nothing at start-up.
"""

import functools
import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

PACKAGE = "peephole"

# Each module that has moved, with its place now.
MODULES = {
    "atari": "envs.atari",
    "builtin": "envs.builtin",
    "builtin_env": "envs.builtin_env",
    "copies": "envs.env_list",
    "designer.audit_desk": "designer.audit_controller",
    "designer.refine_desk": "designer.refine_controller",
    "events": "run.events",
    "export": "backends.onnx",
    "export.graph": "backends.onnx.graph",
    "export.network": "backends.onnx.network",
    "export.step": "backends.onnx.step",
    "guard": "run.guard",
    "metrics": "run.metrics",
    "plain_json": "results.plain_json",
    "progress": "run.progress",
    "provenance": "tables.provenance",
    "pytorch": "backends.torch",
    "pytorch.encoder": "backends.torch.own_encoder",
    "pytorch.engine": "backends.torch.backend",
    "pytorch.network": "backends.torch.network",
    "registry": "envs.registry",
    "runtime": "backends.selection",
    "saved": "run.saved",
    "spaces": "envs.spaces",
    "tasks": "envs.tasks",
    "trials": "experiments",
    "trials.cluster": "experiments.cluster",
    "trials.local": "experiments.local",
    "trials.trial": "experiments.trial",
    "vector": "envs.vector",
    "worker": "envs.worker",
    "workers": "envs.workers",
}

# Each name that was changed, or that left its module. The old module is either in MODULES or one
# that `import peephole` loads.
NAMES = {
    "agent.Measure": "run.evaluation.Measure",
    "comparing.MOST_SEEDS": "experiments.plan.MAX_SEEDS",
    "comparing.MOST_TRIALS": "experiments.plan.MAX_TRIALS",
    "copies.Copies": "envs.env_list.EnvList",
    "designer.audit_desk.AuditDesk": "designer.audit_controller.AuditController",
    "designer.refine_desk.RefineDesk": "designer.refine_controller.RefineController",
    "copies.LONGEST_PICTURE_SIDE": "envs.env_list.MAX_PICTURE_SIDE",
    "export.MOST_WEIGHTS": "backends.onnx.MAX_WEIGHTS",
    "pytorch.engine.Engine": "backends.torch.backend.Backend",
    "runtime.engines": "backends.selection.backend_factory",
    "runtime.launched_ranks": "run.mpi.launched_ranks",
    "spaces.MOST_VALUES": "envs.spaces.MAX_VALUES",
    "spaces.SMALLEST_IMAGE_SIDE": "envs.spaces.MIN_IMAGE_SIDE",
}


def install() -> None:
    """Makes the old modules importable, and the old names attributes of the modules that stayed."""
    # First, because a folder left by an old checkout would pass for a namespace package.
    sys.meta_path.insert(0, _OldModules())
    for module in {"", *(name.rpartition(".")[0] for name in NAMES)} - MODULES.keys():
        vars(_imported(module))["__getattr__"] = functools.partial(_attribute, module)


class _OldModules:
    """An import finder and loader. An old module is an empty one that forwards its attributes."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package, _, old = name.partition(".")
        if package != PACKAGE or old not in MODULES:
            return None
        is_package = any(other.startswith(f"{old}.") for other in MODULES)
        # importlib.abc.Loader is only this protocol, and importing it takes milliseconds.
        return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """None asks for an ordinary module."""

    def exec_module(self, module: ModuleType) -> None:
        old = module.__name__.partition(".")[2]
        new = _imported(MODULES[old])
        vars(module).update(
            __doc__=new.__doc__,
            __all__=[
                name
                for name, value in vars(new).items()
                if not name.startswith("_") and not isinstance(value, ModuleType)
            ],
            __getattr__=functools.partial(_attribute, old),
        )


def _attribute(module: str, name: str) -> object:
    old = f"{module}.{name}".removeprefix(".")
    if old in NAMES:
        home, _, new = NAMES[old].rpartition(".")
        return getattr(_imported(home), new)
    if old in MODULES:
        return _imported(old)
    if module in MODULES and not name.startswith("__"):
        return getattr(_imported(MODULES[module]), name)
    raise AttributeError(f"module {_imported(module).__name__!r} has no attribute {name!r}")


def _imported(module: str) -> ModuleType:
    return importlib.import_module(f"{PACKAGE}.{module}".removesuffix("."))
