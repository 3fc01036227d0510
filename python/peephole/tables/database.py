"""A DuckDB that keeps to itself."""

import contextlib
import ctypes
import os
import re
from collections.abc import Iterator
from pathlib import Path

import duckdb

from peephole.errors import Error, printable
from peephole.storage import temporary_folder


def _keep_default_connection() -> None:
    """Importing DuckDB opens it. A forked child that freed it at exit would abort."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(duckdb.default_connection()))


os.register_at_fork(after_in_child=_keep_default_connection)


@contextlib.contextmanager
def database() -> Iterator[tuple[duckdb.DuckDBPyConnection, Path]]:
    """A connection that downloads nothing, and a scratch folder that goes with it."""
    with temporary_folder() as scratch:
        config: dict[str, str | bool | int | float | list[str]] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": str(scratch),
        }
        with duckdb.connect(config=config) as connection:
            connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            yield connection, scratch


@contextlib.contextmanager
def about(name: str) -> Iterator[None]:
    """Turns DuckDB's errors into ours, without its advice on options that a user cannot pass."""
    try:
        yield
    except duckdb.Error as error:
        cause = re.split(r"\n\s*(?:Possible |LINE \d)", str(error))[0].split("Error: ", 1)[-1]
        if "invalid state" in cause:
            cause = "a quote is misplaced"
        if "No magic bytes" in cause:
            cause = cause.replace("No magic bytes found at end of", "this is no whole Parquet")
        if "unicode" in cause.lower() or "invalid UTF-8" in cause:
            cause = cause.rstrip(". \n") + ". If it is not UTF-8, pass --encoding."
        raise Error(
            f"{name}: {printable('; '.join(filter(None, cause.splitlines())))[:600]}"
        ) from None
    except RuntimeError as error:
        if "interrupted" not in str(error):
            raise
        raise KeyboardInterrupt from None


def quoted(name: str) -> str:
    """A column's name in a query."""
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
