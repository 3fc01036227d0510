"""Deals a log that is too long for memory into random parts, which DuckDB reads one by one."""

import dataclasses
import math

from duckdb import DuckDBPyConnection

from peephole.tables.database import about
from peephole.tables.roles import Roles
from peephole.tables.sources import Source

MIN_GROUPS = 200
"""The units or episodes that a part must have."""


@dataclasses.dataclass(frozen=True)
class Part:
    rows: int
    """Of the whole log."""
    count: int
    dealt: str
    """What is kept whole: units, episodes or rows."""
    columns: list[str]
    """Those that identify one of them."""
    independent: bool
    """Whether no unit is in two parts."""
    number: int = 0

    def others(self) -> list["Part"]:
        return [dataclasses.replace(self, number=number) for number in range(1, self.count)]

    def warning(self) -> str:
        return (
            f"The log has {self.rows:,} rows, and {100 / self.count:.3g}% of its {self.dealt} were "
            "drawn to test the candidates on. To test on more, raise the setting max_rows."
        )

    def narrow(self, sources: list[Source], seed: int) -> None:
        for source in sources:
            key = _key(source, self.columns) or "row_number() OVER ()"
            lot = f"hash(hash({key}, {seed})) % {self.count}"
            source.clause = (
                f"(SELECT * FROM (SELECT *, {lot} AS peephole_lot FROM {source.clause}) "
                f"WHERE peephole_lot = {self.number})"
            )
            source.name = f"a sample of {source.name}"


def first_part(
    connection: DuckDBPyConnection, sources: list[Source], roles: Roles, most: int
) -> Part | None:
    """Episodes stay whole, so there are no parts if they are few, or if no column names them."""
    unit, episode = roles.columns["unit"], roles.columns["episode"]
    rows = sum(source.rows or 0 for source in sources)
    if rows <= most or any(source.rows is None for source in sources):
        return None
    if not episode and (roles.columns["terminal"] or len(sources) > 1):
        return None
    count = math.ceil(rows / most)
    if unit and _distinct(connection, sources, unit) >= MIN_GROUPS * count:
        return Part(rows, count, "units", unit, independent=True)
    if not episode:
        return Part(rows, count, "rows", [], independent=not unit)
    if _distinct(connection, sources, unit + episode) >= MIN_GROUPS * count:
        return Part(rows, count, "episodes", unit + episode, independent=not unit)
    return None


def _key(source: Source, columns: list[str]) -> str:
    held = {name.casefold(): value for name, value, _ in source.columns}
    return ", ".join(held[name.casefold()] for name in columns)


def _distinct(connection: DuckDBPyConnection, sources: list[Source], columns: list[str]) -> int:
    keys = (f"SELECT hash({_key(own, columns)}) AS key FROM {own.clause}" for own in sources)
    with about(sources[0].name):
        query = f"SELECT approx_count_distinct(key) FROM ({' UNION ALL '.join(keys)})"
        return int(connection.execute(query).fetchall()[0][0])
