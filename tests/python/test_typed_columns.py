"""Values that name something, missing codes, times, and names of columns."""

import json
import shlex
import shutil
import uuid

import gymnasium
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import HERE

import peephole

ROLES = {"action": "act", "reward": "rew", "propensity": 0.5, "threads": 1}
PAIRS = {
    "underscores": ["1_23", "12_3"],
    "padding": ["007", "7"],
    "64 bits": [2**62 + 1, 2**62 + 2],
    "unsigned": [2**64 - 2, 2**64 - 1],
    "longer": [str(10**30 + 1), str(10**30 + 2)],
    "UUIDs": [str(uuid.UUID(int=1)), str(uuid.UUID(int=2))],
}


def bandit(rows=400):
    """The action that equals x pays 1."""
    rng = np.random.default_rng(0)
    x, act = rng.integers(2, size=(2, rows))
    return pd.DataFrame({"x": x, "act": act, "rew": rng.normal(x == act, 0.7).round(3)})


def stored_as(form, frame, folder):
    if form == "csv":
        frame.to_csv(folder / "log.csv", index=False)
    elif form == "parquet":
        frame.to_parquet(folder / "log.parquet")
    elif form != "frame":
        return pl.from_pandas(frame) if form == "Polars" else pa.table(frame)
    return frame if form == "frame" else folder / f"log.{form}"


@pytest.mark.parametrize("form", ["csv", "parquet", "frame"])
@pytest.mark.parametrize("kind", PAIRS)
def test_two_names_stay_two_in_every_role(kind, form, tmp_path):
    names, frame = np.array(PAIRS[kind]), bandit()
    frame = frame.assign(x=names[frame.x], act=names[frame.act], who=names[frame.index % 2])
    log = stored_as(form, frame, tmp_path)
    [rule] = peephole.audit(log, **ROLES).data["findings"][0]["rules"]
    assert {(side["condition"], side["action"]) for side in rule["sides"]} == {
        (f"x is {name}", str(name)) for name in names
    }
    read = peephole.audit(log, **ROLES, unit="who", episode="x", observation="x").data["log"]
    assert (read["units"], read["episodes"], read["observations"]) == (2, 4, 2)


NANOSECONDS = 1_719_846_000 * 10**9 + np.arange(400)
TIMES = {
    "integers": NANOSECONDS,
    "timestamps": pd.to_datetime(NANOSECONDS),
    "with a zone": pd.to_datetime(NANOSECONDS, utc=True).tz_convert("Europe/Berlin"),
    "durations": pd.to_timedelta(np.arange(400)),
    "seconds": [f"{time // 10**9}.{time % 10**9:09}" for time in NANOSECONDS],
}


@pytest.mark.parametrize("form", ["csv", "parquet", "frame", "Polars", "Arrow"])
@pytest.mark.parametrize("kind", TIMES)
def test_times_a_nanosecond_apart_keep_their_order(kind, form, tmp_path):
    frame = bandit().assign(episode=np.arange(400) // 10)
    expected = peephole.audit(frame, **ROLES, episode="episode").findings
    log = stored_as(form, frame.assign(t=TIMES[kind]).sample(frac=1, random_state=0), tmp_path)
    assert peephole.audit(log, **ROLES, episode="episode", time="t").findings == expected


def test_a_date_too_late_for_nanoseconds_is_still_a_date():
    frame = bandit()
    result = peephole.audit(
        frame.assign(x=np.array(["2024-03-07", "9999-12-31"])[frame.x]), **ROLES
    )
    sides = result.data["findings"][0]["rules"][0]["sides"]
    assert ("x is 9999-12-31", "1") in [(side["condition"], side["action"]) for side in sides]


@pytest.mark.parametrize(
    ("actions", "stray", "rows"),
    [
        (["0", "1"], ".", 30),
        (["0", "1"], "unknown", 30),
        (["0", "1"], "-999", 2),
        (["coupon", "none"], "coupon.", 1),
        (["coupon", "none"], "coupon.", 30),
        (["coupon", "none"], "?", 30),
    ],
)
def test_a_stray_action_is_named_until_it_is_declared_missing(actions, stray, rows):
    frame = bandit()
    frame["act"] = np.array(actions, object)[frame.act]
    assert peephole.audit(frame, **ROLES).warnings == []
    frame.loc[5 : 4 + rows, "act"] = stray
    warning = peephole.audit(frame, **ROLES).warnings[0]
    assert warning.startswith(f'act is "{stray}" in {rows} row')
    assert "row 6)" in warning
    read = peephole.audit(frame, **ROLES, missing=stray).data["log"]
    assert (read["actions"], read["incomplete"]) == (actions, rows)


def test_missing_may_be_repeated_and_matches_typed_numbers(run, tmp_path):
    frame = bandit().astype({"act": str})
    frame.loc[:2, "act"], frame.loc[3:6, "rew"] = ".", -999
    words = shlex.split("--action act --reward rew --missing . --missing -999 --json")
    out = run("audit", stored_as("parquet", frame, tmp_path), *words).stdout
    assert json.loads(out)["log"]["incomplete"] == 7


@pytest.mark.parametrize("given", ['kg, "net",z', '"kg, ""net""", z', ['kg, "net"', "z"]])
@pytest.mark.parametrize("form", ["csv", "frame"])
def test_a_name_with_a_comma_can_be_given(form, given, tmp_path):
    frame = bandit().rename(columns={"x": 'kg, "net"'}).assign(z=np.arange(400) % 3, kg=1)
    result = peephole.audit(stored_as(form, frame, tmp_path), **ROLES, candidates=given)
    assert [finding.feature for finding in result.findings] == ['kg, "net"', "z"]


def test_the_last_of_a_hundred_columns_is_found_despite_a_short_row(tmp_path):
    frame = pd.DataFrame({f"c{number}": np.arange(400) % 3 for number in range(100)})
    log = stored_as("csv", frame.join(bandit()[["act", "rew", "x"]]), tmp_path)
    log.write_text(log.read_text() + "0,1\n")
    result = peephole.audit(log, **ROLES)
    assert (result.findings[0].feature, result.data["log"]["rows"]) == ("x", 401)
    assert "line 402 stops short" in result.warnings[0]


def test_too_many_candidates_are_refused_before_any_row_is_read(tmp_path):
    header = ",".join(["act", "rew", *(f"c{number}" for number in range(501))])
    (tmp_path / "log.csv").write_text(f"{header}\n0,no number{',1' * 501}\n")
    with pytest.raises(peephole.Error, match="501 candidate columns, and the limit is 500"):
        peephole.audit(tmp_path / "log.csv", **ROLES)


class Rooms(gymnasium.Env):
    """Visits each of 500 rooms in turn."""

    observation_space = gymnasium.spaces.Dict({"wing, room": gymnasium.spaces.Discrete(500)})
    action_space = gymnasium.spaces.Discrete(2)
    room = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return {"wing, room": self.room}, {}

    def step(self, action):
        self.room = (self.room + 1) % 500
        return {"wing, room": self.room}, float(action), self.room % 10 == 0, False, {}


def test_recorded_rooms_are_not_binned_and_the_printed_command_works(start, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = shlex.split(peephole.record(Rooms, "-d.csv", episodes=100))
    assert command[2:7] == [
        "./-d.csv",
        "--observation",
        '"wing, room"',
        "--categorical",
        '"wing, room"',
    ]
    (tmp_path / "-d.csv.peephole").rename(tmp_path / "note")
    out, err = start("audit", tmp_path / command[2], *command[3:], "--json").communicate()
    assert json.loads(out)["log"]["observations"] == 500, err

    roles = {"action": "action", "reward": "reward", "episode": "episode"}
    binned = peephole.audit("-d.csv", **roles, observation="wing, room")
    assert binned.data["log"]["observations"] == 4
    assert any("--categorical" in warning for warning in binned.warnings)
    (tmp_path / "note").rename(tmp_path / "-d.csv.peephole")
    noted = peephole.audit("-d.csv", **roles, observation="wing, room")
    assert noted.data["log"]["observations"] == 500


def test_a_stored_note_of_format_2_names_its_codes(tmp_path):
    shutil.copy(HERE.parent / "stored/2/taxi.csv.peephole", tmp_path)
    bandit().assign(x=np.arange(400) % 100, y=np.arange(400) % 3).to_csv(tmp_path / "taxi.csv")
    result = peephole.audit(tmp_path / "taxi.csv", **ROLES, observation="x")
    assert result.data["log"]["observations"] == 100


@pytest.mark.filterwarnings("ignore")
def test_the_rooms_of_a_minari_dataset_are_not_binned(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    from minari.data_collector import EpisodeBuffer

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    spaces = gymnasium.spaces
    episodes = [
        EpisodeBuffer(
            id=number,
            observations={"room": np.arange(101) % 100 + 100 * number},
            actions=np.arange(100) // 2 % 2,
            rewards=np.arange(100.0) % 3,
            terminations=np.arange(100) == 99,
            truncations=np.zeros(100, bool),
        )
        for number in range(5)
    ]
    dataset = minari.create_dataset_from_buffers(
        "rooms-v0",
        episodes,
        observation_space=spaces.Dict({"room": spaces.Discrete(500)}),
        action_space=spaces.Discrete(2),
    )
    result = peephole.audit(dataset, action="action", reward="reward", observation="observation")
    assert result.data["log"]["observations"] == 500
