"""Writes the rows of a query as a file, in the format that its name says."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from peephole import _core
from peephole.errors import Error, printable

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

FORMATS = {".csv": "csv", ".tsv": "csv, DELIMITER '\t'", ".parquet": "parquet", ".jsonl": "json"}


def require_new_table(path: Path) -> None:
    if path.suffix.lower() not in FORMATS or printable(str(path)) != str(path):
        raise Error(
            f"{printable(str(path))} must be a UTF-8 name that ends in {', '.join(FORMATS)}"
        )
    if _core.has_file(path):
        raise Error(f"{path} exists already. Choose another name.")


def write_query(connection: "DuckDBPyConnection", query: str, unfinished: Path, path: Path) -> None:
    """Writes to `unfinished` what is to become `path`."""
    from peephole.tables.database import about, literal

    with about(str(path)):
        form = FORMATS[path.suffix.lower()]
        connection.execute(f"COPY ({query}) TO {literal(str(unfinished))} (FORMAT {form})")
    with unfinished.open("rb") as written:
        os.fsync(written.fileno())
