"""Plays whole episodes with a trained policy."""

import dataclasses
import statistics
from collections.abc import Mapping

from peephole import _core
from peephole.errors import Error
from peephole.run.guard import Guard
from peephole.run.progress import progress_display
from peephole.settings import Overrides, Value, overrides


@dataclasses.dataclass(frozen=True)
class Measure:
    mean: float
    interval: tuple[float, float]


@dataclasses.dataclass(frozen=True)
class Evaluation:
    episodes: int
    mean_return: float
    interval: tuple[float, float]
    """Student's 95% interval for the mean return. NaN from one episode."""
    mean_length: float
    returns: list[float] = dataclasses.field(repr=False)
    statistics: dict[str, Measure] = dataclasses.field(default_factory=dict)
    """The task's own measures of an episode, if it has any."""


def evaluation_settings(
    task: _core.Task,
    stored: Mapping[str, Value],
    changes: Overrides,
    asked: Mapping[str, object],
    *,
    borrowed: bool,
) -> _core.Settings:
    """The run's `stored` settings, then the user's `changes`, then what the call `asked` for.

    The run's task parameters apply only to its own task, and never to a `borrowed` environment,
    which exists already.
    """
    same = stored.get("task.id") == task.id and not borrowed
    kept = [
        (key, value)
        for key, value in stored.items()
        if _bears_on_evaluation(key) and (same or not key.startswith("task."))
    ]
    chosen = _core.configure(task, kept + changes + overrides(task, asked, {}))
    for key, _ in changes:
        if not _bears_on_evaluation(key):
            raise Error(
                f"{key} cannot change in an evaluation; only the task's parameters, "
                "ppo.envs and eval.max_steps can"
            )
    return chosen


def evaluate(
    policy: _core.Policy, task: _core.Task, chosen: _core.Settings, guard: Guard, *, progress: bool
) -> Evaluation:
    episodes = int(str(dict(chosen.values)["eval.episodes"]))
    with progress_display("episodes", 0, episodes, shown=progress) as show:

        def observe(done: int) -> None:
            guard.stop_if_ending()
            show(done, lambda: "")

        result = _core.evaluate(policy, task, chosen, observe)
        returns = result.returns
        observe(len(returns))
    low, high = result.interval
    measures = {name: _measure(values) for name, values in result.statistics.items()}
    return Evaluation(
        len(returns), result.mean_return, (low, high), result.mean_length, returns, measures
    )


def _measure(values: list[float]) -> Measure:
    low, high = _core.mean_interval(values)
    return Measure(statistics.fmean(values), (low, high))


def _bears_on_evaluation(key: str) -> bool:
    return key.startswith("task.") or key in ("ppo.envs", "eval.max_steps")
