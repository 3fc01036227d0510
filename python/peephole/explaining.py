"""Looks into a trained agent: what it attends to, what its memory needs, and what that holds."""

import logging
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from peephole import _core, storage
from peephole.envs.tasks import TaskLike, find_task
from peephole.errors import Error, one_line
from peephole.report.paths import check_report_path
from peephole.results.explanation import Findings, PieceLossData, cost_text, explanation_data
from peephole.run.evaluation import evaluation_settings
from peephole.run.guard import stoppable
from peephole.run.metrics import read_metrics
from peephole.run.progress import SECONDS_BETWEEN_LINES
from peephole.run.saved import SavedRun, named_encoder, stored_task
from peephole.settings import PathLike, completed, overrides

REPORT = "explanation.html"
MAX_TRACE_STEPS = 300
STEPS_FOR_EACH_INPUT = 12_000


class Explanation:
    """`str` gives it in short, and `data` its figures, as `--json` does."""

    def __init__(self, findings: Findings, report: Path) -> None:
        self.data = explanation_data(findings, report)

    def __str__(self) -> str:
        lines = _piece_table(self.data.get("remembers", []))  # a pickle of 0.1 has no such key
        if ablation := self.data["withholding"]:
            needed = [loss["name"] for loss in ablation["each"] if loss["matters"]]
            lines.append(
                f"The memory needs: {', '.join(needed)}."
                if needed
                else "No single input was shown to be needed by the memory."
            )
        if decoder := self.data["decoder"]:
            lines.append(
                f"Memory {'clearly helps' if decoder['memory_wins'] else 'does not clearly help'} "
                f"to decode what is hidden: an error of {decoder['with_memory']:.3g} with it, and "
                f"{decoder['without_memory']:.3g} without."
            )
        return "\n".join([*map(one_line, lines), f"The report is {self.data['report']}"])


@stoppable()
def explain(
    folder: PathLike,
    out: PathLike | None = None,
    *,
    task: "TaskLike | None" = None,
    episodes: int | None = None,
    decoder_steps: int = 30_000,
    seed: int = 0,
    sample: bool = False,
    settings: Mapping[str, object] | None = None,
) -> Explanation:
    """Writes one HTML report on the run in `folder`.

    `episodes` are played for each input that is ablated, and the decoder learns from
    `decoder_steps`. With 0, either part is left out. `settings` may change the task's parameters,
    `ppo.envs` and `eval.max_steps`.
    """
    from peephole.report.explain import explain_report

    report = Path(folder, REPORT) if out is None else Path(out)
    if not 0 <= decoder_steps <= 10**7 or 0 < decoder_steps < 1000:
        raise Error(f"--decoder-steps must be 0, or from 1,000 to 10 million, not {decoder_steps}")
    if episodes is not None and (episodes < 0 or episodes == 1):
        raise Error(f"--episodes must be 0, or at least 2, not {episodes}")
    if encoder := named_encoder(Path(folder)):  # it also says so if this is no run folder
        raise Error(f"explain cannot look into a network with the PyTorch encoder {encoder}")
    check_report_path(report)
    run, metrics = SavedRun(Path(folder)), read_metrics(Path(folder))
    stored = run.settings()
    found = find_task(stored_task(stored) if task is None else task)
    if episodes is None:
        length = (metrics[-1].get("mean_length") if metrics else None) or STEPS_FOR_EACH_INPUT
        episodes = max(8, min(400, round(STEPS_FOR_EACH_INPUT / length)))
    asked = {
        "task.id": found.id,
        "eval.episodes": episodes or 1,
        "seed": seed,
        "eval.sample": sample,
    }
    changes = overrides(found, settings, {})
    subject = run.policy, found, evaluation_settings(found, stored, changes, asked, same_task=True)

    say = logging.getLogger("peephole").info
    remembers = stored.get("memory") != "none"
    pixels = any(part.kind == _core.Kind.IMAGE for part in run.policy.spaces.observation)
    trace, ablation, decoding = _core.trace_episode(*subject, MAX_TRACE_STEPS), None, None
    if remembers and not pixels and episodes > 0:
        say("Ablating each input for %d episodes. --episodes 0 leaves this out.", episodes)
        ablation = _core.ablate_each(*subject, _counter(say))
    if remembers and trace[0].scene.pixels.size > 0 and decoder_steps > 0:
        say("Training the decoder on %s steps.", f"{decoder_steps:,}")
        decoding = _core.decode(*subject, decoder_steps)
    whole = dict(
        _core.configure(found, [*completed(found, stored).items(), ("task.id", found.id)]).values
    )
    findings = Findings(
        whole, found, metrics, trace, episodes, ablation, decoding, run.policy.remembers
    )
    storage.write(report, storage.Kind.REPORT, explain_report(findings))
    return Explanation(findings, report)


def _piece_table(pieces: list[PieceLossData]) -> list[str]:
    if not pieces:
        return []
    rows = [["remembers", "from step", "blanking it costs", "blanking its variable costs"]]
    for own in pieces:
        costs = [cost_text(own["blanked"]), cost_text(own["variable_blanked"])]
        rows.append([one_line(own["text"]), f"{own['steps']:,}", *costs])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    shown = widths if pieces[0]["blanked"] else widths[:2]
    return ["  ".join(map(str.ljust, row, shown)).rstrip() for row in rows]


def _counter(say: Callable[..., None]) -> Callable[[int, int], None]:
    said_at = time.monotonic()

    def count(done: int, total: int) -> None:
        nonlocal said_at
        if time.monotonic() > said_at + SECONDS_BETWEEN_LINES:
            said_at = time.monotonic()
            say("%d of at most %d inputs", done, total)

    return count
