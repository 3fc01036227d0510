"""The places where environments keep their action masks."""

import functools
import inspect
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import gymnasium
from gymnasium.spaces import Dict
from gymnasium.vector import VectorWrapper

from peephole import _core
from peephole._core import Spaces
from peephole.envs.masks import INFO, METHOD, MaskChoice, MaskOptions

# As attributes, and as keys of info.
NAMES = ("action_masks", "action_mask")
IN_INFO = {"action_mask": INFO, "action_masks": 'info["action_masks"]'}
AS_ATTRIBUTE = {"action_masks": METHOD, "action_mask": "attribute action_mask"}
# Others that the field uses, for flags in one library and for lists of actions in the next.
LOOKALIKES = (
    "avail_actions",
    "available_actions",
    "get_action_mask",
    "legal_action_mask",
    "legal_actions",
    "legal_moves",
    "valid_action_mask",
    "valid_actions",
)


class ObservedMask:
    """The part of the observation that is a mask. One of the wrong size is found, to be refused."""

    def __init__(self, spaces: Spaces) -> None:
        paths = [part.path for part in spaces.observation]
        if (number := _core.observed_mask(spaces)) is not None:
            self.path = paths[number]
        else:
            self.path = next((path for path in paths if path and path[-1] in NAMES), [])
        self.name = "observation" + "".join(f'["{key}"]' for key in self.path)

    def read(self, observation: Any) -> Any:
        for key in self.path:
            observation = observation[key if hasattr(observation, "keys") else int(key)]
        return observation if self.path else None


class EnvMasks:
    """Finds the mask of one plain environment. The binding asks once there is a sign of one."""

    def __init__(
        self, env: object, spaces: Spaces, options: MaskOptions, promised: str | None
    ) -> None:
        self.layers = layers_of(env)
        self._observed = ObservedMask(spaces)
        self._choice = MaskChoice(spaces, options, promised)
        self.alert = bool(self._observed.path)

    def find(self, observation: object, info: object, start: bool) -> object:
        return self._choice.choose(self._offered(observation, info), start)

    def _offered(self, observation: object, info: object) -> Iterator[tuple[str, object]]:
        yield METHOD, attribute(self.layers, "action_masks")
        if isinstance(info, dict | Mapping):
            for key, name in IN_INFO.items():
                yield name, info.get(key)
        yield self._observed.name, self._observed.read(observation)
        yield AS_ATTRIBUTE["action_mask"], attribute(self.layers, "action_mask")


def layers_of(env: Any) -> tuple[Any, ...]:
    """Its wrappers, from the outermost, and then itself."""
    inner = layers_of(env.env) if isinstance(env, gymnasium.Wrapper | VectorWrapper) else ()
    return (env, *inner)


def attribute(layers: Sequence[object], name: str) -> Any:
    """The outermost, called if it is a method. One with arguments, as Taxi's, gives None."""
    for layer in layers:
        if (found := getattr(layer, name, None)) is not None:
            if not callable(found):
                return found
            return None if name == "action_mask" and needs_arguments(found) else found()
    return None


def has_method(layers: Sequence[object]) -> bool:
    return any(callable(getattr(layer, "action_masks", None)) for layer in layers)


def needs_arguments(method: Any) -> bool:
    if inspect.ismethod(method):
        return _required_arguments(method.__func__) > 1
    return callable(method) and _required_arguments(method) > 0


@functools.lru_cache(maxsize=64)
def _required_arguments(function: Any) -> int:
    return sum(
        own.default is own.empty and own.kind not in (own.VAR_POSITIONAL, own.VAR_KEYWORD)
        for own in inspect.signature(function).parameters.values()
    )


def first_step(reset_result: object) -> tuple[object, Mapping[str, Any]] | None:
    """The observation and the info. A malformed result is left for the binding to report."""
    match reset_result:
        case (observation, Mapping() as info):
            return observation, info
    return None


def warn_of_lookalikes(
    layers: Sequence[object], spaces: Spaces, info: Mapping[str, Any], options: MaskOptions
) -> None:
    """For a task in which no mask has been found, but something that may be one."""
    found = [f'info["{name}"]' for name in LOOKALIKES if name in info]
    found += [
        f"observation's part {'.'.join(part.path)}"
        for part in spaces.observation
        if part.path and part.path[-1] in LOOKALIKES
    ]
    for depth, layer in enumerate(layers):
        found += [name for name in LOOKALIKES if hasattr(layer, name)]
        if needs_arguments(getattr(layer, "action_mask", None)):
            found.append("action_mask(), which takes arguments,")
        space = getattr(layer, "observation_space", None)
        hidden = depth > 0 and not ObservedMask(spaces).path
        if hidden and isinstance(space, Dict) and any(name in space.spaces for name in NAMES):
            found.append("observation's action_mask, which a wrapper hides,")
    if found and options.mode != "off":
        options.warn(
            "lookalike",
            f"The task's {found[0]} is not obeyed as an action mask. If it is one, return it from "
            'a method action_masks(), with a flag for each action. If not, set action_masks="off".',
        )
