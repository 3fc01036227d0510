"""Reads 1,73 and 1.234,5 and 1,234.5 without being told, as each can mean only one thing."""

import mmap
import re
from pathlib import Path
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from peephole.tables.database import literal
from peephole.tables.sources import Request, Source

_OTHER = {".": ",", ",": "."}
_SPACES = " '\u00a0\u202f\u2009\u2019"
"""These may group thousands under either mark."""
_MINUS = "\u2212"
_OPENING_BYTES = 2**20

# Searching the bytes for these spares most files a pass.
_QUOTED_COMMA = re.compile(rb'"[-+ ]*[0-9][0-9. ]*,[0-9][-+0-9,.eE ]*"')
_COMMA = re.compile(rb",(?<=[0-9],)[0-9]")
_GROUPING_POINT = re.compile(rb"\.[0-9]{3}(?![0-9])")
_TYPOGRAPHY = rf"\d[{_SPACES}]\d\d\d|{_MINUS}"


class _Numerals(NamedTuple):
    """Those of one column."""

    fit_point: bool
    fit_comma: bool
    hold_point: bool
    hold_comma: bool
    typographic: bool


def settle(
    connection: DuckDBPyConnection, source: Source, path: Path, separator: str, request: Request
) -> None:
    """Respells, with the requested mark, the columns whose numbers are written in another way.

    A column that holds only the likes of 1,234 follows the file's other columns. Where those do not
    tell, it is left as it is, and the loader asks for --decimal.
    """
    if not _may_need_it(path, separator, request.decimal):
        return
    found = _numerals(connection, source)
    commas = any(own.hold_comma and own.fit_comma and not own.fit_point for own in found.values())
    points = any(own.hold_point and own.fit_point and not own.fit_comma for own in found.values())
    comma_file = commas and not points and separator != ","
    values = {}
    for place, own in found.items():
        name, column, kind = source.columns[place]
        if mark := _mark(own, request.decimal, comma_file):
            values[f"respelled{place}"] = _respelled(column, own, mark, request.decimal)
            source.columns[place] = name, f"respelled{place}", kind
        elif comma_file and request.decimal == "." and own.fit_point and request.wants(name):
            source.warnings.append(
                f"{source.name} has decimal commas, but the point in {name} was read as a decimal "
                "mark too. If it groups thousands, pass --decimal ','."
            )
    source.derive(values)


def _mark(numerals: _Numerals, requested: str, comma_file: bool) -> str | None:
    """The column's decimal mark, if that is known and the loader could not read it as it is."""
    if requested == ",":
        return "," if numerals.fit_comma and (numerals.hold_point or numerals.typographic) else None
    if not numerals.hold_comma:
        return "." if numerals.fit_point and numerals.typographic else None
    if numerals.fit_comma:
        return "," if comma_file or not numerals.fit_point else None
    return "." if numerals.fit_point else None


def _may_need_it(path: Path, separator: str, requested: str) -> bool:
    foreign = _GROUPING_POINT if requested == "," else _QUOTED_COMMA if separator == "," else _COMMA
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        opening = data[:_OPENING_BYTES].decode(errors="replace")
        return bool(re.search(_TYPOGRAPHY, opening) or foreign.search(data))


def _numerals(connection: DuckDBPyConnection, source: Source) -> dict[int, _Numerals]:
    """By the place of each column that has any with a mark in them."""
    columns = ", ".join(column for _, column, _ in source.columns)
    tests = [
        *(f"bool_and(regexp_full_match(cell, {_numeral(mark)}))" for mark in ".,"),
        *(f"bool_or(contains(cell, '{mark}'))" for mark in ".,"),
        f"bool_or(regexp_matches(cell, {literal(_TYPOGRAPHY)}))",
    ]
    digits = rf"[-+\d.,eE{_MINUS}{_SPACES}]*"
    marked = literal(rf"{digits}([.,{_MINUS}]\d|\d[{_SPACES}]\d\d\d){digits}")
    places = f"unnest(range({len(source.columns)})) AS place"
    cells = f"SELECT unnest([{columns}]) AS cell, {places} FROM {source.lenient_clause}"
    rows = connection.execute(
        f"SELECT place, {', '.join(tests)} FROM (SELECT DISTINCT * FROM ({cells}) "
        f"WHERE regexp_full_match(cell, {marked})) GROUP BY place ORDER BY place"
    ).fetchall()
    return {place: _Numerals(*facts) for place, *facts in rows}


def _numeral(mark: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}([{_OTHER[mark]}{_SPACES}]\d{{3}})+"
    return literal(rf" *[-+{_MINUS}]?(\d*|{grouped})([{mark}]\d*)?([eE][-+{_MINUS}]?\d+)? *")


def _respelled(column: str, numerals: _Numerals, mark: str, decimal: str) -> str:
    if mark == "," and not (numerals.hold_point or numerals.typographic):  # the quick, usual case
        digits = f"replace({column}, ',', '.')"
        return f"CASE WHEN try_cast({digits} AS DOUBLE) IS NULL THEN {column} ELSE {digits} END"
    digits = column
    for old, new in (
        dict.fromkeys(_OTHER[mark] + _SPACES, "") | {_MINUS: "-", mark: decimal}
    ).items():
        digits = f"replace({digits}, {literal(old)}, '{new}')"
    return (
        f"CASE WHEN regexp_full_match({column}, {_numeral(mark)}) THEN {digits} ELSE {column} END"
    )
