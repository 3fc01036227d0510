"""The Python face of the library's Value Driven Representation."""

import dataclasses
import functools
import json
import random
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from peephole import _core, storage
from peephole.designer.answers import Answers, claimed, require_saved
from peephole.designer.refining import KINDS, Ask, RefineAnswer, Replay, settings_for
from peephole.envs.tasks import TaskLike, find_task
from peephole.errors import Error, printable
from peephole.results.refinement import FILES, RESULT, RefinementData, SplitData
from peephole.run.guard import Guard, stoppable
from peephole.run.progress import progress_display
from peephole.settings import Overrides, PathLike, overrides

ANSWERS = "answers.json"


@dataclasses.dataclass(frozen=True)
class Proposal:
    """An observation that seems to hide two situations."""

    episode: int
    observation: str
    gain: float
    """The evaluator's estimate, in discounted return. It may be optimistic, and is no test."""
    actions: tuple[str, str]
    """The best action on each side."""
    suggestions: list[str]
    """Questions that agree with the sides, the best first. There may be none."""
    examples: list[tuple[dict[str, str], tuple[float, float]]] = dataclasses.field(repr=False)
    """Each state of the observation, by its features, with its visits on each side."""


Designer: TypeAlias = Callable[[Proposal], str | bool | None]


class Refinement:
    """A representation and its policy. `str` gives the rules, and `data` all of the saved JSON."""

    def __init__(self, result: _core.Refinement) -> None:
        self._result = result
        self._random = random.Random(0)
        self.data: RefinementData = json.loads(result.to_json())
        self.rules: list[str] = [rule["text"] for rule in self.data["rules"]]
        self.splits: list[SplitData] = self.data["splits"]
        self.proposals: int = self.data["proposals"]
        self.returns: list[float] = self.data["returns"]
        self.final_return: float = self.data["final_return"]

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """From a folder that `save` wrote, or from its JSON file."""
        return cls(_core.Refinement.load(Path(path, RESULT) if Path(path).is_dir() else path))

    def save(self, folder: PathLike) -> None:
        """Writes the JSON and the report, both or neither, in place of any that we wrote there."""
        from peephole.report.refine import refine_report

        storage.write_together(
            Path(folder), FILES, self._result.to_json(), refine_report(self.data)
        )

    def act(self, observation: Any) -> int:
        """The action for a Gymnasium observation, or for the features' values in order or by name.

        It is random where no rule holds.
        """
        try:
            values = dict(_named_values(observation, ""))
            names = [feature["name"] for feature in self.data["features"]]
            by_name = isinstance(observation, Mapping)
            listed = [values[name] for name in names] if by_name else list(values.values())
        except KeyError as error:
            raise Error(f"the observation has no {error}") from None
        except (TypeError, ValueError) as error:
            raise Error(f"the observation must hold numbers: {error}") from None
        return self._result.act(listed, self._random.getrandbits(63))

    def __str__(self) -> str:
        return "\n".join(self.rules)


@stoppable()
def refine(
    task: TaskLike,
    designer: Designer | Literal["simulated", "web"] | None = None,
    *,
    out: PathLike | None = None,
    answers: PathLike | None = None,
    port: int = 0,
    config: PathLike | None = None,
    progress: bool = False,
    settings: Mapping[str, object] | None = None,
    **keywords: object,
) -> Refinement:
    """Learns on coarse observations, and splits those that hide something worth knowing.

    `designer` answers each proposal with a question ("velocity > 0"), True for the first
    suggestion, or None or False to decline. Without one, first suggestions are taken. With "web",
    a person answers on a page at `port`, which keeps the file `answers`; with no designer, that
    file is replayed. Any setting is a keyword (`episodes=100`, `refine_method="paper"`) or a key
    of `settings`.
    """
    if designer not in (None, "simulated", "web") and not callable(designer):
        raise Error(f'the designer is {designer!r:.100}, not "web" or a function of a Proposal')
    if answers is not None and designer not in (None, "web"):
        raise Error("--answers are a person's: they go with --designer web, or with no designer")
    found = find_task(task)
    given = [] if config is None else _core.read_toml(config)
    given += overrides(found, settings, keywords, _core.refine_settings)
    folder = None if out is None else Path(out)
    if designer == "web":
        return _refine_on_the_page(found, given, folder, answers, port)
    ask: Ask | None = functools.partial(_ask, designer) if callable(designer) else None
    replay = None
    if answers is not None:
        require_saved(Path(answers))
        saved = Answers[RefineAnswer](Path(answers), "refine", KINDS)
        given = settings_for(saved, found, given)
        ask = replay = Replay(saved)
    total = int(str(dict(_core.configure_refine(found, given).values)["episodes"]))
    if folder is not None:
        _check_folder(folder)
    with progress_display("episodes", 0, total, shown=progress) as show:
        result = _run(
            found, given, ask, lambda done, last: show(done, lambda: f"return {last:.4g}")
        )
    if replay is not None:
        replay.check_all_used()
    if folder is not None:
        result.save(folder)
    return result


def _run(
    task: _core.Task, given: Overrides, ask: Ask | None, observe: Callable[[int, float], None]
) -> Refinement:
    guard = Guard()

    def after_episode(episodes: int, last_return: float) -> None:
        guard.stop_if_ending()
        observe(episodes, last_return)

    with guard.use():
        return Refinement(_core.refine(task, given, ask, after_episode))


def _refine_on_the_page(
    task: _core.Task, given: Overrides, out: Path | None, answers: PathLike | None, port: int
) -> Refinement:
    from peephole.designer.refine_controller import RefineController
    from peephole.designer.server import serving

    if answers is None:
        out = out or Path("runs", re.sub(r"[^\w.-]+", "-", Path(task.id).name) + "-designer")
        answers = out / ANSWERS
    _core.configure_refine(task, given)  # bad settings are found before a folder is made
    # A result that lies beside the answers is theirs, and an undo may replace it.
    if out is not None and not (
        Path(answers).exists() and Path(answers).parent.resolve() == out.resolve()
    ):
        _check_folder(out)
    elif out is not None:
        storage.require_writable(out, FILES)
    with claimed(Path(answers)):
        saved = Answers[RefineAnswer](Path(answers), "refine", KINDS)
        given = settings_for(saved, task, given)
        controller = RefineController[Refinement](saved, out)
        with serving(controller, port):
            saved.replace(saved.given)
            return controller.work(functools.partial(_run, task, given))


def _check_folder(folder: Path) -> None:
    """Before the run, so that its work is not lost to a folder that cannot take it."""
    for name in FILES:
        if _core.has_file(folder / name):
            raise Error(f"{printable(str(folder))} already holds {name}. Choose another folder.")
    storage.require_writable(folder, FILES)


def _ask(designer: Designer, asked: _core.Proposal) -> str | None:
    examples = [(dict(state), (visits[0], visits[1])) for state, visits in asked.examples]
    first, second = asked.actions
    answer = designer(
        Proposal(
            asked.episode,
            asked.observation,
            asked.gain,
            (first, second),
            asked.suggestions,
            examples,
        )
    )
    if answer is None or isinstance(answer, bool | np.bool_):
        return next(iter(asked.suggestions), None) if answer else None
    if not isinstance(answer, str):
        raise Error(f"the designer answered {answer!r:.100}, not a question, True, False or None")
    return printable(answer)


def _named_values(value: Any, path: str) -> Iterator[tuple[str, float]]:
    """Under the names that the library gives the values of a Dict observation."""
    if isinstance(value, Mapping | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _named_values(item, f"{path}.{key}" if path else str(key))
        return
    numbers = np.asarray(value, dtype=float).ravel().tolist()
    for place, number in enumerate(numbers):
        yield f"{path}[{place}]" if len(numbers) > 1 else path, number
