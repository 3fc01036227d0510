import decimal
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest
from logs import answer, audit, columns, trial

import peephole


def varied():
    frame, rng = trial(), np.random.default_rng(2)
    gaps = rng.random(240) < 0.2
    return frame.assign(
        count=pd.Series(rng.integers(4, size=240), dtype="Int64").mask(gaps),
        flag=pd.Series(rng.random(240) < 0.5, dtype="boolean").mask(gaps),
        level=pd.Series(rng.choice(["low", "high"], 240), dtype="category").mask(gaps),
        code=pd.Series(rng.integers(3, size=240), dtype="category").mask(gaps),
        dose=frame.dose.astype("Float64"),
    )


def as_csv(frame, folder):
    frame.to_csv(folder / "log.csv", index=False)
    return answer(folder / "log.csv")


@pytest.mark.parametrize("rows", [slice(None, None, 2), slice(None, None, -1), slice(13, 201)])
def test_a_slice_reads_as_its_csv(rows, tmp_path):
    frame = varied()
    table = pa.Table.from_pandas(frame)
    chunked = pa.concat_tables([table[:7], table[7:100], table[100:]])
    expected = as_csv(frame.iloc[rows], tmp_path)
    for log in (
        frame.iloc[rows],
        frame.convert_dtypes(dtype_backend="pyarrow").iloc[rows],
        frame.astype(object).iloc[rows],
        pa.Table.from_pandas(frame.iloc[rows], preserve_index=True),
        chunked[rows],
        chunked[rows].to_reader(),
        pyarrow.dataset.dataset(chunked[rows]),
        pl.from_arrow(chunked, rechunk=False)[rows],
        pl.from_arrow(table)[rows].lazy(),
        {name: values.to_numpy(object, na_value=None)[rows] for name, values in frame.items()},
    ):
        assert answer(log) == expected


def test_a_slice_of_nested_arrow_values_reads_as_its_copy():
    inner = [{"s": {"flag": n % 7 < 3 if n % 5 else None}} if n % 11 else None for n in range(240)]
    tags = pa.array([[None, "p", "q"][n % 7 % 3] for n in range(240)]).dictionary_encode()
    table = pa.Table.from_pandas(trial()).append_column("c", pa.array(inner))
    table = table.append_column("tags", pa.ListArray.from_arrays(range(241), tags))
    flags = [own and own["s"]["flag"] for own in inner]
    expected = answer(trial().assign(**{"c.s.flag": flags, "tags[0]": tags.to_pylist()})[3:])
    assert answer(table[3:]) == answer(pl.from_arrow(table)[3:]) == expected


@pytest.mark.parametrize(
    "dose",
    [
        lambda dose: pd.cut(dose, [-9, 0, 1, 9]),
        lambda dose: dose.round().astype("float16"),
        lambda dose: dose.astype("Sparse[float]"),
        lambda dose: pd.Series(dose.to_numpy().astype(">f8")),
        lambda dose: dose.map(lambda value: decimal.Decimal(str(value))),
        lambda dose: dose.map(lambda value: "high" if value > 0 else 0),
    ],
)
def test_any_type_of_column_reads_as_its_csv(dose, tmp_path):
    frame = trial().assign(dose=dose(trial().dose))
    assert answer(frame) == as_csv(frame, tmp_path)


def test_any_type_of_time_orders_the_rows(tmp_path):
    frame = trial().sample(frac=1, random_state=0)
    expected, long = answer(frame), pd.to_timedelta((frame.day - 3) * 59, "D")
    # Clocks there go back an hour within these times.
    night = pd.Timestamp("2024-10-27", tz="UTC") + pd.to_timedelta(frame.day * 20, "min")
    for day in (long, night.dt.tz_convert("Europe/Berlin"), long.astype(object)):
        timed = frame.assign(day=day)
        assert answer(timed) == answer(pa.Table.from_pandas(timed)) == expected
        assert answer(pl.from_pandas(timed)) == as_csv(timed, tmp_path) == expected
    months = (pd.Timestamp("2024-01-01") + long).dt.to_period("M")
    assert answer(frame.assign(day=months)) == expected


def test_an_index_with_a_name_is_a_column_and_any_name_is_text():
    frame, expected = trial(), answer(trial())
    assert answer(frame.set_index(["person", "day"])) == expected
    assert answer(frame.set_index("person", drop=False)) == expected
    renamed = frame.set_axis(["person", "day", ("home", "city"), 3, "action", "reward"], axis=1)
    assert columns(audit(renamed)) == {"home.city", "3"}
    with pytest.raises(peephole.Error, match="two columns called"):
        audit(frame.rename(columns={"dose": "Reward"}))
    with pytest.raises(peephole.Error, match="not a Series"):
        audit(frame.reward)


def test_a_text_in_few_of_many_rows_is_read():
    frame = pd.concat([trial()] * 20, ignore_index=True).assign(note=None)
    frame.loc[4701:4703, "note"] = ["a", "b", "a"]
    for log in (frame, {name: values.to_numpy() for name, values in frame.items()}):
        assert columns(audit(log, time=None, candidates="note")) == {"note"}


def test_polars_needs_neither_pyarrow_nor_pandas(tmp_path):
    trial().to_csv(tmp_path / "log.csv", index=False)
    program = """
import sys
sys.modules.update(pyarrow=None, pandas=None)
import peephole, polars
frame = polars.scan_csv("log.csv").cast({"city": polars.Categorical, "person": polars.Int128})
print(peephole.audit(frame, action="action", reward="reward", episode="person").findings[0].feature)
"""
    run = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert run.stdout == b"city\n", run.stderr
