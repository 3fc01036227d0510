"""Finds the files that a user's paths, globs and folders stand for."""

import dataclasses
import glob
import itertools
import os
import re
import urllib.parse
from collections.abc import Sequence
from pathlib import Path

from peephole.errors import Error, printable
from peephole.tables import formats

SHEET_MARK = "#"
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".jsonl", ".ndjson")
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_VERSIONED = {"_delta_log": "a Delta Lake", ".hoodie": "a Hudi", "metadata/*.avro": "an Iceberg"}


@dataclasses.dataclass(frozen=True)
class File:
    path: Path
    sheet: str | None = None
    """As given after the path."""
    in_folder: bool = False
    """Whether its folder was given, and not the file itself."""

    @property
    def partition(self) -> dict[str, str | None]:
        """From the folders called KEY=VALUE directly above it."""
        above = reversed(Path(os.path.abspath(self.path)).parent.parts)  # noqa: PTH100
        folders = list(itertools.takewhile(lambda part: "=" in part[1:], above))
        pairs = [map(urllib.parse.unquote, part.split("=", 1)) for part in reversed(folders)]
        return {key: None if value == _NO_PARTITION else value for key, value in pairs}


def files_of(given: Sequence[str | os.PathLike[str]], warnings: list[str]) -> list[File]:
    """Sorted, so that their order on the command line does not matter."""
    found: dict[tuple[Path, str | None], File] = {}
    for text in [os.fspath(name) for name in given]:
        for file in _matches(text, warnings):
            if not file.path.is_file() or printable(str(file.path)) != str(file.path):
                raise Error(f"{printable(str(file.path))} is not a plain file with a UTF-8 name")
            found.setdefault((file.path.resolve(), file.sheet), file)
    return sorted(found.values(), key=lambda file: (file.path, file.sheet or ""))


def natural_order(file: File) -> list[str | int]:
    """Puts day=2 before day=10."""
    pieces = re.split(r"([0-9]+)", str(file.path))
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)]


def _matches(text: str, warnings: list[str]) -> list[File]:
    readings = [(text, None)] + [
        (text[:place], text[place + 1 :]) for place, mark in enumerate(text) if mark == SHEET_MARK
    ]
    for pattern, sheet in readings:
        exists = os.path.lexists(pattern)
        paths = [pattern] if exists else glob.glob(pattern, recursive=True)  # noqa: PTH207
        files = []
        for path in map(Path, paths):
            if path.is_dir():
                files += [File(own, sheet, True) for own in _tables_in(path, warnings)]
            elif len(paths) == 1 or not _is_marker(path):
                files.append(File(path, sheet))
        if files:
            return files
    raise Error(f"there is no file {printable(text)}")


def _is_marker(path: Path) -> bool:
    """What Spark, Dask or an open Excel leaves beside the data."""
    return re.fullmatch(r"_SUCCESS|_(common_)?metadata|~\$.*", path.name) is not None


def _tables_in(folder: Path, warnings: list[str]) -> list[Path]:
    name = printable(str(folder))
    for mark, kind in _VERSIONED.items():
        if any(folder.glob(mark)):
            raise Error(
                f"{name} is {kind} table, whose folder also holds rows that were replaced. Export "
                "it as Parquet, or pass it to peephole.audit as a frame."
            )
    paths = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and path.suffix != ".peephole"
        and not any(re.match(r"\.|~\$|_[^=]*$", part) for part in path.relative_to(folder).parts)
    ]
    # A part that was cut short must be refused, and not passed over.
    parquet = [p for p in paths if ".parquet" in p.name.lower() or formats.is_parquet(p)]
    tables = parquet or [p for p in paths if formats.suffix_of(p.name) in _TABLE_SUFFIXES]
    if not tables:
        raise Error(
            f"{name} is a folder with no Parquet, CSV or JSON Lines file, and no workbook. Name "
            f"its files with a glob, as in '{printable(str(folder / '*.txt'))}'."
        )
    if others := sorted(set(paths) - set(tables)):
        more = f" and {len(others) - 1:,} more" if others[1:] else ""
        warnings.append(f"Of the files in {name}, {printable(others[0].name)}{more} went unread.")
    return tables
