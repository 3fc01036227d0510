"""Tells a file's format by its first bytes, as its name often misleads."""

import bz2
import enum
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePath

from peephole.errors import Error


class Format(enum.Enum):
    TEXT = enum.auto()
    JSON = enum.auto()
    PARQUET = enum.auto()
    WORKBOOK = enum.auto()


JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
PACKED_SUFFIXES = (".gz", ".gzip", ".bz2", ".xz")
_UNPACKERS: dict[bytes, Callable[[Path], io.BufferedIOBase]] = {
    rb"\x1f\x8b": gzip.GzipFile,
    rb"BZh\d1AY&SY": bz2.BZ2File,
    rb"\xfd7zXZ\0": lzma.LZMAFile,
}
_SAVE = "Save it as CSV or Parquet"
_BY_PANDAS = _SAVE + ", or pass pandas.{}(...) to peephole.audit in Python."
_FOREIGN = {
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\0": (
        f"a Stata file. {_BY_PANDAS.format('read_stata')}"
    ),
    rb"\$FL[23]": f"an SPSS file. {_BY_PANDAS.format('read_spss')}",
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB": (
        f"a SAS file. {_BY_PANDAS.format('read_sas')}"
    ),
    rb"RD[XAB][23]\n|X\n\0\0\0": "an R data file. Save it from R with write.csv.",
    rb"\x80[\x02-\x05]": (
        f"a Python pickle, which could run code when loaded. {_BY_PANDAS.format('read_pickle')}"
    ),
    rb"ARROW1\0|FEA1": f"a Feather or Arrow file. {_BY_PANDAS.format('read_feather')}",
    rb"ORC[\0-\x08\x0a-\x1f]": f"an ORC file. {_BY_PANDAS.format('read_orc')}",
    rb"Obj\x01": f"an Avro file. {_SAVE}.",
    rb"\x89HDF": f"an HDF5 file. {_SAVE}, or name a Minari dataset as minari:ID.",
    rb"\x93NUMPY": f"a NumPy array, whose columns have no names. {_SAVE}.",
    rb"MATLAB \d\.\d MAT-file": "a MATLAB file. Save it from MATLAB with writetable.",
    rb"SQLite format 3\0": "an SQLite database. Export the table as CSV.",
    rb"(?s).{8}DUCK[^ -~]?\0": "a DuckDB database. Export the table as Parquet.",
    rb"%PDF-": "a PDF document. Export the table as CSV.",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)": (
        "HTML or XML. Open it in a spreadsheet program, and save it as .xlsx or CSV."
    ),
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard. Unpack it first.",
    rb"7z\xbc\xaf|Rar!\x1a|(?s:.){257}ustar": "an archive. Unpack it first.",
}
_ZIPPED = {
    r"xl/workbook\.(xml|bin)|content\.xml": None,
    r".*\.npy": f"a set of NumPy arrays. {_SAVE}, or pass a dict of them in Python.",
    r"Index/Document\.iwa": "an Apple Numbers document. Export it as .xlsx or CSV.",
}


def unpacker(path: Path) -> Callable[[Path], io.BufferedIOBase] | None:
    """What opens the file, if it is compressed."""
    head = _head(path)
    return next((opener for mark, opener in _UNPACKERS.items() if re.match(mark, head)), None)


def is_parquet(path: Path) -> bool:
    return re.match(rb"PAR[1E][^ -~]", _head(path)) is not None


def suffix_of(name: str) -> str:
    """Without that of its compression."""
    path = PurePath(name.lower())
    return (path.with_suffix("") if path.suffix in PACKED_SUFFIXES else path).suffix


def format_of(path: Path, name: str) -> Format:
    """Of a file that is not compressed. Raises for one that we do not read, with what it is."""
    head = _head(path)
    if is_parquet(path):
        return Format.PARQUET
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        return Format.WORKBOOK
    if head.startswith(b"PK\x03\x04"):
        _require_workbook(path, name)
        return Format.WORKBOOK
    for mark, what in _FOREIGN.items():
        if re.match(mark, head):
            raise Error(f"{name} is {what}")
    if suffix_of(name) in JSON_SUFFIXES or re.match(rb'\s*(\[\s*)?\{\s*"', head):
        return Format.JSON
    return Format.TEXT


def _require_workbook(path: Path, name: str) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
    except zipfile.BadZipFile:
        raise Error(f"{name} is a workbook or a zip archive that was cut short") from None
    for mark, what in _ZIPPED.items():
        if any(re.fullmatch(mark, member) for member in members):
            if what is None:
                return
            raise Error(f"{name} is {what}")
    raise Error(f"{name} is a zip archive. Unpack it first.")


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(512)
