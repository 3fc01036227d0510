"""Reads 1,73 and 1.234,5 and 1,234.5 without being told, as each can mean only one thing."""

import mmap
import re
from pathlib import Path

from duckdb import DuckDBPyConnection

from peephole.tables.database import literal
from peephole.tables.sources import Request, Source

_OTHER = {".": ",", ",": "."}
_SPACES = " '\u00a0\u202f\u2019"
"""These may group thousands under either mark."""
_QUOTED_COMMA = re.compile(rb'"[-+ ]*[0-9][^",a-zA-Z]*,[0-9][-+0-9,.eE ]*"')
_COMMA = re.compile(rb",(?<=[0-9],)[0-9]")
_GROUPING_POINT = re.compile(rb"\.[0-9]{3}(?![0-9])")


def settle(
    connection: DuckDBPyConnection, source: Source, path: Path, separator: str, request: Request
) -> None:
    """Respells, with the requested mark, the columns whose numbers are written in another way.

    A column that holds only the likes of 1,234 follows the file's other columns. Where those do not
    tell, it is left as it is, and the loader asks for --decimal.
    """
    sign = _QUOTED_COMMA if separator == "," else _COMMA
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        if not (_GROUPING_POINT if request.decimal == "," else sign).search(data):
            return
    fits = _marks_that_fit(connection, source)
    certain = {marks for marks, held in fits.values() if len(marks) == 1 and marks in held}
    commas_only = certain == {","}
    values = {}
    for place, (marks, held) in fits.items():
        name, column, kind = source.columns[place]
        if request.decimal == ",":
            mark = "," if "," in marks and "." in held else None
        elif "," not in held:
            mark = None
            if commas_only and len(marks) == 2 and request.wants(name):
                source.warnings.append(
                    f"{source.name} has decimal commas, but the point in {name} was read as a "
                    "decimal mark too. If it groups thousands, pass --decimal ','."
                )
        elif len(marks) == 2:
            mark = "," if commas_only and separator != "," else None
        else:
            mark = marks or None
        if mark is not None:
            values[f"respelled{place}"] = _respelled(column, mark, request.decimal)
            source.columns[place] = name, f"respelled{place}", kind
    source.derive(values)


def _marks_that_fit(connection: DuckDBPyConnection, source: Source) -> dict[int, tuple[str, str]]:
    """By the place of each column that has any: the marks that can be its decimal one, and all."""
    columns = ", ".join(column for _, column, _ in source.columns)
    tests = [
        *(f"bool_and(regexp_full_match(cell, {literal(_numeral(mark))}))" for mark in ".,"),
        *(f"bool_or(contains(cell, '{mark}'))" for mark in ".,"),
    ]
    rows = connection.execute(
        f"SELECT place, {', '.join(tests)} FROM (SELECT unnest([{columns}]) AS cell, "
        f"unnest(range({len(source.columns)})) AS place FROM {source.lenient_clause}) "
        "WHERE (contains(cell, ',') OR contains(cell, '.')) AND regexp_matches(cell, '[0-9]') "
        "GROUP BY place ORDER BY place"
    ).fetchall()
    return {
        place: ("." * fits_point + "," * fits_comma, "." * has_point + "," * has_comma)
        for place, fits_point, fits_comma, has_point, has_comma in rows
    }


def _numeral(mark: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}([{_OTHER[mark]}{_SPACES}]\d{{3}})+"
    return rf" *[-+]?(\d*|{grouped})([{mark}]\d*)?([eE][-+]?\d+)? *"


def _respelled(column: str, mark: str, decimal: str) -> str:
    digits = f"regexp_replace({column}, {literal(f'[{_OTHER[mark]}{_SPACES}]')}, '', 'g')"
    return (
        f"CASE WHEN regexp_full_match({column}, {literal(_numeral(mark))}) "
        f"THEN replace({digits}, '{mark}', '{decimal}') ELSE {column} END"
    )
