"""Opens a log's files, each with the reader for its format."""

import contextlib
import csv
import lzma
import mmap
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from duckdb import DuckDBPyConnection

from peephole import _core
from peephole.errors import Error
from peephole.tables import formats, nanoseconds, nested
from peephole.tables.database import about, literal
from peephole.tables.delimited import open_delimited
from peephole.tables.formats import Format
from peephole.tables.paths import File, natural_order
from peephole.tables.sources import PLAIN_FILE, Request, Source, described, path_literal

_FILE_COLUMN = "peephole_file"


def open_files(
    connection: DuckDBPyConnection, files: Sequence[File], request: Request, scratch: Path
) -> list[Source]:
    """The Parquet files of a folder or of partitions are one table, and any other is its own."""
    partitioned = len({tuple(file.partition.items()) for file in files}) > 1
    whole = partitioned or all(file.in_folder for file in files)
    if whole and all(formats.is_parquet(file.path) for file in files):
        return [_open_dataset(connection, sorted(files, key=natural_order), request, scratch)]
    sources = []
    for file in files:
        for source in open_file(connection, file, request, scratch):
            for key, value in _lacking(source, file.partition).items():
                if key.casefold() in request.named or (partitioned and file.in_folder):
                    source.columns.append((key, f"({_text_literal(value)})", "VARCHAR"))
            sources.append(source)
    return sources


def open_file(
    connection: DuckDBPyConnection, file: File, request: Request, scratch: Path
) -> list[Source]:
    """One source, unless several sheets were asked for."""
    name = str(file.path)
    with about(name), _explained(name, request.encoding):
        path = _unpacked(file.path, scratch)
        kind = formats.format_of(path, name)
        if kind is Format.WORKBOOK:
            from peephole.tables import workbooks

            sheets = workbooks.as_text(path, name, file.sheet, request, lambda: _new(scratch))
            sources = [open_delimited(connection, text, own, request) for own, text in sheets]
            sources[0].warnings += workbooks.unread_cells(path, name)
            return sources
        if file.sheet is not None:
            raise Error(f'{name} is no workbook, so it has no sheet "{file.sheet}"')
        if kind is Format.PARQUET:
            path = nanoseconds.without_zones(connection, path, request.named, scratch)
            return [_open_parquet(connection, name, [path], request)]
        path = _plain_text(path, request.encoding, scratch)
        if kind is Format.TEXT:
            return [open_delimited(connection, path, name, request)]
        clause = f"read_json_objects({path_literal(path)}, format = 'auto', {PLAIN_FILE})"
        return [nested.open_records(connection, name, clause, request)]


def _open_parquet(
    connection: DuckDBPyConnection, name: str, paths: list[Path], request: Request
) -> Source:
    # DuckDB would let any KEY=VALUE in the whole path replace a column that the file holds.
    options = f"hive_partitioning = false, union_by_name = true, filename = '{_FILE_COLUMN}'"
    clause = f"read_parquet([{', '.join(map(path_literal, paths))}], {options})"
    source = described(connection, name, clause)
    [(rows,)] = connection.execute(f"SELECT count(*) FROM {clause}").fetchall()  # in the footers
    _core.DataFrame.require_rows(rows)
    source.rows = rows
    source.columns = [column for column in source.columns if column[0] != _FILE_COLUMN]
    nested.split(connection, source, request)
    return source


def _open_dataset(
    connection: DuckDBPyConnection, files: list[File], request: Request, scratch: Path
) -> Source:
    name = os.path.commonpath([file.path.absolute() for file in files])
    with contextlib.suppress(ValueError):
        name = os.path.commonpath([file.path for file in files]) or name
    with about(name), _explained(name, None):
        read = [
            nanoseconds.without_zones(connection, file.path, request.named, scratch)
            for file in files
        ]
        source = _open_parquet(connection, name, read, request)
    partitions = [file.partition for file in files]
    paths = ", ".join(literal(str(path.absolute())) for path in read)
    number = f"enum_code({_FILE_COLUMN}::ENUM({paths}))::BIGINT + 1"
    for key in _lacking(source, {key: None for own in partitions for key in own}):
        values = ", ".join(_text_literal(own.get(key)) for own in partitions)
        source.columns.append((key, f"([{values}][{number}])", "VARCHAR"))
    return source


def _lacking(source: Source, partition: dict[str, str | None]) -> dict[str, str | None]:
    held = {column[0].casefold() for column in source.columns}
    return {key: value for key, value in partition.items() if key.casefold() not in held}


def _text_literal(value: str | None) -> str:
    return "NULL::VARCHAR" if value is None else literal(value)


def _new(scratch: Path) -> Path:
    descriptor, name = tempfile.mkstemp(dir=scratch)
    os.close(descriptor)
    return Path(name)


def _unpacked(path: Path, scratch: Path) -> Path:
    """DuckDB would take a gzip file that was cut short for a shorter log."""
    if (unpack := formats.unpacker(path)) is None:
        return path
    plain = _new(scratch)
    with unpack(path) as packed, plain.open("wb") as copy:
        shutil.copyfileobj(packed, copy)
    return plain


def _plain_text(path: Path, encoding: str | None, scratch: Path) -> Path:
    """In UTF-8 with one kind of line end, as DuckDB needs it. Most files are, and need no copy."""
    if encoding is None and path.stat().st_size:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            if data.find(b"\r") < 0 and data[:3] != "\ufeff".encode():
                return path
    plain = _new(scratch)
    # Stray bytes in UTF-8 are left for DuckDB, which names their line.
    errors = "strict" if encoding else "surrogateescape"
    with (
        path.open(encoding=encoding or "utf-8", errors=errors) as text,
        plain.open("w", encoding="utf-8", errors=errors) as copy,
    ):
        copy.write(text.read(1).removeprefix("\ufeff"))
        shutil.copyfileobj(text, copy)
    return plain


@contextlib.contextmanager
def _explained(name: str, encoding: str | None) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise Error(
            f"{name} is not {encoding or 'UTF-8'} text ({error}). Name its encoding with "
            "--encoding, as in cp1252 or utf-16."
        ) from None
    except OSError as error:
        raise Error(f"{name}: {error.strerror or error}") from None
    except (LookupError, ValueError, EOFError, csv.Error, zlib.error, lzma.LZMAError) as error:
        raise Error(f"{name}: {error}") from None
