"""Reads whatever a user may give as a log."""

import dataclasses
import os
from pathlib import Path

from peephole import _core
from peephole.errors import Error
from peephole.tables import minari_log, sources
from peephole.tables.database import database
from peephole.tables.loading import Loader, Wanted
from peephole.tables.roles import Roles


@dataclasses.dataclass(frozen=True)
class Log:
    records: _core.Records
    columns: list[str]
    roles: Roles
    files: list[Path]
    """Empty for a frame or a dataset."""
    warnings: list[str]


def read_log(log: object, roles: Roles, settings: _core.Settings) -> Log:
    """`settings` are those of an audit, which say how to read text."""
    values = {key: str(value) for key, value in settings.values}
    wanted = _wanted(roles, values["decimal"], values["date_format"] or None)
    files: list[Path] = []
    with database() as (connection, scratch):
        if minari_log.is_minari(log):
            opened = [sources.open_frame(connection, minari_log.minari_columns(log), "the dataset")]
        elif isinstance(log, str | os.PathLike | list | tuple):
            given = list(log) if isinstance(log, list | tuple) else [log]
            if not given or not all(isinstance(path, str | os.PathLike) for path in given):
                raise Error("a list of logs must hold paths. Join frames into one first.")
            files = sources.files_of(given)
            named, encoding = {name.casefold() for name in wanted.named}, values["encoding"] or None
            opened = [
                sources.open_file(connection, path, named, encoding, scratch) for path in files
            ]
        else:
            opened = [sources.open_frame(connection, log, "the frame")]
        loader = Loader(connection, opened, wanted)
        loader.load()
    names = loader.names
    return Log(loader.records, [*names.values()], roles.spelled_as(names), files, loader.warnings)


def _wanted(roles: Roles, decimal: str, date_format: str | None) -> Wanted:
    own = roles.columns
    return Wanted(
        named=[name for names in own.values() for name in names],
        all_others=roles.tests_all_others,
        numbers=own["reward"] + own["propensity"] + own["available"] + own["terminal"],
        ids=own["unit"] + own["episode"],
        action=own["action"][0],
        time=next(iter(own["time"]), None),
        decimal=decimal,
        date_format=date_format,
    )
