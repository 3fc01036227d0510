import gzip

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import peephole

ROLES = {"action": "action", "reward": "reward", "episode": "person", "time": "day"}


def trial():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "person": np.repeat([f"p{number}" for number in range(30)], 20),
            "day": np.tile(pd.date_range("2024-01-01", periods=20).strftime("%Y-%m-%d"), 30),
            "city": rng.choice(["Köln", "Bonn, Mitte"], 600),
            "dose": np.where(rng.random(600) < 0.1, np.nan, rng.normal(size=600).round(2)),
            "action": rng.choice(["call", "wait"], 600),
        }
    )
    right = (frame.city == "Köln") == (frame.action == "call")
    return frame.assign(reward=rng.normal(right).round(3))


def answer(log, **options):
    result = peephole.audit(log, **(ROLES | options))
    return result.bound, [
        (f.feature.lower(), f.gain, f.interval, f.significant) for f in result.findings
    ]


def saved(tmp_path, content, name="log.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


def days(pattern):
    return trial().assign(day=pd.to_datetime(trial().day).dt.strftime(pattern))


CLEAN = trial().to_csv(index=False)
SPELLINGS = {
    "semicolons under a title": ("My trial;;\n\n" + trial().to_csv(index=False, sep=";"), {}),
    "tabs and CRLF after a BOM": (
        "\ufeff" + trial().to_csv(index=False, sep="\t", lineterminator="\r\n"),
        {},
    ),
    "decimal commas": (trial().to_csv(index=False, sep=";", decimal=","), {"decimal": ","}),
    "upper case and NA": (trial().to_csv(index=False, na_rep="NA").upper(), {}),
    "mixed case": (CLEAN.replace("call", "Call ", 50), {}),
    "empty rows": (CLEAN.replace("\np3,", "\n\n,,,,,\np3,", 1) + ",,,,,\n", {}),
    "mixed flags": (
        CLEAN.replace("call", "NO", 50).replace("call", "0").replace("wait", "true"),
        {},
    ),
    "numbered labels": (CLEAN.replace("call", "1.1").replace("wait", "1.10"), {}),
    "a header on two lines": (CLEAN.replace("person", '"person\n"', 1), {}),
    "an index": (trial().to_csv(), {}),
    "day first": (days("%d/%m/%Y").to_csv(index=False), {}),
    "month names": (days("%b %d, %Y").to_csv(index=False), {}),
    "a pattern": (days("day %j of %Y").to_csv(index=False), {"date_format": "day %j of %Y"}),
    "UTF-16": (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
}


@pytest.fixture(scope="module")
def expected():
    bound, findings = answer(trial())
    assert findings[0][::3] == ("city", True)
    return bound, findings


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_csv_reads_the_same_however_it_was_saved(spelling, expected, tmp_path):
    content, options = SPELLINGS[spelling]
    assert answer(saved(tmp_path, content), **options) == expected


def test_every_kind_of_table_reads_the_same(expected, tmp_path):
    frame = trial()
    frame.assign(day=pd.to_datetime(frame.day)).to_parquet(tmp_path / "it's[1].parquet")
    frame.to_json(tmp_path / "log.jsonl", orient="records", lines=True)
    saved(tmp_path, frame[:250].to_csv(index=False), "part1.csv")
    saved(
        tmp_path,
        gzip.compress(frame[250:].iloc[:, ::-1].to_csv(index=False).encode()),
        "part2.csv.gz",
    )
    for log in (
        tmp_path / "it's[1].parquet",
        tmp_path / "log.jsonl",
        str(tmp_path / "part*"),
        pl.from_pandas(frame),
        pa.Table.from_pandas(frame),
    ):
        assert answer(log) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (CLEAN.partition("\n")[0], "no rows"),
        (CLEAN.replace("reward", "rewards"), 'no column "reward"; the nearest is "rewards"'),
        (CLEAN.replace("dose", "Reward"), "two columns called"),
        ("person;day;action;reward\n1;1;call;1,234\n", "pass --decimal ','"),
        (CLEAN + "p1,2024-02-01,Bonn,1,call,good\n", 'row 602: reward "good" is not a number'),
        (CLEAN + "p1,2024-02-01,Bonn,1,call,inf\n", 'row 602: reward "inf" is not a number'),
        (CLEAN + "p1,soon,Bonn,1,call,1\n", 'row 602: day "soon" is no number'),
        (CLEAN + "p1,2024-02-01,Bonn,1,call,1,2\n", "Line: 602"),
        (days("%d/%m/%Y")[trial().day < "2024-01-13"].to_csv(), "day or the month first"),
        (CLEAN.encode("cp1252"), "--encoding"),
    ],
    ids=lambda value: repr(value[-20:]),
)
def test_what_cannot_be_read_is_named(content, message, tmp_path):
    with pytest.raises(peephole.Error, match=message):
        answer(saved(tmp_path, content))


def test_a_short_row_and_a_stray_word_far_down_are_read_with_warnings(tmp_path):
    rows = "".join(f"{row % 2},{row % 3},{row % 7}\n" for row in range(3000))
    log = saved(tmp_path, f"a,r,x\n{rows}1,1,?\n0,2\n")
    result = peephole.audit(log, action="a", reward="r", propensity=0.5)
    assert result.data["log"]["decisions"] == 3002
    assert "line 3003 stops short" in result.warnings[0]
    assert 'row 3002: x "?" is not a number, so the column was read as text' in result.warnings[1]


def test_a_gzip_file_that_was_cut_short_is_refused(tmp_path):
    with pytest.raises(peephole.Error, match="ended before"):
        answer(saved(tmp_path, gzip.compress(CLEAN.encode())[:-900], "log.csv.gz"))


def test_long_ids_stay_apart_and_an_address_is_not_fetched():
    frame = trial().assign(person=2**60 + np.repeat(np.arange(30), 20))
    assert peephole.audit(frame, **ROLES).data["log"]["episodes"] == 30
    with pytest.raises(peephole.Error, match="there is no file"):
        answer("http://127.0.0.1:1/log.csv")
