"""Trains several kinds of memory alike, and says which differences are more than luck."""

import contextlib
import functools
import itertools
import json
import logging
import math
import os
import statistics
import urllib.parse
from collections.abc import Callable, Generator, Mapping, Sequence
from pathlib import Path
from typing import Any

from peephole import _core
from peephole.agent import Agent, PathLike
from peephole.errors import Error, printable
from peephole.metrics import read_metrics, series
from peephole.plain_json import without_nan
from peephole.settings import Value, overrides
from peephole.tasks import TaskLike, find_task, instance_size
from peephole.trials.cluster import connected, run_on_ray
from peephole.trials.local import run_here
from peephole.trials.trial import Trial

RESULT = "comparison.json"
REPORT = "report.html"
FORMAT = 1
MOST_SEEDS = 1000
MOST_TRIALS = 10_000

Runner = Callable[[Sequence[Trial]], Generator[Trial, None, None]]


class Comparison:
    """`str` gives the table, and `data` all of comparison.json."""

    def __init__(self, data: dict[str, Any]) -> None:
        self.data = data
        self.sentence: str = data["sentence"]
        self.kinds: dict[str, dict[str, Any]] = {kind["memory"]: kind for kind in data["kinds"]}

    def __str__(self) -> str:
        lines = []
        for name, kind in self.kinds.items():
            low, high = kind["interval"]
            interval = "" if math.isnan(low) else f"({low:.4g} to {high:.4g})"
            tuned = " ".join(f"{key}={value}" for key, value in kind["tuned"].items())
            line = f"{name:10}{kind['mean']:10.4g}  {interval:24}{kind['seconds']:8.1f} s  {tuned}"
            lines.append(line.rstrip())
        return "\n".join([*lines, self.sentence])


def compare(
    task: TaskLike,
    memory: str | Sequence[str],
    *,
    out: PathLike,
    seeds: int = 5,
    episodes: int = 100,
    tune: Mapping[str, Sequence[object]] | None = None,
    tune_seeds: int = 1,
    jobs: int = 0,
    ray: str | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, object] | None = None,
    **keywords: object,
) -> Comparison:
    """Trains each kind of `memory` from each seed, for the same steps, and plays it for `episodes`.

    With `tune`, each kind first tries every combination of those values on `tune_seeds` other
    seeds, and keeps its best. `jobs` runs go at once, by default one for each core, unless
    `ray` is the address of a cluster. Runs that `out` holds already are not repeated. Settings are
    given as to an Agent; an encoder goes by its name, as `net_encoder`.
    """
    from peephole.report.compare import compare_report

    counts = {"seeds": (seeds, 1), "tune-seeds": (tune_seeds, 1), "jobs": (jobs, 0)}
    for name, (count, least) in counts.items():
        if not least <= count <= MOST_SEEDS:
            raise Error(f"--{name} must be from {least} to {MOST_SEEDS}, not {count}")
    if instance_size(task) is not None:
        raise Error("each run needs its own environments: pass an id, or a function that makes one")
    found = find_task(task)
    given = [] if config is None else _core.read_toml(config)
    given += overrides(found, settings, keywords | {"eval_episodes": episodes})
    plan = _Plan(task, found, dict(given), Path(out), tune or {})
    kinds = plan.checked_kinds(memory, seeds, tune_seeds)
    here = functools.partial(run_here, jobs=jobs or len(os.sched_getaffinity(0)))
    run: Runner = here if ray is None else run_on_ray

    with contextlib.nullcontext() if ray is None else connected(ray):
        scores = plan.tuning_scores(kinds, tune_seeds, run)
        chosen = {k: max(scores[k], key=scores[k].__getitem__, default="") for k in kinds}
        finals = {k: [plan.final(k, chosen[k], s, episodes) for s in range(seeds)] for k in kinds}
        # Seed by seed, so that a change in the machine's load falls on all kinds alike.
        plan.finish([trial for row in zip(*finals.values(), strict=True) for trial in row], run)
    summaries = [
        {"memory": k, "tuned": plan.grid[chosen[k]], "tuning": scores[k]} | _summary(finals[k])
        for k in kinds
    ]
    data = {"format": FORMAT, "task": found.id, "steps": plan.steps, "seeds": seeds}
    data |= {"episodes": episodes, "tune": list(tune or {}), "kinds": summaries}
    data["sentence"] = _verdict(summaries, seeds)
    _core.replace_file(Path(out, RESULT), json.dumps(without_nan(data)) + "\n")
    _core.replace_file(Path(out, REPORT), compare_report(data))
    return Comparison(data)


class _Plan:
    """Which runs a comparison has, and where each is kept."""

    def __init__(
        self,
        task: TaskLike,
        found: _core.Task,
        given: dict[str, Value],
        out: Path,
        tune: Mapping[str, Sequence[object]],
    ) -> None:
        # A file's id is its absolute path, which a worker in another folder needs.
        self._task = found.id if isinstance(task, str | os.PathLike) else task
        self._found, self._out = found, out
        self._given: dict[str, Value] = {"threads": 1} | given
        configured = dict(_core.configure(found, [*self._given.items()]).values)
        self.steps, self._first_seed = configured["steps"], int(str(configured["seed"]))
        self._given["eval.sample"] = configured["eval.sample"]
        for key, values in tune.items():
            if key in ("steps", "seed", "memory") or key.startswith("task.") or len(values) == 0:
                raise Error(
                    f"--tune {key} needs values, and a setting that leaves the contest fair"
                )
        if math.prod(map(len, tune.values())) > MOST_TRIALS:
            raise Error(f"--tune has more than the limit of {MOST_TRIALS:,} combinations")
        self.grid: dict[str, dict[str, Value]] = {}
        for values in itertools.product(*tune.values()):
            own = overrides(found, dict(zip(tune, values, strict=True)), {})
            typed = dict(_core.configure(found, [*self._given.items(), *own]).values)
            label = ",".join(f"{key}={typed[key]}".replace(" ", "") for key in tune)
            self.grid[label] = {key: typed[key] for key in tune}

    def checked_kinds(self, memory: str | Sequence[str], seeds: int, tune_seeds: int) -> list[str]:
        """Finds what is wrong with any kind before the first is trained."""
        kinds: list[str] = []
        for name in memory.split(",") if isinstance(memory, str) else memory:
            settings = self._settings(printable(name.strip()), next(iter(self.grid)), 0)
            # Only a cluster's workers need have the GPU.
            with Agent(self._task, settings=settings | {"device": "cpu"}) as agent:
                kinds.append(str(agent.settings["memory"]))
        if not kinds or len(set(kinds)) < len(kinds):
            raise Error(f"--memory must list each kind once, not {', '.join(kinds) or 'nothing'}")
        if "remember" in self._given and "manual" not in kinds and "format" not in self._given:
            raise Error("--remember needs manual among the kinds of memory")
        if len(kinds) * (seeds + len(self.grid) * tune_seeds) > MOST_TRIALS:
            raise Error(f"that is more than the limit of {MOST_TRIALS:,} runs")
        return kinds

    def tuning_scores(
        self, kinds: list[str], seeds: int, run: Runner
    ) -> dict[str, dict[str, float]]:
        trials = {
            (kind, label): [
                self._trial(Path("tuning", kind, urllib.parse.quote(label, "=,[]")), kind, label, s)
                for s in range(MOST_SEEDS, MOST_SEEDS + seeds)
            ]
            for label in self.grid
            for kind in kinds
            if label
        }
        self.finish([trial for own in trials.values() for trial in own], run)
        scores: dict[str, dict[str, float]] = {kind: {} for kind in kinds}
        for (kind, label), own in trials.items():
            scores[kind][label] = statistics.fmean(map(_core.late_mean, _curves(own, "steps")))
        return scores

    def final(self, kind: str, label: str, seed: int, episodes: int) -> Trial:
        return self._trial(Path(kind), kind, label, seed, episodes)

    def finish(self, trials: list[Trial], run: Runner) -> None:
        for trial in trials:
            trial.check_folder(self._found)
        waiting = [trial for trial in trials if trial.result() is None]
        say = logging.getLogger("peephole").info
        if trials:
            say("%d of %d runs are finished.", len(trials) - len(waiting), len(trials))
        with contextlib.closing(run(waiting)) as finished:
            for count, trial in enumerate(finished, len(trials) - len(waiting) + 1):
                say("%d of %d: %s", count, len(trials), printable(str(trial.folder)))

    def _trial(self, folder: Path, kind: str, label: str, seed: int, episodes: int = 0) -> Trial:
        settings = self._settings(kind, label, seed)
        return Trial(
            self._task, self._out / folder / f"seed-{settings['seed']}", settings, episodes
        )

    def _settings(self, kind: str, label: str, seed: int) -> dict[str, Value]:
        own: dict[str, Value] = {"memory": kind, "seed": self._first_seed + seed}
        settings = self._given | self.grid[label] | own
        return {k: v for k, v in settings.items() if k != "remember" or kind == "manual"}


def _curves(trials: list[Trial], against: str) -> list[_core.Curve]:
    return [_core.Curve(*series(read_metrics(t.folder), against, "mean_return")) for t in trials]


def _summary(trials: list[Trial]) -> dict[str, Any]:
    returns = [(trial.result() or {})["mean_return"] for trial in trials]
    seconds = [series(read_metrics(t.folder), "steps", "seconds")[1][-1:] or [0] for t in trials]
    bands = {against: _core.band_of(_curves(trials, against)) for against in ("steps", "seconds")}
    return _estimate(_core.bootstrap_mean(returns)) | {
        "returns": returns,
        "seconds": statistics.median(last for [last] in seconds),
        "curves": {
            against: {key: getattr(band, key) for key in ("x", "mean", "low", "high")}
            for against, band in bands.items()
        },
    }


def _estimate(estimate: _core.Estimate) -> dict[str, Any]:
    return {"mean": estimate.mean, "interval": estimate.interval}


def _verdict(kinds: list[dict[str, Any]], seeds: int) -> str:
    """Also gives each kind its distance `behind` the best."""
    best = max(kinds, key=lambda kind: kind["mean"])
    beaten: list[str] = []
    level: list[str] = []
    for kind in kinds:
        lead = _core.bootstrap_difference(best["returns"], kind["returns"])
        kind["behind"] = None if kind is best else _estimate(lead)
        if kind is not best:
            clear = _core.clearly_above(best["returns"], kind["returns"], len(kinds))
            (beaten if clear else level).append(kind["memory"])
    sentence = f"The best mean return is that of {best['memory']}, {best['mean']:.4g}."
    if beaten:
        sentence += f" It is clearly above {', '.join(beaten)}."
    if level:
        sentence += (
            f" With {seeds} seed{'s' * (seeds > 1)} it cannot be told from {', '.join(level)}."
        )
    return sentence
