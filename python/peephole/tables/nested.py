"""Makes columns such as user.device and scores[0] of the objects and lists in a table's cells.

Every kind of nested value is handled as JSON, which DuckDB parses once for all its parts.
"""

import collections
import dataclasses
import json
import re
from typing import Any

from duckdb import DuckDBPyConnection

from peephole.errors import Error
from peephole.tables.database import literal
from peephole.tables.sources import Request, Source, check_width, tidy

MAX_DEPTH = 32
MAX_KEYS = 500
MAX_LIST_VALUES = 256
_CHILDREN = """
WITH cells AS (
    SELECT {cell} AS cell, unnest(range({count})) AS place FROM {clause}
), shapes AS (
    SELECT DISTINCT place,
        CASE WHEN left(cell, 1) IN ('{{', '[') THEN left(cell, 1) ELSE '-' END AS bracket,
        CASE bracket WHEN '{{' THEN json_keys(cell) END AS keys,
        CASE bracket
            WHEN '{{' THEN json_type(cell, '$.*')
            WHEN '[' THEN json_type(cell, '$[*]')[:{longest}]
            ELSE [json_type(cell)]
        END AS kinds
    FROM cells WHERE cell::VARCHAR != 'null'
), children AS (
    SELECT place, bracket, unnest(keys) AS key, unnest(kinds) AS kind,
        unnest(range(len(kinds))) AS position
    FROM shapes
)
SELECT place, bracket, key, min(position) AS first, bool_or(kind IN ('OBJECT', 'ARRAY')),
    bool_or(kind = 'DOUBLE')
FROM children
GROUP BY place, bracket, key, CASE bracket WHEN '[' THEN position END
ORDER BY place, bracket, first, key
"""
"""For each part, the keys and list positions that any row has in it. "-" is a single value."""


@dataclasses.dataclass(frozen=True)
class _Part:
    name: str
    pointer: str
    """Its JSON pointer."""
    order: tuple[int, ...] = ()
    outer_list: "_Part | None" = None
    real: bool = False
    """Whether it holds numbers that are not whole."""
    mixed: bool = False
    """Whether some rows hold an object or a list here, and others a single value."""

    def child(self, key: str | int, place: int) -> "_Part":
        step = str(key).replace("~", "~0").replace("/", "~1")
        outer = self.outer_list
        if isinstance(key, int):
            name, outer = f"{self.name}[{key}]", outer or self
        else:
            name = f"{self.name}.{tidy(key)}" if self.name else tidy(key)
        return _Part(name, f"{self.pointer}/{step}", (*self.order, place), outer)


def open_records(
    connection: DuckDBPyConnection, name: str, clause: str, request: Request
) -> Source:
    """`clause` has a JSON object for each row."""
    source = Source(name, clause, [])
    derived: dict[str, str] = {}
    source.columns = _Splitter(connection, source, request, "json", "").columns(derived)
    source.derive(derived)
    if not source.columns:
        raise Error(f"{name} is empty")
    keys = {column[0].casefold() for column in source.columns}
    single = connection.execute(f"FROM {clause} LIMIT 2").fetchall()[1:] == []
    if (single and (source.nested or source.warnings)) or "[0]" in keys:
        raise Error(
            f"{name} does not hold a JSON object for each row. Save it as JSON Lines or as one "
            "list of objects, as pandas does with orient='records'."
        )
    return source


def split(connection: DuckDBPyConnection, source: Source, request: Request) -> None:
    """Replaces each nested column by its parts."""
    splits = {
        place
        for place, (name, _, _) in enumerate(source.columns)
        if request.names_part_of(name)
        or (name and request.wants(name) and name.casefold() not in request.whole)
    }
    texts = [place for place in sorted(splits) if source.columns[place][2] == "VARCHAR"]
    examples = _bracketed_texts(connection, source, texts)
    columns: list[tuple[str, str, str]] = []
    derived: dict[str, str] = {}
    for place, column in enumerate(source.columns):
        if place in splits and (value := _as_json(source, *column, examples.get(place, ""))):
            columns += _Splitter(connection, source, request, value, column[0]).columns(derived)
            check_width(source.name, len(columns))
        else:
            columns.append(column)
    source.columns = columns
    source.derive(derived)


def _bracketed_texts(
    connection: DuckDBPyConnection, source: Source, places: list[int]
) -> dict[int, str]:
    """For those of these columns that have one, a text with something in brackets."""
    if not places:
        return {}
    picks = ", ".join(
        f"max(CASE WHEN (prefix({column}, '{{') OR prefix({column}, '[')) "
        f"AND strlen({column}) > 2 THEN {column} END)"
        for column in (source.columns[place][1] for place in places)
    )
    [texts] = connection.execute(f"SELECT {picks} FROM {source.lenient_clause}").fetchall()
    return {place: text for place, text in zip(places, texts, strict=True) if text}


def _as_json(source: Source, name: str, column: str, kind: str, example: str) -> str | None:
    if kind == "JSON":
        return f"json({column})"
    if kind.startswith(("STRUCT", "MAP")) or kind.endswith("]"):
        return f"to_json({column})"
    if _is_json(example):
        return f"CASE WHEN json_valid({column}) THEN json({column}) ELSE to_json({column}) END"
    if re.match(r"\[?\{'.*':|\[ *-?[\d.]+ +-?\d.*\]$", example):
        source.warnings.append(
            f"{name} holds nested values that are not JSON, so each was read as one text. To test "
            "their parts, save the log as Parquet or JSON Lines."
        )
    return None


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


class _Splitter:
    """Finds the parts of one JSON value of each row, with a pass for each level."""

    def __init__(
        self,
        connection: DuckDBPyConnection,
        source: Source,
        request: Request,
        value: str,
        name: str,
    ) -> None:
        self._connection, self._source, self._request = connection, source, request
        self._value, self._root = value, _Part(name, "")
        self._leaves: list[_Part] = []
        self._pending = [self._root]

    def columns(self, derived: dict[str, str]) -> list[tuple[str, str, str]]:
        """Adds to `derived` the expression that they refer to."""
        alias = f"peephole_parts{len(derived)}"
        while self._pending:
            self._descend()
            self._drop_long_lists()
            check_width(self._source.name, len(self._leaves) + len(self._pending))
        leaves = sorted(dict.fromkeys(self._leaves), key=lambda part: part.order)
        wanted = [part for part in leaves if self._request.wants(part.name)]
        if wanted:
            derived[alias] = f"json_extract_string({self._value}, {_listed(wanted)})"
        cells = {part: f"{alias}[{place}]" for place, part in enumerate(wanted, 1)}
        return [self._column(part, cells.get(part, "NULL::VARCHAR")) for part in leaves]

    def _column(self, part: _Part, cell: str) -> tuple[str, str, str]:
        if part.mixed:
            cell = f"(CASE WHEN {cell}[1] NOT IN ('[', '{{') THEN {cell} END)"
        if part.real and self._request.decimal == ",":
            cell = f"replace({cell}, '.', ',')"
        return part.name, cell, "VARCHAR"

    def _descend(self) -> None:
        parts, self._pending = self._pending, []
        cells = f"unnest(json_extract({self._value}, {_listed(parts)}))"
        query = _CHILDREN.format(
            cell=self._value if parts == [self._root] else cells,
            count=len(parts),
            clause=self._source.lenient_clause,
            longest=MAX_LIST_VALUES + 1,  # one too many is enough to have it dropped
        )
        children = collections.defaultdict(list)
        for place, *child in self._connection.execute(query).fetchall():
            children[place].append(child)
        for place, part in enumerate(parts):
            self._add(part, children[place])

    def _add(self, part: _Part, rows: list[list[Any]]) -> None:
        inner = [row for row in rows if row[0] in "{["]
        if part.name and (len(inner) < len(rows) or not rows):
            real = any(row[-1] for row in rows)
            self._leaves.append(dataclasses.replace(part, real=real, mixed=bool(inner or not rows)))
        keys = sum(row[0] == "{" for row in inner)
        if part.name and keys > MAX_KEYS:
            self._leave_out(part, f"{keys:,} keys, and the limit is {MAX_KEYS}")
        elif inner and self._opens(part):
            for place, (bracket, key, position, has_parts, real) in enumerate(inner):
                child = part.child(key if bracket == "{" else position, place)
                if has_parts:
                    self._pending.append(child)
                else:
                    self._leaves.append(dataclasses.replace(child, real=real))

    def _opens(self, part: _Part) -> bool:
        """Whether its parts are columns. If it is one itself, it is added."""
        key = part.name.casefold()
        if len(part.order) >= MAX_DEPTH:
            raise Error(
                f"{self._source.name}: {part.name[:60]} is nested more than {MAX_DEPTH} levels "
                "deep, which is the limit. Name the columns to test with --candidates."
            )
        if key in self._request.whole:
            self._keep_whole(part)
            return self._request.names_part_of(key)
        if key:
            self._source.nested.add(key)
        return not key or self._request.touches(key)

    def _drop_long_lists(self) -> None:
        sizes = collections.Counter(part.outer_list for part in self._leaves + self._pending)
        long = [outer for outer, size in sizes.items() if outer and size > MAX_LIST_VALUES]
        dropped = set(long)
        self._leaves = [part for part in self._leaves if part.outer_list not in dropped]
        self._pending = [part for part in self._pending if part.outer_list not in dropped]
        for outer in long:
            self._leave_out(outer, f"more values than the {MAX_LIST_VALUES} that a list may have")

    def _leave_out(self, part: _Part, reason: str) -> None:
        if part.name.casefold() in self._request.named:
            self._keep_whole(part)
            outcome = "was read as one text"
        else:
            outcome = "was left out"
        if self._request.names_part_of(part.name):
            raise Error(f"{self._source.name}: {part.name} has {reason}")
        if self._request.wants(part.name):
            self._source.warnings.append(f"The nested {part.name} {outcome}: it has {reason}.")

    def _keep_whole(self, part: _Part) -> None:
        self._source.nested.discard(part.name.casefold())
        self._leaves = [own for own in self._leaves if own.pointer != part.pointer] + [part]


def _listed(parts: list[_Part]) -> str:
    return f"[{', '.join(literal(part.pointer or '$') for part in parts)}]"
