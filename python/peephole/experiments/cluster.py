"""Runs trials on a Ray cluster that is up already. Its machines need share no folder with ours."""

import contextlib
import dataclasses
import logging
import os
import socket
import urllib.parse
from collections.abc import Generator, Iterator, Sequence

from peephole import _core
from peephole.errors import Error, describe, missing_package, printable
from peephole.experiments.trial import Trial
from peephole.storage import temporary_folder

# How often a trial starts again after its worker or its machine has died.
RETRIES = 3
CONNECT_SECONDS = 10


@contextlib.contextmanager
def connected(address: str) -> Iterator[None]:
    """A connection that the program has made itself is used as it is."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ModuleNotFoundError as error:
        raise missing_package("--ray", "ray") from error
    with contextlib.ExitStack() as stack:
        if not ray.is_initialized():
            try:
                _knock(address)
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
            except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
                raise Error(f"cannot join Ray at {printable(address)}: {error}") from error
            stack.callback(ray.shutdown)
        yield


def _knock(address: str) -> None:
    """Ray would try a wrong address for minutes, and for some it would start a cluster."""
    if address == "auto":
        return
    place = urllib.parse.urlsplit(address if "://" in address else f"//{address}")
    if not place.hostname or not place.port:
        raise ValueError("the address must be HOST:PORT, ray://HOST:PORT or auto")
    socket.create_connection((place.hostname, place.port), CONNECT_SECONDS).close()


def run_on_ray(trials: Sequence[Trial]) -> Generator[Trial, None, None]:
    """Yields each once its files are here."""
    import ray

    remote = ray.remote(_files_of)
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    waiting, unmet = {}, set()
    for trial in trials:
        needs = {
            "num_cpus": max(1, int(str(trial.settings["threads"]))),
            "num_gpus": int(str(trial.settings.get("device")).startswith("cuda")),
        }
        if not any(
            node.get("CPU", 0) >= needs["num_cpus"] and node.get("GPU", 0) >= needs["num_gpus"]
            for node in nodes
        ):
            unmet.add((needs["num_cpus"], needs["num_gpus"]))
        waiting[remote.options(max_retries=RETRIES, **needs).remote(trial)] = trial
    try:
        # A cluster that scales up starts machines only for tasks that are waiting.
        for cpus, gpus in sorted(unmet):
            logging.getLogger("peephole").warning(
                "A run needs %d CPUs and %d GPUs, which no machine of the cluster has yet. "
                "Waiting for one to join; Ctrl-C gives up.",
                cpus,
                gpus,
            )
        while waiting:
            [done], _ = ray.wait([*waiting])
            trial = waiting.pop(done)
            try:
                files = ray.get(done)
            except ray.exceptions.RayError as error:
                cause = getattr(error, "cause", error)
                said = str(cause) if isinstance(cause, Error) else describe(cause)
                raise Error(f"the run for {trial.folder} failed on Ray: {said}") from None
            _core.replace_run(trial.folder, files)
            yield trial
    finally:
        for running in waiting:
            ray.cancel(running)


def _files_of(trial: Trial) -> dict[str, bytes]:
    # Ray chooses the GPU, and shows the worker only that one.
    device = {"device": "cuda"} if str(trial.settings.get("device")).startswith("cuda") else {}
    with temporary_folder() as folder:
        dataclasses.replace(trial, folder=folder, settings=trial.settings | device).run()
        return {path.name: path.read_bytes() for path in folder.iterdir()}
