"""CSV and its relatives. DuckDB reads the rows, once the named columns have shown the header."""

import csv
import itertools
import mmap
from collections.abc import Iterable, Set
from pathlib import Path

from duckdb import DuckDBPyConnection

from peephole.errors import Error
from peephole.tables import decimal_marks, nested
from peephole.tables.database import literal
from peephole.tables.sources import PLAIN_FILE, Request, Source, check_width, path_literal, tidy

HEADER_ROWS = 101
"""The header is among this many rows at the top."""
MAX_LINE_LENGTH = 2_000_000


def open_delimited(
    connection: DuckDBPyConnection, path: Path, name: str, request: Request
) -> Source:
    """Of UTF-8 text whose lines end in LF."""
    with path.open(encoding="utf-8") as text:
        read = iter(lambda: text.readline(MAX_LINE_LENGTH), "")
        lines = list(itertools.islice(read, HEADER_ROWS))
    # Under the wrong separator, a cell is a whole line or more.
    csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, lines))))
    tables = {
        separator: list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        for separator in ",;\t|"
    }
    skip, separator = _find_header(tables, request.named, name)
    header = [tidy(cell) for cell in tables[separator][skip]]
    check_width(name, len(header))
    types = ", ".join(f"c{place}: 'VARCHAR'" for place in range(len(header)))
    clause = (
        f"read_csv({path_literal(path)}, {PLAIN_FILE}, auto_detect = false, header = true, "
        f"skip = {skip}, delim = {literal(separator)}, quote = '\"', escape = '\"', "
        f"columns = {{{types}}}"
    )
    columns = [(cell, f"c{place}", "VARCHAR") for place, cell in enumerate(header)]
    padded = f"{clause}, null_padding = true, parallel = false)"
    source = Source(name, f"{clause})", columns, skip + 2, padded)
    decimal_marks.settle(connection, source, path, separator, request)
    start = len("".join(lines[: skip + 1]).encode())
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        if data.find(b"{", start) >= 0 or data.find(b"[", start) >= 0:
            nested.split(connection, source, request)
    return source


def matches(cells: Iterable[str], named: Set[str]) -> int:
    """How many of the named columns a row holds."""
    return len(named & {tidy(cell).casefold() for cell in cells})


def _find_header(tables: dict[str, list[list[str]]], named: Set[str], name: str) -> tuple[int, str]:
    """The first row with the most of the named columns, and its separator."""
    places = [(skip, mark) for mark, rows in tables.items() for skip in range(len(rows))]
    best: tuple[tuple[int, int], int, str] | None = None
    for skip, separator in sorted(places, key=lambda place: place[0]):
        cells = tables[separator][skip]
        merit = matches(cells, named), len(cells)
        if named and merit[0] == len(named):
            return skip, separator
        if best is None or merit > best[0]:
            best = merit, skip, separator
    if best is None or not any(map(tidy, tables[best[2]][best[1]])):
        raise Error(f"{name} is empty")
    return best[1:]
