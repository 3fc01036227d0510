"""Reads the rows that a rule is to decide, and writes them out again with its actions."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray

from peephole import _core, storage
from peephole.errors import Error
from peephole.tables.database import literal, quoted
from peephole.tables.loading import Loader, Wanted
from peephole.tables.log import open_log
from peephole.tables.sources import Request
from peephole.tables.writing import require_new_table, write_query


class NewRows:
    """`settings` are those of an audit, which say how to read text. With `whole`, it can write."""

    def __init__(
        self,
        database: tuple[DuckDBPyConnection, Path],
        log: object,
        rule: _core.Rule,
        settings: _core.Settings,
        missing: Sequence[str],
        *,
        whole: bool,
    ) -> None:
        self._connection, scratch = database
        values = {key: str(value) for key, value in settings.values}
        unit, episode, time, terminal = rule.order
        ordering = [name for name in (unit, *episode, time, terminal) if name]
        named = [*rule.columns, *ordering]
        keys = frozenset(name.casefold() for name in named)
        request = Request(
            keys,
            frozenset(name.casefold() for name in ordering),
            whole or not named,
            values["decimal"],
            values["encoding"] or None,
        )
        self.warnings: list[str] = []
        _, self._sources = open_log(self._connection, log, request, scratch, self.warnings)
        # A rule of one action reads no column, but the rows must still be counted.
        named = named or [column[0] for column in self._sources[0].columns if column[0]][:1]
        if not named:
            raise Error(f"{self._sources[0].name} has no column with a name")
        wanted = Wanted(
            named=named,
            all_others=False,
            numbers=[terminal],
            ids=[unit, *episode],
            action="",
            time=time or None,
            decimal=values["decimal"],
            date_format=values["date_format"] or None,
            missing=[*rule.missing, *missing],
            categorical=[name for name, use in rule.columns.items() if use == "name"],
        )
        loader = Loader(self._connection, self._sources, wanted)
        loader.names |= {name.casefold(): name for name in named}
        loader.load()
        self.frame = loader.records
        self.warnings += dict.fromkeys(own for source in self._sources for own in source.warnings)
        self.warnings += loader.warnings

    def write(self, path: Path, added: _core.Series) -> NDArray[np.bool_]:
        """Every named column, and then `added`. Returns which rows it wrote: no empty one."""
        parts = []
        for source in self._sources:
            columns = [column for column in source.columns if column[0]]
            if any(name.casefold() == added.name for name, _, _ in columns):
                raise Error(f"{source.name} has a column {added.name} already. Rename or drop it.")
            selected = ", ".join(_selected(path, *column) for column in columns)
            parts.append(f"SELECT {selected} FROM {source.clause}")
        given = " UNION ALL BY NAME ".join(parts)
        filled = self._connection.execute(
            f"SELECT trim(concat(*COLUMNS(*))) != '' AS filled FROM ({given})"
        ).fetchnumpy()["filled"]
        codes = {"peephole_code": added.codes, "peephole_filled": filled}
        self._connection.register("peephole_codes", codes)
        label = f"([{', '.join(map(literal, added.labels))}][peephole_code + 1])"
        query = (
            f"SELECT given.*, {_selected(path, added.name, label, 'VARCHAR')} "
            f"FROM ({given}) AS given POSITIONAL JOIN peephole_codes WHERE peephole_filled"
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        with storage.temporary_folder(path.parent) as folder:
            write_query(self._connection, query, folder / "rows", path)
            require_new_table(path)
            (folder / "rows").rename(path)
        return np.asarray(filled, np.bool_)


def _selected(path: Path, name: str, value: str, kind: str) -> str:
    """In what a spreadsheet may open, a text that it would run as a formula gets an apostrophe."""
    if path.suffix.lower() in (".csv", ".tsv"):
        name = _core.inert(name)
        if kind == "VARCHAR" or kind.startswith("ENUM"):
            text = f"({value})::VARCHAR"
            formula = rf"regexp_matches({text}, '^\s*[=+@-]')"
            number = rf"regexp_full_match({text}, '\s*[+-][\d.,\s]*([eE][+-]?\d+)?')"
            value = f"CASE WHEN {formula} AND NOT {number} THEN '''' || {text} ELSE {text} END"
    return f"{value} AS {quoted(name)}"
