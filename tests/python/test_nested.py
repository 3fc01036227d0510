import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from logs import answer, audit, columns, trial

import peephole

FLAT = trial().rename(columns={"city": "c.user.a/b", "dose": "c.doses[1]"})
FLAT.insert(4, "c.doses[0]", 1.0)


def records(**more):
    rows = json.loads(trial().to_json(orient="records"))
    for number, row in enumerate(rows):
        dose = row.pop("dose")
        row["c"] = {"user": {"a/b": row.pop("city")}, "doses": [1.0] + [dose] * (dose is not None)}
        row |= {key: value(number) for key, value in more.items()}
    return rows


def lines(folder, rows):
    (folder / "log.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder / "log.jsonl"


def test_nested_values_read_as_their_flat_columns(tmp_path):
    table = pa.Table.from_pylist(records())
    pq.write_table(table, tmp_path / "log.parquet")
    frame = pd.DataFrame(records())
    frame.assign(c=frame.c.map(json.dumps)).to_csv(tmp_path / "log.csv", index=False)
    expected = answer(FLAT)
    files = [lines(tmp_path, records()), tmp_path / "log.parquet", tmp_path / "log.csv"]
    for log in (*files, table, frame, table.to_pandas(), pl.from_arrow(table)):
        assert answer(log) == expected
    assert answer(files[0], decimal=",") == expected
    frame.to_csv(tmp_path / "log.csv", index=False)
    assert "c holds nested values that are not JSON" in audit(tmp_path / "log.csv").warnings[0]


def test_a_name_stands_for_its_parts_or_for_one_label(tmp_path):
    log = lines(tmp_path, records(pair=lambda n: [n % 2, n % 3], paid=lambda n: {"sum": n % 5}))
    assert columns(audit(log, candidates="pair,C.user")) == {"pair[0]", "pair[1]", "c.user.a/b"}
    assert audit(log, observation="pair").data["columns"]["observation"] == ["pair[0]", "pair[1]"]
    result = audit(log, action="pair", reward="paid.sum", candidates="c.user")
    assert len(result.data["log"]["actions"]) == 6


def test_maps_and_values_of_several_shapes_lose_nothing(tmp_path):
    shapes = [1, 2, {"k": 1}, {"k": 2}, ["x"], ["y"], None]
    result = audit(lines(tmp_path, records(m=lambda n: shapes[n % 7])), candidates="m")
    assert columns(result) == {"m", "m.k", "m[0]"}
    maps = pa.array([[(f"k{n % 2}", n % 3)] for n in range(240)], pa.map_(pa.string(), pa.int8()))
    table = pa.Table.from_pandas(trial()).append_column("m", maps)
    assert columns(audit(table, candidates="m")) == {"m.k0", "m.k1"}


@pytest.mark.parametrize(("keys", "share"), [(250, 1), (60, 0.05)])
def test_json_lines_may_have_many_keys(keys, share, tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        row | {f"k{key}": int(rng.integers(2)) for key in range(keys) if rng.random() < share}
        for row in json.loads(trial().to_json(orient="records"))
    ]
    named = {"candidates": f"city,k0,k{keys - 1}"}
    assert answer(lines(tmp_path, rows), **named) == answer(pd.DataFrame(rows), **named)


def test_a_key_may_first_appear_late(tmp_path):
    rows = [{"a": n % 2, "r": n % 3} | ({"x": n % 5} if n > 21_000 else {}) for n in range(21_500)]
    result = peephole.audit(lines(tmp_path, rows), action="a", reward="r", propensity=0.5)
    assert columns(result) == {"x"}
    frame = trial().assign(c=[{"x": n % 3} if n > 150 else None for n in range(240)])
    assert columns(audit(frame, candidates="c")) == {"c.x"}


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (lambda n: [n] * 257, "more values than the 256"),
        (lambda n: [[n] * 20] * 20, "more values than the 256"),
        (lambda n: {f"id{n}-{k}": 1 for k in range(3)}, "720 keys, and the limit is 500"),
    ],
)
def test_what_is_too_wide_is_left_out_by_name(value, reason, tmp_path):
    result = audit(lines(tmp_path, records(big=value)))
    assert result.warnings[0].startswith(f"The nested big was left out: it has {reason}")
    assert columns(result) == {"c.user.a/b", "c.doses[1]"}


def test_what_is_too_deep_or_no_table_is_refused(tmp_path):
    log = tmp_path / "log.json"
    log.write_text('{"a": 1, "r": 1, "x": ' + "[" * 100_000 + "]" * 100_000 + "}\n")
    with pytest.raises(peephole.Error, match="more than 32 levels"):
        peephole.audit(log, action="a", reward="r")
    for orient in ("columns", "split", "values", "index"):
        trial().to_json(log, orient=orient)
        with pytest.raises(peephole.Error, match="orient='records'"):
            audit(log)
