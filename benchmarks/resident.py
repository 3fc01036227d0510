"""Resident memory of `peephole train`, early in a run and after ten times as many steps."""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from peephole.run.metrics import read_metrics

BUILT_IN = ("tmaze", "cartpole-novel", "pendulum-novel", "warehouse", "traffic")
# The arguments of `peephole train`, and the steps at the first reading.
TASKS = {f"{task} --memory linear": 1_000_000 for task in BUILT_IN} | {
    f"ALE/Pong-v5 --preset paper-atari --memory {kind}": 5_000 for kind in ("attention", "stack")
}


def last_update(run: Path) -> dict[str, float | None]:
    """Empty before the first."""
    metrics = read_metrics(run) if (run / "metrics.jsonl").exists() else []
    return metrics[-1] if metrics else {}


def megabytes(process: int, field: str) -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+) kB", status)[0]) * 1024 / 1e6


def measure(task: str, threads: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        # Longer than the last mark, so that the process is still there to be measured.
        command = [
            "train",
            *task.split(),
            "--out",
            folder,
            "--steps",
            "11M",
            "--threads",
            str(threads),
        ]
        with subprocess.Popen(
            [sys.executable, "-m", "peephole", *command], stderr=subprocess.DEVNULL
        ) as process:
            readings = []
            for mark in (TASKS[task], 10 * TASKS[task]):
                while last_update(Path(folder)).get("steps", 0) < mark:
                    if process.poll() is not None:
                        sys.exit(f"peephole {' '.join(command)} failed")
                    time.sleep(0.5)
                readings.append(f"{megabytes(process.pid, 'VmRSS'):.1f} MB at {mark:,} steps")
            readings.append(f"peak {megabytes(process.pid, 'VmHWM'):.1f} MB")
            process.kill()
    return f"{task}: {', '.join(readings)}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="text that the rows to run contain")
    parser.add_argument("--threads", type=int, default=0)
    options = parser.parse_args()
    for name in TASKS:
        if options.only in name:
            print(measure(name, options.threads), flush=True)
