"""Gives each column of some sources its type, and hands it to the library."""

import dataclasses
import re
from collections.abc import Iterable, Sequence

import duckdb

from peephole import _core
from peephole.errors import Error
from peephole.tables import spellings
from peephole.tables.database import about, fetch
from peephole.tables.sources import Source
from peephole.tables.texts import Texts

SAMPLE_ROWS = 2048
EXACT_WHOLE_NUMBERS = 2**53


@dataclasses.dataclass(frozen=True)
class Wanted:
    """Which columns to read, by their names in any letter case, and how."""

    named: Sequence[str]
    all_others: bool
    numbers: Iterable[str]
    ids: Iterable[str]
    action: str
    time: str | None
    decimal: str
    date_format: str | None


class Loader:
    def __init__(
        self, connection: duckdb.DuckDBPyConnection, sources: list[Source], wanted: Wanted
    ) -> None:
        self._connection, self._sources, self._wanted = connection, sources, wanted
        self.warnings: list[str] = []
        self.records = _core.Records()
        self._numbers = {name.casefold() for name in wanted.numbers}
        self._ids = {name.casefold() for name in wanted.ids}
        self._headers = [self._header(source) for source in sources]
        self.names = self._choose()
        """Each column as the first source with it spells it, by its name in lower case."""

    def load(self) -> None:
        """Reads as numbers what the first rows suggest, and again as text whatever was not."""
        numeric = self._fill(list(self.names), None, f"LIMIT {SAMPLE_ROWS}")
        texts = [key for key in self.names if key not in numeric]
        numeric = self._fill(list(self.names), set(texts), "")
        for source, rows in zip(self._sources, self._counts, strict=True):
            self.records.add_source(source.name, rows, source.first_number)
        for place, key in enumerate(self.names):
            if key in numeric:
                self.records.add_column(
                    self.names[key], fetch(self._connection, f"c{place}", "log")
                )
            elif key in texts:
                self._add_text(key, f"c{place}")
        if late := [key for key in self.names if key not in numeric and key not in texts]:
            self._fill(late, set(late), "")
            for place, key in enumerate(late):
                self._add_text(key, f"c{place}")

    def _header(self, source: Source) -> dict[str, tuple[str, str, str]]:
        header: dict[str, tuple[str, str, str]] = {}
        named = {name.casefold() for name in self._wanted.named}
        for column in source.columns:
            key = column[0].casefold()
            if key in header and (self._wanted.all_others or key in named):
                raise Error(f"{source.name} has two columns called {column[0]}. Rename one.")
            if key:  # a frame's index is saved without a name
                header[key] = column
        for name in self._wanted.named:
            if name.casefold() not in header:
                nearest = _core.nearest(name, [column[0][:200] for column in header.values()])
                raise Error(f'{source.name} has no column "{name}"; the nearest is "{nearest}"')
        return header

    def _choose(self) -> dict[str, str]:
        named = {name.casefold() for name in self._wanted.named}
        names: dict[str, str] = {}
        for header in self._headers:
            for key, column in header.items():
                if self._wanted.all_others or key in named:
                    names.setdefault(key, column[0])
        for key, name in names.items():
            if lacking := [
                s for s, h in zip(self._sources, self._headers, strict=True) if key not in h
            ]:
                self.warnings.append(f"{name} is not in {lacking[0].name}, so it is missing there.")
        return names

    def _fill(self, keys: list[str], texts: set[str] | None, limit: str) -> set[str]:
        """Makes the table `log` of these columns, and returns those that held only numbers."""
        texts = texts or set()
        types = [f"c{n} {'VARCHAR' if key in texts else 'DOUBLE'}" for n, key in enumerate(keys)]
        self._connection.execute(f"CREATE OR REPLACE TABLE log ({', '.join(types)})")
        self._counts = []
        for source, header in zip(
            self._sources[: 1 if limit else None], self._headers, strict=False
        ):
            values = []
            for key in keys:
                _, column, kind = header.get(key, ("", "NULL::VARCHAR", "VARCHAR"))
                number = spellings.number(
                    column, kind, self._wanted.decimal, flags=key in self._numbers
                )
                if kind == "VARCHAR" and key in {*self._ids, self._wanted.action.casefold()}:
                    padded = spellings.padded_number(column)
                    number = f"CASE WHEN {padded} THEN {spellings.NOT_A_NUMBER} ELSE {number} END"
                values.append(spellings.raw(column, kind) if key in texts else number)
            self._counts.append(self._insert(source, ", ".join(values), limit))
        numeric = set()
        for place, key in enumerate(keys):
            largest = EXACT_WHOLE_NUMBERS if key in self._ids else spellings.NOT_A_NUMBER
            odd = f"FROM log WHERE abs(c{place}) >= {largest} AND NOT isnan(c{place}) LIMIT 1"
            if key not in texts and not self._connection.execute(odd).fetchall():
                numeric.add(key)
        return numeric

    def _insert(self, source: Source, values: str, limit: str) -> int:
        with about(source.name):
            try:
                query = f"INSERT INTO log SELECT {values} FROM {source.clause} {limit}"
                return int(self._connection.execute(query).fetchall()[0][0])
            except duckdb.InvalidInputException as error:
                short = re.search(
                    r"Line: (\d+).*?Columns: (\d+) Found: (\d+)", str(error), re.DOTALL
                )
                if source.padded_clause is None or not short or int(short[3]) > int(short[2]):
                    raise
                self.warnings.append(
                    f"{source.name}: line {short[1]} stops short of the last column, as others "
                    "may. What they lack was read as missing."
                )
                source.clause, source.padded_clause = source.padded_clause, None
        return self._insert(source, values, limit)

    def _add_text(self, key: str, column: str) -> None:
        name = self.names[key]
        with about(name):
            texts = Texts(self._connection, column, name, self.records)
            if key not in self._ids and key != self._wanted.action.casefold():
                try:
                    if self._add_unless_labels(key, texts):
                        return
                except Error as error:
                    if key in {own.casefold() for own in self._wanted.named}:
                        raise
                    self.warnings.append(f"{error} For now it was read as text.")
            # Ids can differ by letter case alone. Other labels that do are one label.
            texts.add_as_labels(exact=key in self._ids)

    def _add_unless_labels(self, key: str, texts: Texts) -> bool:
        if warning := texts.check_for_numbers(self._wanted.decimal, required=key in self._numbers):
            self.warnings.append(warning)
        is_time = key == (self._wanted.time or "").casefold()
        return texts.add_as_dates(self._wanted.date_format, required=is_time)
