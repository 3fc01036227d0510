"""A column that holds more than numbers: dates, labels, or numbers that were misread."""

import itertools
import re
import unicodedata
from collections.abc import Callable

import duckdb
import numpy as np

from peephole import _core
from peephole.errors import Error
from peephole.tables import spellings

_NUMERAL = re.compile(r"(?!\d+\.\d+\.\d{4})[-+$€£( ]*\d[\d.,\s']*[-%$€£)]?")
"""With any separators, units and accountant's signs, but not a date with points."""
_DATE_OR_DURATION = re.compile(r"\d{4}\D+\d|\d\D+\d{4}|\d:\d|\d\D+\d+\D+\d|\d\D{3,}\d|\d days?")
"""Every one has this in it, unless its pattern is given."""
_FLAGS = dict.fromkeys(("0", "false", "no"), "0") | dict.fromkeys(("1", "true", "yes"), "1")
_NO_TIME = np.iinfo(np.int64).min


class Texts:
    """Works on each different text once. They are in the order in which they came."""

    def __init__(self, series: _core.Series, records: _core.DataFrame) -> None:
        self.name, self._texts, self._codes = series.name, series.labels, series.codes
        self._records = records

    def check_for_numbers(self, decimal: str, *, required: bool) -> str | None:
        """Raises, or returns a warning, so that numbers do not pass for text unremarked."""
        other = "," if decimal == "." else "."
        stray = self._first(lambda text: not _core.is_numeral(text, decimal, required))
        if stray is None:
            return None
        cause = f"{self._cited(stray)} is not a number"
        if all(_core.is_numeral(text, other, required) for text in self._texts):
            mark = "comma" if other == "," else "point"
            advice = f"If the {mark} is a decimal mark, pass --decimal '{other}'."
            if all(re.search(r"[.,]\d{3}$", text) for text in self._texts if other in text):
                advice += " If it groups thousands, save the file without it."
            raise Error(f"{cause}. {advice}")
        advice = "If it marks a missing value, declare it with --missing."
        if required:
            raise Error(f"{cause}. {advice}")
        uses = np.bincount(self._codes + 1, minlength=len(self._texts) + 1)[1:]
        numerals = [_NUMERAL.fullmatch(text) is not None for text in self._texts]
        if 2 * uses[numerals].sum() <= uses.sum():
            return None
        return f"{cause}, so the column was read as text, without an order. {advice}"

    def as_times(
        self, connection: duckdb.DuckDBPyConnection, date_format: str | None, *, required: bool
    ) -> _core.Series | None:
        ways = spellings.dates("t", date_format)
        if not required and date_format is None and not _DATE_OR_DURATION.search(self._texts[0]):
            return None
        # Most columns are ruled out by their first texts.
        fitting = ways
        for texts in (self._texts[:100], self._texts):
            _hold(connection, texts)
            fitting = [way for way in fitting if _first_where(connection, f"{way} IS NULL") is None]
            if not fitting and not required:
                return None
        if not fitting:
            misfit = _first_where(connection, f"coalesce({', '.join(ways)}) IS NULL")
            if misfit is None:
                misfit = _first_where(connection, f"{ways[0]} IS NULL")
            raise Error(
                f"{self._cited(misfit or 0)} is no number, and no date written as the others are. "
                "--date-format takes a pattern such as '%d/%m/%Y %H:%M'."
            )
        for way in fitting[1:2]:
            if (twofold := _first_where(connection, f"{fitting[0]} != {way}")) is not None:
                raise Error(
                    f"{self._cited(twofold)} could have the day or the month first. "
                    "Pass --date-format, as in '%d/%m/%Y' or '%m/%d/%Y %H:%M'."
                )
        in_seconds = spellings.dates("t", date_format, "epoch")[ways.index(fitting[0])]
        return self._times(connection, fitting[0], in_seconds)

    def as_labels(self, *, exact: bool) -> _core.Series:
        """Sorted, so that the order of the rows does not matter."""
        keys = self._texts if exact else _folded(self._texts)
        if not exact and all(key in _FLAGS for key in keys):
            keys = [_FLAGS[key] for key in keys]
        labels: list[str] = []
        by_text = np.full(len(keys) + 1, -1, np.int32)
        order = sorted(range(len(keys)), key=keys.__getitem__)
        for _, group in itertools.groupby(order, keys.__getitem__):
            places = list(group)
            for place in places:
                by_text[place] = len(labels)
            labels.append(min(self._texts[place] for place in places))
        return _core.Series.of_names(self.name, by_text[self._codes], labels)

    def _times(
        self, connection: duckdb.DuckDBPyConnection, in_micro: str, in_seconds: str
    ) -> _core.Series:
        nano = spellings.nanoseconds("t")
        query = f"SELECT {in_micro} AS micro, {nano} AS nano, {in_seconds} AS seconds FROM texts"
        parts = connection.execute(query).fetchnumpy()
        ticks, per_second = np.asarray(parts["micro"], np.int64), 10**6
        if np.abs(ticks).max() < 2**63 // 1000:
            ticks, per_second = ticks * 1000 + np.asarray(parts["nano"], np.int64), 10**9
        seconds = np.append(np.asarray(parts["seconds"], np.float64), np.nan)[self._codes]
        return _core.Series.of_times(
            self.name, np.append(ticks, _NO_TIME)[self._codes], per_second, seconds
        )

    def _first(self, condition: Callable[[str], bool]) -> int | None:
        return next((place for place, text in enumerate(self._texts) if condition(text)), None)

    def _cited(self, place: int) -> str:
        """Where a text first is, and what it is."""
        row = int(np.argmax(self._codes == place))
        return f'{self._records.place(row)}: {self.name} "{self._texts[place][:60]}"'


def _folded(texts: list[str]) -> list[str]:
    """One spelling for those that differ in letter case, or in how Unicode stores their letters."""
    first: dict[str, str] = {}
    forms = [unicodedata.normalize("NFKC", text).lower() for text in texts]
    for text, form in sorted(zip(map(str.lower, texts), forms, strict=True)):
        first.setdefault(form, text)
    return [first[form] for form in forms]


def _hold(connection: duckdb.DuckDBPyConnection, texts: list[str]) -> None:
    """Makes the table `texts`. DuckDB takes one long text far faster than a list of short ones."""
    connection.execute(
        "CREATE OR REPLACE TABLE texts AS SELECT unnest(string_split(?, chr(10))) AS t",
        ["\n".join(text.replace("\n", " ") for text in texts)],
    )


def _first_where(connection: duckdb.DuckDBPyConnection, condition: str) -> int | None:
    found = connection.execute(f"SELECT rowid FROM texts WHERE {condition} LIMIT 1").fetchone()
    return None if found is None else int(found[0])
