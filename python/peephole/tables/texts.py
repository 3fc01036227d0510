"""A column that holds more than numbers: dates, labels, or numbers that were misread."""

import duckdb
import numpy as np

from peephole import _core
from peephole.errors import Error
from peephole.tables import spellings
from peephole.tables.database import fetch


class Texts:
    """Works on the table `texts`, which has each different text of the column of `log` once."""

    def __init__(
        self, connection: duckdb.DuckDBPyConnection, column: str, name: str, records: _core.Records
    ) -> None:
        self._connection, self._column, self._name, self._records = (
            connection,
            column,
            name,
            records,
        )
        connection.execute(
            f"CREATE OR REPLACE TABLE texts AS SELECT {column} AS spelled, "
            f"{spellings.text(column, 'VARCHAR')} AS t, min(rowid) AS place, count(*) AS uses "
            f"FROM log WHERE {column} IS NOT NULL GROUP BY {column} ORDER BY place"
        )

    def check_for_numbers(self, decimal: str, *, required: bool) -> str | None:
        """Raises, or returns a warning, so that numbers do not pass for text unremarked."""
        other = "," if decimal == "." else "."
        ours, theirs = (
            f"isinf({spellings.number('t', 'VARCHAR', mark, flags=required)})"
            for mark in (decimal, other)
        )
        cause = f"{self._first(ours)} is not a number"
        if not self._first(theirs):
            mark = "comma" if other == "," else "point"
            advice = f"If the {mark} is a decimal mark, pass --decimal '{other}'."
            if not self._first(
                f"contains(t, '{other}') AND NOT regexp_matches(t, '[.,]\\d{{3}}$')"
            ):
                advice += " If it groups thousands, save the file without it."
            raise Error(f"{cause}. {advice}")
        if required:
            raise Error(cause)
        numeral = "regexp_matches(t, '^[-+$€£ ]*\\d[\\d.,\\s'']*[%$€£]?$')"
        dotted_date = "regexp_matches(t, '^\\d+\\.\\d+\\.\\d{4}')"
        mostly = f"sum(uses) FILTER ({numeral} AND NOT {dotted_date}) > sum(uses) / 2"
        found = self._connection.execute(f"SELECT {mostly} FROM texts WHERE t IS NOT NULL")
        consequence = "so the column was read as text, without an order."
        return f"{cause}, {consequence}" if found.fetchall()[0][0] else None

    def add_as_dates(self, date_format: str | None, *, required: bool) -> bool:
        ways = spellings.dates("t", date_format)
        fitting = [way for way in ways if not self._first(f"{way} IS NULL")]
        if len(fitting) > 1 and (twofold := self._first(f"{fitting[0]} != {fitting[1]}")):
            raise Error(
                f"{twofold} could have the day or the month first. "
                "Pass --date-format, as in '%d/%m/%Y' or '%m/%d/%Y %H:%M'."
            )
        if fitting:
            self._add(fitting[0], None)
        elif required:
            misfit = self._first(f"coalesce({', '.join(ways)}) IS NULL")
            raise Error(
                f"{misfit or self._first(f'{ways[0]} IS NULL')} is no number, and no date written "
                "as the others are. --date-format takes a pattern such as '%d/%m/%Y %H:%M'."
            )
        return bool(fitting)

    def add_as_labels(self, *, exact: bool) -> None:
        label = "t" if exact else "lower(t)"
        true, false = "lower(t) IN ('1', 'true', 'yes')", "lower(t) IN ('0', 'false', 'no')"
        if not exact and not self._first(f"NOT ({true} OR {false})"):
            label = f"({true})"
        query = (
            f"SELECT min(t) AS v FROM texts WHERE t IS NOT NULL GROUP BY {label} ORDER BY {label}"
        )
        labels = self._connection.execute(query).fetchnumpy()["v"].tolist()
        rank = f"dense_rank() OVER (ORDER BY {label} NULLS LAST) - 1"
        self._add(f"CASE WHEN t IS NOT NULL THEN {rank} END", labels)

    def _add(self, value: str, labels: list[str] | None) -> None:
        by_text = np.append(fetch(self._connection, value, "texts ORDER BY place"), np.nan)
        spelled = "SELECT spelled FROM texts ORDER BY place"
        self._connection.execute(f"CREATE OR REPLACE TYPE spelling AS ENUM ({spelled})")
        code = f"coalesce(enum_code({self._column}::spelling)::BIGINT, -1)"
        codes = fetch(self._connection, code, "log").astype(int)
        self._records.add_column(self._name, by_text[codes], labels, labels is None)

    def _first(self, condition: str) -> str | None:
        """Where the first text that meets the condition is, and what it is."""
        query = f"SELECT place, t FROM texts WHERE t IS NOT NULL AND {condition} LIMIT 1"
        for place, text in self._connection.execute(query).fetchall():
            return f'{self._records.place(place)}: {self._name} "{text[:60]}"'
        return None
