"""Keeps the nanoseconds of a Parquet time with a zone, which DuckDB reads to the microsecond."""

import os
import shutil
import tempfile
from collections.abc import Set
from pathlib import Path

from duckdb import DuckDBPyConnection

from peephole.tables.sources import path_literal, tidy

# Parquet's TimestampType(isAdjustedToUTC, NANOS) in Thrift's compact protocol, true and false.
_ZONED, _PLAIN = b"\x8c\x11\x1c\x3c\0\0\0", b"\x8c\x12\x1c\x3c\0\0\0"


def without_zones(
    connection: DuckDBPyConnection, path: Path, named: Set[str], scratch: Path
) -> Path:
    """The file or, if a named column needs it, a copy whose footer declares no zones."""
    with path.open("rb") as file:
        start = file.seek(max(path.stat().st_size - 8, 0))
        start = file.seek(max(start - int.from_bytes(file.read(4), "little"), 0))
        footer = file.read()
    if _ZONED not in footer:
        return path
    zoned = connection.execute(
        f"SELECT name FROM parquet_schema({path_literal(path)}) "
        "WHERE logical_type LIKE '%isAdjustedToUTC=1%NanoSeconds%' AND logical_type LIKE 'Timest%'"
    ).fetchall()
    if not any(tidy(name).casefold() in named for (name,) in zoned):
        return path
    descriptor, name = tempfile.mkstemp(dir=scratch)
    with os.fdopen(descriptor, "wb") as copy, path.open("rb") as file:
        shutil.copyfileobj(file, copy)
        copy.seek(start)
        copy.write(footer.replace(_ZONED, _PLAIN, len(zoned)))  # the schema comes first
    return Path(name)
