"""Runs trials on this machine: one by one in this process, or several at once in others."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

import cloudpickle

from peephole.errors import Error
from peephole.experiments.trial import Trial

BAD_INPUT = 2


def run_here(trials: Sequence[Trial], jobs: int) -> Generator[Trial, None, None]:
    """Yields each as it finishes. When it ends for any reason, those under way save and stop."""
    if min(jobs, len(trials)) <= 1:
        for trial in trials:
            trial.run()
            yield trial
        return
    # A child stops when this pipe closes, as it also does if this process is killed.
    lifeline, held = os.pipe()
    pool = ThreadPoolExecutor(jobs)
    try:
        for done in as_completed([pool.submit(_in_a_child, own, lifeline) for own in trials]):
            yield done.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        os.close(held)
        pool.shutdown()
        os.close(lifeline)


def _in_a_child(trial: Trial, lifeline: int) -> Trial:
    child = subprocess.run(
        [sys.executable, "-P", "-c", f"import {__name__}; {__name__}.serve({lifeline})"],
        input=pickle.dumps(sys.path) + cloudpickle.dumps(trial),
        stderr=subprocess.PIPE,
        pass_fds=[lifeline],
        process_group=0,
        check=False,
    )
    if child.returncode != 0:
        said = child.stderr.decode(errors="replace").strip()[-2000:]
        cause = said if child.returncode > 0 else f"it was ended by signal {-child.returncode}"
        raise Error(f"the run in {trial.folder} failed: {cause}")
    return trial


def serve(lifeline: int) -> None:
    def stop_with_the_parent() -> None:
        os.read(lifeline, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    threading.Thread(target=stop_with_the_parent, daemon=True).start()
    try:
        sys.path[:] = pickle.load(sys.stdin.buffer)
        pickle.load(sys.stdin.buffer).run()
    except (Error, OSError, KeyboardInterrupt) as error:
        print(str(error) or "it was stopped", file=sys.stderr)
        sys.exit(BAD_INPUT)
