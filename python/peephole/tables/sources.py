"""Finds a log's files, and opens each as something that a query can select from."""

import csv
import dataclasses
import glob
import gzip
import itertools
import os
import shutil
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from duckdb import DuckDBPyConnection

from peephole.errors import Error, printable
from peephole.tables.database import about, literal, quoted

MAX_COLUMNS = 20_000
LINES_ABOVE_THE_HEADER = 100
MAX_LINE_LENGTH = 2_000_000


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


def files_of(given: Sequence[str | os.PathLike[str]]) -> list[Path]:
    """Sorted, so that their order on the command line does not matter."""
    found: dict[Path, Path] = {}
    for text in [os.fspath(name) for name in given]:
        matches = [text] if os.path.lexists(text) else glob.glob(text, recursive=True)  # noqa: PTH207
        if not matches:
            raise Error(f"there is no file {printable(text)}")
        for path in map(Path, matches):
            if not path.is_file() or printable(str(path)) != str(path):
                raise Error(f"{printable(str(path))} is not a plain file with a UTF-8 name")
            found.setdefault(path.resolve(), path)
    return sorted(found.values())


def open_frame(connection: DuckDBPyConnection, frame: object, name: str) -> Source:
    with about(name):
        connection.register("frame", frame)
        return _described(connection, name, "frame")


def open_file(
    connection: DuckDBPyConnection, path: Path, named: set[str], encoding: str | None, scratch: Path
) -> Source:
    """In a text table, the header is the first row with the most of the `named` columns."""
    name = str(path)
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if suffix in (".xlsx", ".xls", ".ods"):
        raise Error(f"{name} is a workbook. Save the sheet as CSV.")
    with about(name):
        if suffix in (".parquet", ".pq"):
            return _described(connection, name, f"read_parquet({_path(path)})")
        try:
            # DuckDB would take a gzip file that was cut short for a shorter log.
            if encoding is not None or path.suffix == ".gz":
                plain = scratch / f"{len(list(scratch.iterdir()))}.txt"
                with (
                    _text(path, encoding or "utf-8") as text,
                    plain.open("w", encoding="utf-8") as copy,
                ):
                    shutil.copyfileobj(text, copy)
                path = plain
            if suffix in (".jsonl", ".ndjson", ".json"):
                iso = "dateformat = 'iso', timestampformat = 'iso', sample_size = -1"
                return _described(connection, name, f"read_json({_path(path)}, {iso})")
            return _delimited(path, name, named)
        except UnicodeError as error:
            raise Error(
                f"{name} is not {encoding or 'UTF-8'} text ({error}). Name its encoding with "
                "--encoding, as in cp1252 or utf-16."
            ) from None
        except (
            LookupError,
            ValueError,
            EOFError,
            csv.Error,
            zlib.error,
            gzip.BadGzipFile,
        ) as error:
            raise Error(f"{name}: {error}") from None


def _path(path: Path) -> str:
    return f"{literal(glob.escape(str(path.absolute())))}, hive_partitioning = false"


def _text(path: Path, encoding: str) -> TextIO:
    if path.suffix == ".gz":
        return gzip.open(path, "rt", encoding=encoding)
    return path.open(encoding=encoding)


def _described(connection: DuckDBPyConnection, name: str, clause: str) -> Source:
    described = connection.execute(f"DESCRIBE FROM {clause}").fetchall()
    return Source(name, clause, [(row[0].strip(), quoted(row[0]), row[1]) for row in described])


def _delimited(path: Path, name: str, named: set[str]) -> Source:
    with _text(path, "utf-8-sig") as text:
        read = iter(lambda: text.readline(MAX_LINE_LENGTH), "")
        lines = list(itertools.islice(read, LINES_ABOVE_THE_HEADER + 1))
    # Under the wrong separator, a cell is a whole line or more.
    csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, lines))))
    best: tuple[tuple[int, int], int, str, list[str]] | None = None
    rows = [
        (skip, separator, [" ".join(cell.split()) for cell in cells])
        for separator in ",;\t|"
        for skip, cells in enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    ]
    for skip, separator, cells in sorted(rows, key=lambda row: row[0]):
        matches = len(named & {cell.casefold() for cell in cells})
        merit = matches, 0 if matches == len(named) else len(cells)
        if best is None or merit > best[0]:
            best = merit, skip, separator, cells
        if matches == len(named):
            break
    if best is None or not any(best[3]):
        raise Error(f"{name} is empty")
    _, skip, separator, header = best
    if len(header) > MAX_COLUMNS:
        raise Error(f"{name} has {len(header):,} columns, and the limit is {MAX_COLUMNS:,}")
    types = ", ".join(f"c{place}: 'VARCHAR'" for place in range(len(header)))
    clause = (
        f"read_csv({_path(path)}, auto_detect = false, header = true, skip = {skip}, "
        f"delim = {literal(separator)}, quote = '\"', escape = '\"', columns = {{{types}}}"
    )
    columns = [(cell, f"c{place}", "VARCHAR") for place, cell in enumerate(header)]
    padded = f"{clause}, null_padding = true, parallel = false)"
    return Source(name, f"{clause})", columns, skip + 2, padded)
