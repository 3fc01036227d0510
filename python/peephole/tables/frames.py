"""pandas, Polars and Arrow frames, none of whose packages is imported unless the user has.

DuckDB misreads some views of a frame: strided pandas columns, and nested Arrow arrays with an
offset. So it gets plain copies of the former, and the latter as Parquet from their own library.
"""

import datetime
import importlib.util
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from duckdb import DuckDBPyConnection

from peephole.errors import Error, blamed, missing_package, printable
from peephole.tables import nested
from peephole.tables.database import about
from peephole.tables.sources import Request, Source, check_width, described, path_literal, tidy

_Columns: TypeAlias = list[tuple[str, Any]]
_Opener: TypeAlias = Callable[[DuckDBPyConnection, dict[str, Any], Path], str]
"""Gives the clause from which some columns of one library can be selected."""


def open_frame(
    connection: DuckDBPyConnection, frame: Any, name: str, request: Request, scratch: Path
) -> Source:
    with blamed(f"{name} could not be read"), about(name):
        columns, opener = _columns_of(frame)
        check_width(name, len(columns))
        if not columns:
            raise Error(f"{name} is empty")
        if len({len(values) for _, values in columns}) > 1:
            raise Error(f"the columns of {name} differ in length")
        read = [column for column in columns if request.touches(tidy(column[0]))] or columns[:1]
        numbered = {f"c{place}": values for place, (_, values) in enumerate(read)}
        clause = opener(connection, numbered, scratch / "frame.parquet")
        source = described(connection, name, clause, [own for own, _ in read])
        nested.split(connection, source, request)
    unread = dict(columns).keys() - dict(read).keys()
    source.columns += [(tidy(own), "NULL::VARCHAR", "VARCHAR") for own in sorted(unread)]
    return source


def _columns_of(frame: Any) -> tuple[_Columns, _Opener]:
    packages = {kind.__module__.partition(".")[0] for kind in type(frame).__mro__}
    if isinstance(frame, np.ndarray) and frame.dtype.names:
        frame = {name: frame[name] for name in frame.dtype.names}
    if isinstance(frame, Mapping):
        return [(_name(key), values) for key, values in frame.items()], _open_arrays
    if "pandas" in packages and hasattr(frame, "columns"):
        return _pandas_columns(frame), _open_pandas
    if "polars" in packages and hasattr(frame, "lazy"):
        return [(own.name, own) for own in frame.lazy().collect().get_columns()], _open_polars
    if "pyarrow" in packages and hasattr(frame, "to_table"):  # a dataset or a scanner
        frame = frame.to_table()
    if hasattr(frame, "__arrow_c_stream__") and not packages & {"pandas", "polars"}:
        if importlib.util.find_spec("pyarrow") is None:
            raise missing_package("an Arrow table", "pyarrow")
        import pyarrow as pa

        table = pa.table(frame)
        return list(zip(table.column_names, table.columns, strict=True)), _open_arrow
    raise Error(
        "a log is a path, a pandas, Polars or Arrow table, or a Minari dataset, and not a "
        f"{type(frame).__name__}"
    )


def _open_arrow(_: DuckDBPyConnection, columns: dict[str, Any], path: Path) -> str:
    import pyarrow as pa
    import pyarrow.compute
    import pyarrow.parquet

    plain, durations = {}, []
    for name, values in columns.items():
        if pa.types.is_run_end_encoded(values.type):
            values = pyarrow.compute.run_end_decode(values)
        kind = values.type
        if kind == pa.duration("ns") and _is_finer(values.cast(pa.int64()).drop_null()):
            values = values.cast(pa.int64())
        elif pa.types.is_duration(kind):
            durations.append(name)
            values = values.cast(pa.duration("us"), safe=False).cast(pa.int64())
        elif pa.types.is_timestamp(kind):  # with a zone, DuckDB would drop its nanoseconds
            values = values.cast(pa.timestamp(kind.unit))
        elif pa.types.is_union(kind) or "extension" in str(kind):
            values = pa.array([_text(cell) for cell in values.to_pylist()], pa.string())
        plain[name] = values
    pyarrow.parquet.write_table(pa.table(plain), path, compression="none", store_schema=False)
    return _parquet_clause(path, durations)


def _open_polars(_: DuckDBPyConnection, columns: dict[str, Any], path: Path) -> str:
    import polars as pl

    plain, durations = {}, []
    for name, values in columns.items():
        if values.dtype == pl.Duration("ns") and _is_finer(values.cast(pl.Int64).drop_nulls()):
            values = values.cast(pl.Int64)
        elif values.dtype == pl.Duration:
            durations.append(name)
            values = values.dt.total_microseconds()
        elif values.dtype == pl.Datetime:
            values = values.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        elif values.dtype == pl.Object:
            values = pl.Series([_text(cell) for cell in values], dtype=pl.String)
        elif str(values.dtype) in ("Int128", "UInt128", "Null"):
            values = values.cast(pl.String)
        plain[name] = values
    pl.DataFrame(plain).write_parquet(path, compression="uncompressed", statistics=False)
    return _parquet_clause(path, durations)


def _is_finer(nanoseconds: Any) -> bool:
    """Than DuckDB's durations, which count microseconds. Then they are read as integers."""
    return bool((nanoseconds.to_numpy() % 1000).any())


def _parquet_clause(path: Path, durations: list[str]) -> str:
    """Parquet has no type for a duration, so those come as microseconds."""
    scan = f"read_parquet({path_literal(path)}, hive_partitioning = false)"
    restored = ", ".join(f"to_microseconds({name}) AS {name}" for name in durations)
    return f"(SELECT * REPLACE ({restored}) FROM {scan})" if durations else scan


def _open_arrays(connection: DuckDBPyConnection, columns: dict[str, Any], _: Path) -> str:
    plain = {}
    for name, values in columns.items():
        numeric = type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in "biuf"
        texts = map(_text, values)
        plain[name] = _contiguous(values) if numeric else np.array([*texts], dtype=object)
    # DuckDB fails on an array whose sample holds no text.
    connection.execute(f"SET pandas_analyze_sample = {2**62}")
    connection.register("frame", plain)
    return "frame"


def _pandas_columns(frame: Any) -> _Columns:
    """With the levels of its index that have a name, and that are no column already."""
    columns = [(_name(label), values.array) for label, values in frame.items()]
    held = {name.casefold() for name, _ in columns}
    index = [
        (_name(label), frame.index.get_level_values(level).array)
        for level, label in enumerate(frame.index.names)
        if label is not None and _name(label).casefold() not in held
    ]
    return index + columns


def _open_pandas(connection: DuckDBPyConnection, columns: dict[str, Any], _: Path) -> str:
    import pandas as pd

    plain = {name: _plain(pd.Series(values)) for name, values in columns.items()}
    connection.register("frame", pd.DataFrame(plain, copy=False))
    return "frame"


def _plain(series: Any) -> Any:
    """A pandas column in one piece, and of a type that DuckDB knows."""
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
        case np.dtype() if series.dtype == "m8[ns]" and _is_finer(series.dropna().astype("int64")):
            return series.astype("int64").astype("Int64").mask(series.isna())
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
    if cell is None or cell is np.ma.masked or type(cell).__name__ in ("NAType", "NaTType"):
        return None
    match cell:
        case np.datetime64() | np.timedelta64() if np.isnat(cell):
            return None
        case np.timedelta64():
            return _text(cell.astype("m8[us]").item())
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
        case np.ndarray() if value.dtype.kind in "biuf":
            return value.tolist()
        case np.ndarray() | np.generic():
            return _jsonable(value.tolist())
        case list() | tuple():
            return [_jsonable(item) for item in value]
        case None | str() | int() | float():
            return value
    return _text(value)
