"""The Python face of the library's `refine`."""

import dataclasses
import functools
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from peephole import _core, storage
from peephole.designer.answers import Answers, claimed, require_saved
from peephole.designer.refining import KINDS, Ask, RefineAnswer, Replay, settings_for
from peephole.envs.tasks import TaskLike, find_task
from peephole.errors import Error, printable
from peephole.refined import Refinement as Refinement
from peephole.results.refinement import FILES
from peephole.run.guard import Guard, stoppable
from peephole.run.progress import progress_display
from peephole.run.saved import SavedRun, named_encoder
from peephole.settings import Overrides, PathLike, Value, completed, overrides

ANSWERS = "answers.json"


@dataclasses.dataclass(frozen=True)
class Proposal:
    """An observation that seems to hide two situations."""

    episode: int
    observation: str
    gain: float
    """What the split earned on fresh episodes. Under `levels`, a hopeful estimate."""
    actions: tuple[str, str]
    """The best action on each side."""
    suggestions: list[str]
    """Questions that agree with the sides, the best first. There may be none."""
    examples: list[tuple[dict[str, str], tuple[float, float]]] = dataclasses.field(repr=False)
    """Each state of the observation, by its features, with its visits on each side."""


Designer: TypeAlias = Callable[[Proposal], str | bool | None]


@stoppable()
def refine(
    task: TaskLike,
    designer: Designer | Literal["simulated", "web"] | None = None,
    *,
    teacher: PathLike | None = None,
    max_rules: int | str | None = None,
    out: PathLike | None = None,
    rules: PathLike | None = None,
    answers: PathLike | None = None,
    port: int = 0,
    config: PathLike | None = None,
    progress: bool = False,
    settings: Mapping[str, object] | None = None,
    **keywords: object,
) -> Refinement:
    """Finds at most `max_rules` rules that play a task well, by itself or from a `teacher`.

    `teacher` is the run folder of a trained agent. `out` is a folder for the result and its report,
    and `rules` a file for `apply`.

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
    given = [] if teacher is None else _settings_of_teacher(Path(teacher), found)
    given += [] if config is None else _core.read_toml(config)
    flags = {} if max_rules is None else {"refine.max_rules": max_rules}
    given += overrides(found, flags | dict(settings or {}), keywords, _core.refine_settings)
    if teacher is None and (named := _chosen(found, given)["refine.teacher"]):
        given = _settings_of_teacher(Path(str(named)), found) + given
    folder = None if out is None else Path(out)
    if rules is not None:
        if _chosen(found, given)["refine.evaluator"] == "tree":
            raise Error("--rules needs one action for each rule, and the paper's method draws them")
        if folder is not None and Path(rules).resolve() in [folder.resolve() / n for n in FILES]:
            raise Error(f"--rules names {printable(Path(rules).name)}, which --out writes too")
        storage.require_writable(Path(rules).parent, {Path(rules).name: storage.Kind.RULE})
    if designer == "web":
        result = _refine_on_the_page(found, given, folder, answers, port)
    else:
        ask = functools.partial(_ask, designer) if callable(designer) else None
        result = _refine_unattended(found, given, folder, answers, ask, progress=progress)
    if rules is not None:
        result.rule.save(rules)
    return result


def _chosen(task: _core.Task, given: Overrides) -> dict[str, Value]:
    return dict(_core.configure_refine(task, given).values)


def _open_teacher(path: Path) -> SavedRun:
    if not path.exists():
        raise Error(f"there is no run folder {printable(str(path))} to be the teacher")
    return SavedRun(path, encoder=named_encoder(path) if path.is_dir() else None)


def _settings_of_teacher(path: Path, task: _core.Task) -> Overrides:
    """Its name, and the task's parameters as they were in its training."""
    run = _open_teacher(path)
    stored = completed(task, run.settings()) if run.is_on(task) else {}
    kept = [
        (key, value)
        for key, value in stored.items()
        if key.startswith("task.") and key not in ("task.id", "task.flicker", "task.processes")
    ]
    return [*kept, ("refine.teacher", printable(str(path.resolve())))]


def _refine_unattended(
    task: _core.Task,
    given: Overrides,
    out: Path | None,
    answers: PathLike | None,
    ask: Ask | None,
    *,
    progress: bool,
) -> Refinement:
    replay = None
    if answers is not None:
        require_saved(Path(answers))
        saved = Answers[RefineAnswer](Path(answers), "refine", KINDS)
        given = settings_for(saved, task, given)
        ask = replay = Replay(saved)
    total = int(str(_chosen(task, given)["episodes"]))
    if out is not None:
        _check_folder(out)
    with progress_display("episodes", 0, total, shown=progress) as show:
        result = _run(task, given, ask, lambda done, last: show(done, lambda: f"return {last:.4g}"))
    if replay is not None:
        replay.check_all_used()
    if out is not None:
        result.save(out)
    return result


def _run(
    task: _core.Task, given: Overrides, ask: Ask | None, observe: Callable[[int, float], None]
) -> Refinement:
    guard = Guard()

    def after_episode(episodes: int, last_return: float) -> None:
        guard.stop_if_ending()
        observe(episodes, last_return)

    named = str(_chosen(task, given)["refine.teacher"])
    teacher = _open_teacher(Path(named)).policy if named else None
    with guard.use():
        return Refinement(_core.refine(task, given, teacher, ask, after_episode))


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
