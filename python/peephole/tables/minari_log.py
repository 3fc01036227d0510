"""A Minari dataset as columns."""

import importlib.util
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peephole.errors import Error, blamed, missing_package

PREFIX = "minari:"
ROLES = {"episode": "episode", "time": "step", "terminal": "terminal"}
MAX_PART_SIZE = 256


def is_minari(source: object) -> bool:
    named = isinstance(source, str) and source.startswith(PREFIX)
    return named or type(source).__name__ == "MinariDataset"


def minari_columns(source: Any) -> dict[str, NDArray[Any]]:
    """Of a dataset, or of "minari:ID" if it is on this machine. Images are left out."""
    if importlib.util.find_spec("minari") is None:
        raise missing_package("a Minari dataset", "'minari[hdf5]'")
    import minari

    parts: dict[str, list[NDArray[Any]]] = {}
    with blamed("the Minari dataset could not be read"):
        if isinstance(source, str):
            source = minari.load_dataset(source.removeprefix(PREFIX), download=False)
        for episode in source.iterate_episodes():
            steps = len(episode.rewards)
            values = {
                "episode": np.full(steps, episode.id),
                "step": np.arange(steps),
                "observation": episode.observations,
                "action": episode.actions,
                "reward": episode.rewards,
                "terminal": episode.terminations,
                "info": episode.infos or {},
            }
            for name, column in _columns(values, ""):
                # Observations and infos also have an entry for the state at the end.
                parts.setdefault(name, []).append(column[:steps])
    if not parts:
        raise Error("the Minari dataset has no episodes")
    columns = {name: np.concatenate(pieces) for name, pieces in parts.items()}
    return {name: column for name, column in columns.items() if len(column) == len(columns["step"])}


def _columns(value: Any, name: str) -> Iterator[tuple[str, NDArray[Any]]]:
    if isinstance(value, dict | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _columns(item, f"{name}.{key}" if name else str(key))
        return
    array = np.asarray(value)
    if array.dtype.kind not in "biuf" or not array.ndim or not 0 < array[:1].size <= MAX_PART_SIZE:
        return
    flat = array.reshape(len(array), -1)
    for place, column in enumerate(flat.T):
        yield f"{name}[{place}]" if flat.shape[1] > 1 else name, column
