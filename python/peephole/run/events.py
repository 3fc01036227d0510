"""Metrics as TensorBoard events."""

import contextlib
import importlib.util
import math
import os
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from peephole.errors import Error, missing_package


def require_tensorboard() -> None:
    if importlib.util.find_spec("tensorboard") is None:
        raise missing_package("writing TensorBoard events", "tensorboard")


@contextlib.contextmanager
def event_writer(folder: Path, steps: int) -> Iterator[Callable[[Mapping[str, float]], None]]:
    """Gives a function that records one update of a run that stands at `steps`."""
    require_tensorboard()
    from tensorboard.compat.proto.event_pb2 import Event, SessionLog
    from tensorboard.summary.writer.record_writer import RecordWriter

    path = folder / f"events.out.tfevents.{time.time_ns()}.{os.getpid()}"

    def write(event: Event) -> None:
        event.wall_time = time.time()
        with _writing(path):
            RecordWriter(file).write(event.SerializeToString())

    def record(metrics: Mapping[str, float]) -> None:
        event = Event(step=metrics["steps"])
        for name, value in metrics.items():
            if name != "steps" and math.isfinite(value):
                event.summary.value.add(tag=name, simple_value=value)
        write(event)

    with _writing(path):
        folder.mkdir(parents=True, exist_ok=True)
        file = path.open("wb", buffering=0)
    with file:
        write(Event(file_version="brain.Event:2"))
        # TensorBoard then drops what a killed run recorded after its last checkpoint.
        write(Event(step=steps + 1, session_log=SessionLog(status=SessionLog.START)))
        yield record


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror}") from error
