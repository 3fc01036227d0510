"""Reads whatever a user may give as a log."""

import dataclasses
import os
from pathlib import Path

from peephole import _core
from peephole.errors import Error
from peephole.tables import minari_log, paths
from peephole.tables.database import database
from peephole.tables.files import open_files
from peephole.tables.frames import open_frame
from peephole.tables.loading import Loader, Wanted
from peephole.tables.roles import Roles
from peephole.tables.sources import Request, Source, is_part

_MAY_BE_NESTED = ("observation", "candidates")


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
    request = _request(roles, values["decimal"], values["encoding"] or None)
    files: list[paths.File] = []
    warnings: list[str] = []
    with database() as (connection, scratch):
        if minari_log.is_minari(log):
            opened = [minari_log.open_dataset(connection, log, request, scratch)]
        elif isinstance(log, str | os.PathLike | list | tuple):
            given = list(log) if isinstance(log, list | tuple) else [log]
            if not given or not all(isinstance(path, str | os.PathLike) for path in given):
                raise Error("a list of logs must hold paths. Join frames into one first.")
            files = paths.files_of(given, warnings)
            opened = open_files(connection, files, request, scratch)
        else:
            opened = [open_frame(connection, log, "the frame", request, scratch)]
        roles = _with_parts(roles, opened)
        wanted = _wanted(roles, values["decimal"], values["date_format"] or None)
        loader = Loader(connection, opened, wanted)
        loader.load()
    warnings += dict.fromkeys(warning for source in opened for warning in source.warnings)
    names, read = loader.names, list(dict.fromkeys(file.path for file in files))
    return Log(
        loader.records, [*names.values()], roles.spelled_as(names), read, warnings + loader.warnings
    )


def _request(roles: Roles, decimal: str, encoding: str | None) -> Request:
    named = [(role, name.casefold()) for role, own in roles.columns.items() for name in own]
    return Request(
        named=frozenset(name for _, name in named),
        whole=frozenset(name for role, name in named if role not in _MAY_BE_NESTED),
        all_others=roles.tests_all_others,
        decimal=decimal,
        encoding=encoding,
    )


def _with_parts(roles: Roles, sources: list[Source]) -> Roles:
    """The name of an object or a list stands for those of its parts that have no other role."""
    nested = {key for source in sources for key in source.nested}
    held = {column[0].casefold(): column[0] for source in sources for column in source.columns}
    taken = {name.casefold() for own in roles.columns.values() for name in own}
    columns = dict(roles.columns)
    for role in _MAY_BE_NESTED:
        columns[role] = []
        for name in roles.columns[role]:
            whole = name.casefold()
            if whole not in nested or whole in held:
                columns[role].append(name)
            if whole in nested:
                parts = [key for key in held if is_part(key, whole) and key not in taken]
                columns[role] += [held[key] for key in parts]
                taken.update(parts)
    return dataclasses.replace(roles, columns=columns)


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
