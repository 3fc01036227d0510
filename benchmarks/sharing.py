"""How default runs share two cores: with each other, with busy programs, and beside a release.

    taskset -c 0,1 python benchmarks/sharing.py [--release OTHER/.venv/bin/python] [--pairs 5]

Each figure is a ratio of steps a second, from runs that alternate. A pair during which other
programs took over a tenth of a core is shown as disturbed, and is not counted.
"""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

# It reads a line once it is ready, so that runs begin together, and then trains for a fixed time.
RUN = """
import sys, peephole
agent = peephole.Agent(sys.argv[1], memory="full", threads=int(sys.argv[2]))
print(flush=True)
sys.stdin.readline()
agent.learn(1e9, lambda metrics: metrics["seconds"] < float(sys.argv[3]))
print(agent.metrics["steps"] / agent.metrics["seconds"])
"""
DEFAULT_THREADS = 0


def speeds(python: str, asked: argparse.Namespace, threads: int, count: int = 1) -> list[float]:
    words = [python, "-P", "-c", RUN, asked.task, str(threads), str(asked.seconds)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    runs = [subprocess.Popen(words, **pipes) for _ in range(count)]
    for run in runs:
        run.stdout.readline()
    for run in runs:
        run.stdin.close()
    found = [float(run.stdout.read()) for run in runs]
    for run in runs:
        run.wait()
    return found


@contextlib.contextmanager
def busy_cores() -> Iterator[None]:
    loops = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def others_seconds() -> float:
    """The processor time that all but this program and its children have taken."""
    user, nice, system, *_, stolen = map(int, Path("/proc/stat").read_text().split()[1:9])
    return (user + nice + system + stolen) / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


def undisturbed(measure: Callable[[], float], pairs: int) -> list[float]:
    ratios = []
    for _ in range(pairs):
        began, before = time.monotonic(), others_seconds()
        ratio = measure()
        load = (others_seconds() - before) / (time.monotonic() - began)
        print(f"  {ratio:.2f}" + f", disturbed by {load:.2f} cores" * (load > 0.1), flush=True)
        ratios += [ratio] * (load <= 0.1)
    return ratios or [float("nan")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", help="The Python of an environment that has a release.")
    parser.add_argument("--task", default="cartpole-novel")
    parser.add_argument("--pairs", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=1.5)
    parser.add_argument("--only", nargs="+", choices=["two", "busy", "alone"])
    asked = parser.parse_args()
    ours = sys.executable

    def two() -> float:
        """The slower of two default runs at once, over the mean of two on one thread each."""
        single = statistics.fmean(speeds(ours, asked, 1, count=2))
        return min(speeds(ours, asked, DEFAULT_THREADS, count=2)) / single

    def busy() -> float:
        """Beside two busy loops, a default run over one on one thread."""
        with busy_cores():
            return speeds(ours, asked, DEFAULT_THREADS)[0] / speeds(ours, asked, 1)[0]

    def alone() -> float:
        """A run on two threads, over the release's."""
        return speeds(ours, asked, 2)[0] / speeds(asked.release, asked, 2)[0]

    measures: list[Callable[[], float]] = [two, busy, alone] if asked.release else [two, busy]
    for measure in measures:
        if asked.only is None or measure.__name__ in asked.only:
            ratios = undisturbed(measure, asked.pairs)
            spread = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
            print(f"{spread}  {measure.__doc__}", flush=True)


if __name__ == "__main__":
    main()
