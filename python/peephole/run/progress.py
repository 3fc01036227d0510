"""Progress on standard error: a bar on a terminal, and otherwise a line now and then."""

import contextlib
import math
import sys
import time
from collections.abc import Callable, Iterator

from peephole.errors import one_line
from peephole.process.signals import silence_lost_output

# Takes how much is done, and a function for the remark beside it. Cheap to call at any rate.
Show = Callable[[int, Callable[[], str]], None]
# Prints a line at once, which stays above any bar.
Say = Callable[[str], None]

SECONDS_BETWEEN_FRAMES = 0.2
SECONDS_BETWEEN_LINES = 5


@contextlib.contextmanager
def progress_display(unit: str, done: int, total: int, *, shown: bool) -> Iterator[Show]:
    with progress_with_lines(unit, done, total, shown=shown) as (show, _):
        yield show


@contextlib.contextmanager
def progress_with_lines(
    unit: str, done: int, total: int, *, shown: bool
) -> Iterator[tuple[Show, Say]]:
    if not shown:
        yield lambda *_: None, lambda _: None
    elif sys.stderr.isatty():
        with _bar(unit, done, total) as (draw, say), _paced(draw, SECONDS_BETWEEN_FRAMES) as show:
            yield show, _plainly(say)
    else:

        def line(count: int, remark: str) -> None:
            end = f" of {max(count, total):,}" if total else ""  # the last rollout is completed
            print(f"{count:,}{end} {unit}  {remark}".rstrip(), file=sys.stderr)

        with _paced(line, SECONDS_BETWEEN_LINES) as show:
            yield show, _plainly(lambda text: print(text, file=sys.stderr))


def training_remark(metrics: dict[str, float]) -> str:
    speed = f"{metrics['steps_per_second']:,.0f} steps/s"
    if math.isnan(metrics["mean_return"]):
        return speed
    return f"mean return {metrics['mean_return']:.4g}  {speed}"


def _plainly(say: Say) -> Say:
    def say_plainly(text: str) -> None:
        silence_lost_output([2])
        say(one_line(text))

    return say_plainly


@contextlib.contextmanager
def _paced(draw: Callable[[int, str], None], seconds: float) -> Iterator[Show]:
    """Draws at most once in `seconds`, and once more at the end."""
    due = time.monotonic() + seconds
    undrawn: tuple[int, Callable[[], str]] | None = None

    def show(done: int, remark: Callable[[], str]) -> None:
        nonlocal due, undrawn
        undrawn = done, remark
        if (now := time.monotonic()) >= due:
            due, undrawn = now + seconds, None
            silence_lost_output([2])  # a run may outlive its terminal
            draw(done, remark())

    yield show
    if undrawn is not None:
        silence_lost_output([2])
        draw(undrawn[0], undrawn[1]())


@contextlib.contextmanager
def _bar(unit: str, done: int, total: int) -> Iterator[tuple[Callable[[int, str], None], Say]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    with Progress(
        BarColumn(),
        TextColumn("{task.completed:,} " + unit),
        TimeRemainingColumn(compact=True),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        auto_refresh=False,  # a thread of its own would contend for the GIL with the task
        redirect_stdout=False,
        redirect_stderr=False,
    ) as bar:
        row = bar.add_task("", total=total or None, completed=done)

        def draw(count: int, remark: str) -> None:
            bar.update(row, completed=count, description=remark, refresh=True)

        yield draw, lambda text: bar.console.out(text, highlight=False)
