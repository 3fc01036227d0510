"""Reads whatever a user may give as a log."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path

from duckdb import DuckDBPyConnection

from peephole import _core
from peephole.errors import Error
from peephole.tables import minari_log, paths, provenance
from peephole.tables.database import database
from peephole.tables.files import open_files
from peephole.tables.frames import open_frame
from peephole.tables.loading import Loader, Wanted
from peephole.tables.roles import Roles
from peephole.tables.sampling import Part, first_part
from peephole.tables.sources import Request, Source, is_part

_MAY_BE_NESTED = ("observation", "after", "candidates", "categorical")
_MAX_UNBINNED = {True: 64, False: 8}
"""The whole numbers that `audit` takes one by one, by whether they are in the observation."""


@dataclasses.dataclass(frozen=True)
class Log:
    records: _core.DataFrame
    columns: list[str]
    roles: Roles
    files: list[Path]
    """Empty for a frame or a dataset."""
    warnings: list[str]
    codes_are_names: bool
    missing: Sequence[str]
    part: Part | None
    """If the records are only that."""


def read_log(
    log: object,
    roles: Roles,
    settings: _core.Settings,
    missing: Sequence[str] = (),
    part: Part | None = None,
) -> Log:
    """`settings` are those of an audit, which say how to read text.

    Of a log that is too long for memory it reads `part`, or else the first.
    """
    values = {key: str(value) for key, value in settings.values}
    request = _request(roles, values["decimal"], values["encoding"] or None)
    warnings: list[str] = []
    with database() as (connection, scratch):
        files, opened = open_log(connection, log, request, scratch, warnings)
        header = [column[0] for source in opened for column in source.columns]
        roles = _with_parts(roles.rejoined(header), opened)
        known = _known_codes(roles, opened, files) if values["codes"] == "names" else []
        wanted = _wanted(roles, values, missing, known)
        loader = Loader(connection, opened, wanted)
        roles, columns = roles.spelled_as(loader.names), list(loader.names.values())
        _core.require_few_candidates(columns, roles.options([]))
        if part := part or first_part(connection, opened, roles, int(values["max_rows"])):
            part.narrow(opened, int(values["seed"]))
            warnings.append(part.warning())
        loader.load()
    warnings += dict.fromkeys(warning for source in opened for warning in source.warnings)
    read = list(dict.fromkeys(file.path for file in files))
    return Log(
        loader.records,
        columns,
        roles,
        read,
        warnings + loader.warnings,
        wanted.codes_are_names,
        missing,
        part,
    )


def open_log(
    connection: DuckDBPyConnection,
    log: object,
    request: Request,
    scratch: Path,
    warnings: list[str],
) -> tuple[list[paths.File], list[Source]]:
    if minari_log.is_minari(log):
        return [], [minari_log.open_dataset(connection, log, request, scratch)]
    if not isinstance(log, str | os.PathLike | list | tuple):
        return [], [open_frame(connection, log, "the frame", request, scratch)]
    given = list(log) if isinstance(log, list | tuple) else [log]
    if not given or not all(isinstance(path, str | os.PathLike) for path in given):
        raise Error("a list of logs must hold paths. Join frames into one first.")
    files = paths.files_of(given, warnings)
    return files, open_files(connection, files, request, scratch)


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
    given = [own for role, own in roles.columns.items() if role != "categorical"]
    taken = {name.casefold() for own in given for name in own}
    columns = dict(roles.columns)
    for role in _MAY_BE_NESTED:
        if role == "categorical":  # which goes with any role
            taken.clear()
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


def _known_codes(roles: Roles, sources: list[Source], files: list[paths.File]) -> list[str]:
    """The columns that hold a task's Discrete values, and that as numbers would be binned."""
    seen = {name.casefold() for name in roles.columns["observation"]}
    names = [name for file in files for name in provenance.categorical_columns(file.path)]
    for source in sources:
        for name, count in source.discrete.items():
            if count > _MAX_UNBINNED[name.casefold() in seen]:
                names.append(name)
    ordered = {name.casefold() for name in roles.columns["time"]}
    return [name for name in names if name.casefold() not in ordered]


def _wanted(
    roles: Roles, values: dict[str, str], missing: Sequence[str], codes: list[str]
) -> Wanted:
    own = roles.columns
    return Wanted(
        named=[name for names in own.values() for name in names],
        all_others=roles.tests_all_others,
        numbers=own["reward"] + own["propensity"] + own["available"] + own["terminal"],
        ids=own["unit"] + own["episode"],
        action=own["action"][0],
        time=next(iter(own["time"]), None),
        decimal=values["decimal"],
        date_format=values["date_format"] or None,
        missing=missing,
        categorical=own["categorical"] + codes,
        codes_are_names=values["codes"] == "names",
        threads=int(values["threads"]),
    )
