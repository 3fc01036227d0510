"""pandas, Polars and Arrow frames, none of whose packages is imported unless the user has."""

import datetime
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from duckdb import DuckDBPyConnection

from peephole.errors import Error, blamed, printable
from peephole.tables import nested
from peephole.tables.database import about
from peephole.tables.sources import Request, Source, check_width, described


def open_frame(connection: DuckDBPyConnection, frame: Any, name: str, request: Request) -> Source:
    with blamed(f"{name} could not be read"), about(name):
        packages = {kind.__module__.partition(".")[0]: kind for kind in type(frame).__mro__}
        # Else DuckDB takes a column's type from a thousand of its objects.
        connection.execute(f"SET pandas_analyze_sample = {2**62}")
        names: list[str] | None = None
        if isinstance(frame, Mapping):
            names = [_name(key) for key in frame]
            connection.register("frame", _from_arrays(frame, name))
        elif "pandas" in packages and hasattr(frame, "columns"):
            names, plain = _from_pandas(frame, name)
            connection.register("frame", plain)
        elif "polars" in packages and hasattr(frame, "lazy"):
            frame = frame.lazy().collect()
            names = frame.columns
            _copy_stream(connection, _from_polars(frame))
        elif hasattr(frame, "__arrow_c_stream__") and "pandas" not in packages:
            names = getattr(getattr(frame, "schema", None), "names", None)
            _copy_stream(connection, frame)
        elif "pyarrow" in packages:  # a dataset or a scanner
            connection.register("frame", frame)
        else:
            raise Error(
                "a log is a path, a pandas, Polars or Arrow table, or a Minari dataset, and not a "
                f"{type(frame).__name__}"
            )
        source = described(connection, name, "frame", names)
        nested.split(connection, source, request)
        return source


class _Stream:
    """Shows DuckDB the standard interface alone, for which it needs no pyarrow."""

    def __init__(self, frame: Any) -> None:
        self.__arrow_c_stream__ = frame.__arrow_c_stream__


def _copy_stream(connection: DuckDBPyConnection, frame: Any) -> None:
    """A stream may give its rows only once."""
    connection.register("stream", _Stream(frame))
    connection.execute("CREATE TABLE frame AS FROM stream")
    connection.unregister("stream")


def _from_polars(frame: Any) -> Any:
    import polars as pl

    columns: list[pl.Series] = []
    for column in frame.iter_columns():
        if column.dtype == pl.Object:
            column = pl.Series([_text(cell) for cell in column], dtype=pl.String)
        elif str(column.dtype) in ("Int128", "UInt128", "Null"):
            column = column.cast(pl.String)
        elif str(column.dtype) == "Float16":
            column = column.cast(pl.Float32)
        columns.append(column.alias(f"c{len(columns)}"))
    return pl.DataFrame(columns)


def _from_arrays(arrays: Mapping[Any, Any], name: str) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for values in arrays.values():
        array = values if isinstance(values, np.ndarray) else np.array(values, dtype=object)
        if array.ndim != 1 or array.dtype.kind not in "biuf":
            array = np.array([_text(cell) for cell in array], dtype=object)
        columns[f"c{len(columns)}"] = _contiguous(array)
    if len({len(array) for array in columns.values()}) != 1:
        raise Error(f"{name} must have columns, all of one length")
    return columns


def _from_pandas(frame: Any, name: str) -> tuple[list[str], Any]:
    """With the levels of its index that have a name, and that are no column already."""
    import pandas as pd

    check_width(name, frame.shape[1])
    columns = [(_name(label), values.array) for label, values in frame.items()]
    held = {own.casefold() for own, _ in columns}
    columns[:0] = [
        (_name(label), frame.index.get_level_values(level).array)
        for level, label in enumerate(frame.index.names)
        if label is not None and _name(label).casefold() not in held
    ]
    if not columns:
        raise Error(f"{name} is empty")
    plain = {f"c{place}": _plain(pd.Series(array)) for place, (_, array) in enumerate(columns)}
    return [own for own, _ in columns], pd.DataFrame(plain, copy=False)


def _plain(series: Any) -> Any:
    """In one piece and of a type that DuckDB knows, as it misreads or refuses a strided view."""
    import pandas as pd

    match series.dtype:
        case pd.CategoricalDtype():
            levels = _plain(pd.Series(series.cat.categories))
            if levels.dtype.kind in "biu":
                levels = levels.convert_dtypes()  # which can hold a missing value
            return _plain(pd.Series(levels.array.take(series.cat.codes, allow_fill=True)))
        case pd.SparseDtype():
            return _plain(series.sparse.to_dense())
        case pd.PeriodDtype():
            return _plain(series.dt.start_time)
        case pd.DatetimeTZDtype():
            return series.dt.tz_convert(None).copy()
        case pd.StringDtype():
            return pd.Series(series.to_numpy(object, na_value=None).copy(), dtype=object)
        case pd.ArrowDtype():
            import pyarrow as pa

            kinds = {"i": "Int64", "u": "UInt64", "b": "boolean"}
            if series.dtype.kind in kinds:
                return series.astype(kinds[series.dtype.kind])
            return _plain(pa.array(series.array).to_pandas(maps_as_pydicts="strict"))
        case np.dtype() if series.dtype.kind in "biufmM":
            return pd.Series(_contiguous(series.to_numpy()))
    if series.dtype.kind in "biuf":  # nullable
        return series.copy()
    cells = series.to_numpy(object, copy=True)
    cells[series.isna().to_numpy()] = None
    found = pd.api.types.infer_dtype(cells)
    if found in ("floating", "mixed-integer-float"):
        return pd.Series(cells.astype(float))
    if found != "string":
        cells = [_text(cell) for cell in cells]
    return pd.Series(cells, dtype=object)


def _contiguous(array: Any) -> Any:
    if array.dtype.kind == "f" and array.dtype.itemsize not in (4, 8):
        return array.astype(float)
    return np.ascontiguousarray(array, array.dtype.newbyteorder("="))


def _name(label: object) -> str:
    parts = label if isinstance(label, tuple) else (label,)
    return printable(".".join(str(part) for part in parts if str(part)))


def _text(cell: object) -> str | None:
    match cell:
        case None:
            return None
        case bool() | np.bool_():
            return str(cell).lower()
        case bytes():
            return cell.decode(errors="backslashreplace")
        case dict() | list() | tuple() | np.ndarray():
            return json.dumps(_jsonable(cell))
        case datetime.timedelta():
            return f"{cell.days} days {datetime.timedelta(0, cell.seconds, cell.microseconds)}"
    return printable(str(cell))


def _jsonable(value: Any) -> object:
    match value:
        case dict():
            return {_name(key): _jsonable(item) for key, item in value.items()}
        case np.ndarray() | np.generic():
            return _jsonable(value.tolist())
        case list() | tuple():
            return [_jsonable(item) for item in value]
        case None | str() | int() | float():
            return value
    return None if str(value) in ("<NA>", "NaT") else _text(value)
