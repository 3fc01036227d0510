"""Streams the columns of some sources into the library's table, which gives each its type."""

import dataclasses
import re
from collections.abc import Iterable, Sequence

import duckdb

from peephole import _core
from peephole.errors import Error
from peephole.tables import spellings
from peephole.tables.database import about
from peephole.tables.sources import Source
from peephole.tables.texts import Texts

OPENING_ROWS = 2048
MAX_STREAMED = 48
"""DuckDB reserves room for a million rows of each column that it streams."""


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
    missing: Sequence[str] = ()
    categorical: Sequence[str] = ()
    codes_are_names: bool = True
    threads: int = 0


class Loader:
    def __init__(
        self, connection: duckdb.DuckDBPyConnection, sources: list[Source], wanted: Wanted
    ) -> None:
        self._connection, self._sources, self._wanted = connection, sources, wanted
        self.warnings: list[str] = []
        self.records = _core.DataFrame()
        self._named = {name.casefold() for name in wanted.named}
        self._categorical = {name.casefold() for name in wanted.categorical}
        self._uses = {
            name.casefold(): use
            for use, names in (
                (_core.Use.TIME, [wanted.time or ""]),
                (_core.Use.ACTION, [wanted.action]),
                (_core.Use.CATEGORY, wanted.categorical),
                (_core.Use.ID, wanted.ids),
                (_core.Use.QUANTITY, wanted.numbers),
            )
            for name in names
        }
        self._headers = [self._header(source) for source in sources]
        self.names = self._choose()
        """Each column as the first source with it spells it, by its name in lower case."""

    def load(self) -> None:
        """One pass, and another over the columns in which a name came after many numbers."""
        self._connection.execute("SET arrow_large_buffer_size = true")
        # So that DuckDB's other threads can read ahead.
        self._connection.execute("SET streaming_buffer_size = '64MB'")
        readers, counts = self._read(list(self.names), as_text=False)
        for source, rows in zip(self._sources, counts, strict=True):
            self.records.add_source(source.name, rows, source.first_number)
        late = [key for key, reader in readers.items() if reader.must_read_again]
        if late:
            readers |= self._read(late, as_text=True)[0]
        last = []
        for key in self.names:
            series, warnings = readers.pop(key).finish()
            self.warnings += warnings
            comes_last = False
            if series.type is _core.SeriesType.NAME:
                comes_last = self._opens_with_numbers(key, series, counts[0])
                series = self._settled(key, series)
            elif key in self._categorical:
                series = series.as_names()
            if comes_last:
                last.append(series)
            else:
                self.records.add_column(series)
        for series in last:
            self.records.add_column(series)

    def _header(self, source: Source) -> dict[str, tuple[str, str, str]]:
        header: dict[str, tuple[str, str, str]] = {}
        for column in source.columns:
            key = column[0].casefold()
            if key in header and (self._wanted.all_others or key in self._named):
                raise Error(f"{source.name} has two columns called {column[0]}. Rename one.")
            if key:  # a frame's index is saved without a name
                header[key] = column
        for name in self._wanted.named:
            if name.casefold() not in header:
                nearest = _core.nearest(name, [column[0][:200] for column in header.values()])
                raise Error(f'{source.name} has no column "{name}"; the nearest is "{nearest}"')
        return header

    def _choose(self) -> dict[str, str]:
        names: dict[str, str] = {}
        for header in self._headers:
            for key, column in header.items():
                if self._wanted.all_others or key in self._named:
                    names.setdefault(key, column[0])
        for key, name in names.items():
            if lacking := [
                s for s, h in zip(self._sources, self._headers, strict=True) if key not in h
            ]:
                self.warnings.append(f"{name} is not in {lacking[0].name}, so it is missing there.")
        return names

    def _read(
        self, keys: list[str], *, as_text: bool
    ) -> tuple[dict[str, _core.SeriesReader], list[int]]:
        """A filled reader for each of these columns, and the number of rows in each source."""
        wanted = self._wanted
        notation = _core.Notation(wanted.decimal, list(wanted.missing), wanted.codes_are_names)
        readers = {
            key: _core.SeriesReader(self.names[key], self._use(key), notation, as_text)
            for key in keys
        }
        carriers = {}
        for key in keys:
            kinds = {spellings.carrier(header[key][2]) for header in self._headers if key in header}
            carriers[key] = "VARCHAR" if as_text or len(kinds) > 1 else kinds.pop()
        counts: list[int] = []
        for source, header in zip(self._sources, self._headers, strict=True):
            values = [
                spellings.carried(*header[key][1:], carriers[key], wanted.decimal)
                if key in header
                else f"NULL::{carriers[key]}"
                for key in keys
            ]
            read = self._stream if len(keys) <= MAX_STREAMED else self._stream_in_groups
            with about(source.name):
                counts.append(read(source, values, list(readers.values()), sum(counts)))
            for reader in readers.values():
                reader.next_source()
        return readers, counts

    def _stream(
        self, source: Source, values: list[str], readers: list[_core.SeriesReader], earlier: int
    ) -> int:
        rows = 0
        while True:
            query = f"SELECT {', '.join(values)} FROM {source.clause}"
            try:
                relation = self._connection.sql(f"{query} OFFSET {rows}" if rows else query)
                stream = relation.__arrow_c_stream__()
                read, failure = _core.read_arrow_stream(
                    stream, readers, earlier + rows, self._wanted.threads
                )
                rows += read
            except duckdb.InvalidInputException as error:
                failure = str(error)
            if not failure:
                return rows
            self._allow_short_rows(source, failure)

    def _stream_in_groups(
        self, source: Source, values: list[str], readers: list[_core.SeriesReader], earlier: int
    ) -> int:
        """From a copy in DuckDB, so that the source is still parsed only once."""
        names = [f"staged{place}" for place in range(len(values))]
        selected = ", ".join(f"{value} AS {own}" for value, own in zip(values, names, strict=True))
        try:
            self._connection.execute(
                f"CREATE OR REPLACE TABLE staged AS SELECT {selected} FROM {source.clause}"
            )
        except duckdb.InvalidInputException as error:
            self._allow_short_rows(source, str(error))
            return self._stream_in_groups(source, values, readers, earlier)
        staged, rows = Source(source.name, "staged", []), 0
        for first in range(0, len(names), MAX_STREAMED):
            group = slice(first, first + MAX_STREAMED)
            rows = self._stream(staged, names[group], readers[group], earlier)
        return rows

    def _allow_short_rows(self, source: Source, failure: str) -> None:
        """Raises `failure` unless that mends it."""
        short = re.search(r"Line: (\d+).*?Columns: (\d+) Found: (\d+)", failure, re.DOTALL)
        if source.padded_clause is None or not short or int(short[3]) > int(short[2]):
            raise duckdb.InvalidInputException(failure)
        self.warnings.append(
            f"{source.name}: line {short[1]} stops short of the last column, as others "
            "may. What they lack was read as missing."
        )
        source.clause, source.padded_clause = source.padded_clause, None

    def _use(self, key: str) -> _core.Use:
        return self._uses.get(key, _core.Use.VALUE)

    def _opens_with_numbers(self, key: str, series: _core.Series, first_rows: int) -> bool:
        """Saved answers hold a checksum of the columns in an order in which these come last."""
        opening = series.codes[: min(first_rows, OPENING_ROWS)]
        labels = series.labels[: opening.max(initial=-1) + 1]  # they are numbered as they come
        notation = _core.Notation(self._wanted.decimal, [], codes_are_names=False)
        reader = _core.SeriesReader(series.name, self._use(key), notation, keep_texts=False)
        return all(map(reader.is_number, labels))

    def _settled(self, key: str, series: _core.Series) -> _core.Series:
        """Texts, as times or as labels."""
        texts, use = Texts(series, self.records), self._use(key)
        codes = use in (_core.Use.ID, _core.Use.CATEGORY)
        if not codes and use is not _core.Use.ACTION:
            try:
                if times := self._as_times(texts, use):
                    return times
            except Error as error:
                if key in self._named:
                    raise
                self.warnings.append(f"{error} For now it was read as text.")
        # Codes can differ by letter case alone. Other labels that do are one label.
        return texts.as_labels(exact=codes)

    def _as_times(self, texts: Texts, use: _core.Use) -> _core.Series | None:
        wanted = self._wanted
        if warning := texts.check_for_numbers(wanted.decimal, required=use is _core.Use.QUANTITY):
            self.warnings.append(warning)
        with about(texts.name):
            required = use is _core.Use.TIME
            return texts.as_times(self._connection, wanted.date_format, required=required)
