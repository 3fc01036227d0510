"""The memory paper's Atari runs, in order. Each writes its curve to docs/atari as it goes.

A run whose curve is complete is skipped, and an interrupted one goes on from its folder in --out.
A name that is listed again trains on to the larger budget. A run with a source needs that
one's folder in --out, so to repeat it, delete the curves of its sources too.
"""

import argparse
import csv
import math
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from matplotlib import pyplot, ticker
from resident import last_update, megabytes

DOCS = Path(__file__).parent.parent / "docs"
EVERY = 50_000  # steps between the points of a curve
GAMES = {
    "flickering-pong": "ALE/Pong-v5 --set task.flicker=0.5",
    "pong": "ALE/Pong-v5",
    "space-invaders": "ALE/SpaceInvaders-v5",
    "breakout": "ALE/Breakout-v5",
}


class Point(NamedTuple):
    steps: float
    seconds: float
    score: float
    resident_mb: float


class Run(NamedTuple):
    game: str
    kind: str
    arguments: str
    steps: int
    goal: float = math.inf
    preset: str = "atari-steady"
    stop: float = math.inf  # a step at which it is cut short
    source: str = ""  # the kind of run, of the same game, whose weights it starts from

    @property
    def file(self) -> Path:
        return DOCS / "atari" / f"{self.game}-{self.kind}.csv"

    def curve(self) -> list[Point]:
        lines = self.file.read_text().splitlines()[1:] if self.file.exists() else []
        return [Point(*map(float, row)) for row in csv.reader(lines)]

    def earlier_steps(self) -> float:
        """Those of its source, and of that one's sources."""
        for run in RUNS:
            if (run.game, run.kind) == (self.game, self.source):
                return run.earlier_steps() + run.curve()[-1].steps
        return 0

    def ends_at(self, point: Point) -> bool:
        return point.steps >= min(self.steps, self.stop) or point.score >= self.goal


LIFTED = "--set ppo.reward_clip_until=1.2M"
FOUR_HEADS = "--set net.attention_heads=4"
# Games of 200 steps, in which the first serve is one of two or three, not one of 23.
OPENINGS = (
    "--set task.max_num_frames_per_episode=800"
    " --set ppo.learning_rate=3e-4 --set ppo.learning_rate_schedule=constant"
)
WHOLE_GAMES = "--set task.max_num_frames_per_episode=108000 --set ppo.learning_rate=3e-4"
RUNS = [
    # A noisy curve's first crossing flatters, so the goals lie above the paper's scores.
    Run("breakout", "score", "", 6_000_000, 360, "atari-score"),
    Run("space-invaders", "score", LIFTED, 6_000_000, preset="atari-score"),
    Run("space-invaders", "score", LIFTED, 10_000_000, preset="atari-score"),
    Run(
        "flickering-pong",
        "four-heads",
        FOUR_HEADS,
        10_000_000,
        preset="atari-score",
        stop=5_980_000,
    ),
    Run("flickering-pong", "openings", OPENINGS, 3_000_000, source="four-heads"),
    Run("flickering-pong", "score", WHOLE_GAMES, 6_000_000, 20.2, "atari-score", source="openings"),
    Run("flickering-pong", "one-head", "", 6_000_000, preset="atari-score", stop=2_500_000),
    Run("breakout", "lifted", LIFTED, 6_000_000, preset="atari-score", stop=1_980_000),
    Run("flickering-pong", "attention", "", 10_000_000, goal=20.0),
    Run("flickering-pong", "stack", "--memory stack --set net.stack=8", 3_000_000),
    Run("flickering-pong", "full", "--memory full", 3_000_000),
    Run("pong", "attention", "", 6_000_000, goal=20.8),
    Run("pong", "stack", "--memory stack", 2_000_000),
    Run("space-invaders", "one-head", "--set net.attention_heads=1", 2_000_000),
    Run("space-invaders", "four-heads", FOUR_HEADS, 2_000_000),
    Run("space-invaders", "full", "--memory full", 2_000_000),
    Run("breakout", "attention", "", 2_000_000),
]


def latest(folder: Path, resident: float) -> Point | None:
    last = last_update(folder)
    if last.get("mean_return") is None:
        return None
    return Point(last["steps"], round(last["seconds"]), last["mean_return"], round(resident, 1))


def record(run: Run, point: Point) -> None:
    """Keeps the latest point of each stretch, and drops what a resumed run will play again."""
    earlier = [old for old in run.curve() if old.steps // EVERY < point.steps // EVERY]
    rows = [",".join(f"{value:.8g}" for value in row) for row in (*earlier, point)]
    run.file.parent.mkdir(exist_ok=True)
    run.file.write_text("\n".join([",".join(Point._fields), *rows, ""]))


def train(run: Run, folder: Path, threads: int, precision: str) -> None:
    command = [sys.executable, "-m", "peephole", "train", *GAMES[run.game].split()]
    command += [*run.arguments.split(), f"--steps={run.steps}", f"--threads={threads}"]
    command += [f"--preset={run.preset}", f"--set=net.precision={precision}"]
    if run.source:
        command += ["--from", str(folder.with_name(f"{run.game}-{run.source}"))]
    resident = 0.0
    with subprocess.Popen([*command, "--out", folder, "--resume"]) as process:
        while process.poll() is None:
            resident = megabytes(process.pid, "VmRSS")
            time.sleep(5)
            if point := latest(folder, resident):
                record(run, point)
                if run.ends_at(point):
                    if point.steps < run.steps:
                        process.terminate()  # which saves
                    return
    sys.exit(f"{folder.name} stopped early")


def confirm(folder: Path) -> None:
    """On 100 fresh games, with sampled actions as in training."""
    command = [sys.executable, "-m", "peephole", "eval", str(folder), "--seed=1000"]
    subprocess.run([*command, "--sample", "--no-both-ways"], check=True)


def report() -> None:
    longest = {run.file: run for run in RUNS}
    curves = {run: curve for run in longest.values() if (curve := run.curve())}
    games = list(dict.fromkeys(run.game for run in curves))
    size = (4 * max(len(games), 1.5), 3.2)
    figure, panels = pyplot.subplots(1, len(games), figsize=size, layout="tight", squeeze=False)
    print("| game | memory | score | steps | minutes | resident MB |\n" + "|---" * 6 + "|")
    for run, curve in curves.items():
        own_steps, seconds, scores, resident = zip(*curve, strict=True)
        earlier = run.earlier_steps()
        steps = [earlier + step for step in own_steps]
        print(
            f"| {run.game} | {run.kind} | {scores[-1]:.1f} | {steps[-1] / 1e6:.1f}M "
            f"| {seconds[-1] / 60:.0f} | {min(resident):.0f} to {max(resident):.0f} |"
        )
        panel = panels[0, games.index(run.game)]
        panel.plot(steps, scores, label=run.kind)
        panel.set(title=run.game, xlabel="steps", ylabel="mean of the last 100 games")
        panel.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))
        panel.legend(loc="lower right", fontsize="x-small", ncols=2)
    figure.savefig(DOCS / "images" / "atari.png", dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="how the names of the runs begin")
    parser.add_argument("--out", type=Path, default=Path("runs/atari"))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--precision", choices=["f32", "bf16"], default="f32")
    options = parser.parse_args()
    for run in RUNS:
        if run.file.stem.startswith(options.only) and not any(map(run.ends_at, run.curve())):
            train(run, options.out / run.file.stem, options.threads, options.precision)
            confirm(options.out / run.file.stem)
    report()


if __name__ == "__main__":
    main()
