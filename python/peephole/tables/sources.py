"""A file, a sheet or a frame as something that a query can select from."""

import dataclasses
import glob
from collections.abc import Mapping, Sequence
from pathlib import Path

from duckdb import DuckDBPyConnection

from peephole.errors import Error
from peephole.tables.database import literal, quoted

MAX_COLUMNS = 20_000
PLAIN_FILE = "hive_partitioning = false, compression = 'uncompressed'"
"""Options that keep DuckDB from reading anything into a text file's path."""
_SAVED_INDEX = "__index_level_"  # pandas' name in Arrow and Parquet for an index that has none


@dataclasses.dataclass(frozen=True)
class Request:
    """What a reader has to know of the user's options. Names are in lower case."""

    named: frozenset[str]
    whole: frozenset[str]
    """Those of `named` that must stay one column, even if their values are nested."""
    all_others: bool
    decimal: str
    encoding: str | None

    def wants(self, name: str) -> bool:
        """Whether the column is to be read, by its own name or that of what it is a part of."""
        key = name.casefold()
        # A name that was given with its commas is in pieces until the header is known.
        if "," in key or '"' in key:
            pieces = {piece.strip() for piece in key.replace('"', "").split(",")} - {""}
            if pieces <= {own.replace('"', "") for own in self.named}:
                return True
        return self.all_others or any(key == own or is_part(key, own) for own in self.named)

    def names_part_of(self, name: str) -> bool:
        return any(is_part(own, name.casefold()) for own in self.named)

    def touches(self, name: str) -> bool:
        return self.wants(name) or self.names_part_of(name)


@dataclasses.dataclass
class Source:
    name: str
    clause: str
    """What follows FROM."""
    columns: list[tuple[str, str, str]]
    """For each, its name to the user, its name in a query, and DuckDB's type."""
    first_number: int = 1
    padded_clause: str | None = None
    """The same text file, where a row may stop short."""
    nested: set[str] = dataclasses.field(default_factory=set)
    """The names, in lower case, of the objects and lists whose parts became columns."""
    warnings: list[str] = dataclasses.field(default_factory=list)
    discrete: dict[str, int] = dataclasses.field(default_factory=dict)
    """The columns that are known to hold a Discrete space's values, each with their number."""
    rows: int | None = None
    """If they can be counted without reading them."""

    @property
    def lenient_clause(self) -> str:
        return self.padded_clause or self.clause

    def derive(self, values: Mapping[str, str]) -> None:
        """Gives each of these expressions a name in queries."""
        if not values:
            return
        added = ", ".join(f"{value} AS {alias}" for alias, value in values.items())
        self.clause = f"(SELECT *, {added} FROM {self.clause})"
        if self.padded_clause is not None:
            self.padded_clause = f"(SELECT *, {added} FROM {self.padded_clause})"


def is_part(name: str, of: str) -> bool:
    return name.startswith((f"{of}.", f"{of}["))


def check_width(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise Error(f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}")


def path_literal(path: Path) -> str:
    return literal(glob.escape(str(path.absolute())))


def described(
    connection: DuckDBPyConnection, name: str, clause: str, names: Sequence[str] | None = None
) -> Source:
    """Of typed columns. `names` are the user's, where DuckDB was given others."""
    rows = connection.execute(f"DESCRIBE FROM {clause}").fetchall()
    check_width(name, len(rows))
    columns = []
    for own, row in zip(names or [row[0] for row in rows], rows, strict=True):
        column, kind = quoted(row[0]), row[1]
        if kind == "INTERVAL":
            # DuckDB calls 30 days a month, and then 12 of those a year of 365.25 days.
            column = f"to_microseconds(epoch_us({column}))"
        columns.append(("" if own.startswith(_SAVED_INDEX) else tidy(own), column, kind))
    return Source(name, clause, columns)


def tidy(name: str) -> str:
    """A column's name on one line."""
    return " ".join(name.split())
