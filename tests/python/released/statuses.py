"""The exit statuses."""

import operator
import signal
import sys
import time
from pathlib import Path

from released.cases import TINY_FLAGS, started

keeps = operator.eq


def describe():
    Path("faulty.py").write_text(
        "import gymnasium\ngymnasium.register('Faulty-v0', lambda: 1 / 0)\n"
    )
    statuses = {
        "--version": _status("--version"),
        "python -m peephole, with -h": _status("-h", program=[sys.executable, "-m", "peephole"]),
        "a command's --help": _status("train", "--help"),
        "an unknown flag": _status("tasks", "--no-such-flag"),
        "bad input": _status("train", "tmaze", "--out=bad", "--set=ppo.gamma=2"),
        "a faulty task": _status("train", "faulty:Faulty-v0", "--out=bad"),
        "Ctrl-C": _status_after(signal.SIGINT),
        "SIGTERM": _status_after(signal.SIGTERM),
    }
    return {"exit status": statuses}


def _status(*words, **options):
    with started(*words, **options) as process:
        process.communicate(timeout=60)
    return process.returncode


def _status_after(number):
    metrics = Path(number.name, "metrics.jsonl")
    with started("train", "tmaze", "--out", number.name, "--steps=1e12", *TINY_FLAGS) as process:
        deadline = time.monotonic() + 60
        while not (metrics.exists() and metrics.stat().st_size):
            assert process.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.01)
        process.send_signal(number)
        process.communicate(timeout=60)
    return process.returncode
