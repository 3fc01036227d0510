"""Which of the action masks that an environment offers is obeyed. mask_sources.py finds them."""

import dataclasses
from collections.abc import Iterable
from typing import Self

import numpy as np

from peephole import _core
from peephole._core import Kind, Spaces
from peephole.envs.notices import Warn, warn_once

# These two can mean nothing else, so a malformed one is an error. Any other is only a warning.
METHOD, INFO = "action_masks()", 'info["action_mask"]'
# The masks of a step are compared with each other this often.
SURVEY_EVERY = 32


@dataclasses.dataclass(frozen=True)
class MaskOptions:
    """The setting `action_masks`, and where warnings go."""

    mode: str = "all"
    warn: Warn = dataclasses.field(default_factory=warn_once)

    @classmethod
    def of(cls, settings: _core.Settings, warn: Warn) -> Self:
        return cls(str(dict(settings.values).get("action_masks", "all")), warn)


class _Missing:
    """Stands for a promised mask. The binding refuses it, naming the environment and the step."""

    def __repr__(self) -> str:
        return "None or missing"


class MaskChoice:
    """For one environment. `promised` is METHOD or INFO, if the task had that from the start."""

    def __init__(self, spaces: Spaces, options: MaskOptions, promised: str | None) -> None:
        action = spaces.action
        self._options, self._promised = options, promised
        self._width = 0
        if action.kind != Kind.BOX:
            self._width = int(sum(action.high) - sum(action.low)) + len(action.low)
        self._calls = 0
        self._seen = self._seen_in_step = False
        self._of_episode: object = None

    def choose(self, offered: Iterable[tuple[str, object]], start: bool) -> object:
        """The first usable one of these masks, by their sources. None leaves every action legal."""
        survey = self._calls % SURVEY_EVERY == 0
        self._calls += 1
        source, chosen = "", None
        for name, mask in offered if self._options.mode != "off" else ():
            if mask is None:
                continue
            if chosen is not None:
                self._compare(source, chosen, name, mask)
            elif self._usable(name, mask):
                source, chosen = name, mask
                if not survey:
                    break
        if chosen is None:
            return self._stand_in(start)
        if start:
            self._of_episode = None if self._seen_in_step else _flags(chosen)
        elif not self._seen_in_step:
            self._seen_in_step, self._of_episode = True, None
        self._seen = True
        return chosen

    def _usable(self, name: str, mask: object) -> bool:
        if self._width == 0:
            return self._refuse(name, "masks need discrete actions, and the task's are a Box")
        if self._options.mode == "basic" and name != self._promised:
            return self._refuse(name, 'action_masks is "basic". Start a run with it set to "all"')
        if name in (METHOD, INFO):
            return True
        flags = _flags(mask)
        if flags is not None and flags.size == self._width and ((flags == 0) | (flags == 1)).all():
            return True
        return self._refuse(name, f"it is not {self._width} flags of 0 or 1, one for each action")

    def _refuse(self, name: str, reason: str) -> bool:
        self._options.warn(name, f"The task's {name} is not obeyed as an action mask: {reason}.")
        return False

    def _compare(self, source: str, chosen: object, name: str, mask: object) -> None:
        first, second = _flags(chosen), _flags(mask)
        if first is None or second is None or not np.array_equal(first, second):
            self._refuse(name, f"it differs from {source}, which is. Give one mask")

    def _stand_in(self, start: bool) -> object:
        if not self._seen:
            return None
        if start:
            self._of_episode = None
        elif self._of_episode is not None and self._options.mode == "all":
            self._options.warn(
                "reset mask",
                "The task gives an action mask at reset but not at each step, so it is kept for "
                "the whole episode. If it changes, give it at each step.",
            )
            return self._of_episode
        if self._promised is not None:
            return _Missing()
        self._options.warn(
            "missing mask",
            "The task gives an action mask at some steps but not at others, where every action "
            "counts as legal. If that is wrong, give it at each step and at reset.",
        )
        return None


def _flags(mask: object) -> np.ndarray | None:
    """A flat copy, or None if it is not numbers. A tuple may hold an array for each element."""
    try:
        if isinstance(mask, tuple | list) and mask and np.ndim(mask[0]) > 0:
            mask = np.concatenate(mask, axis=None)
        return np.array(mask, np.float32).ravel()
    except (TypeError, ValueError):
        return None
