"""From a log to a rule, and from the rule to new rows."""

import json
import re
import shlex

import duckdb
import numpy as np
import pandas as pd
import pytest
from conftest import HERE

import peephole

STORED = HERE.parent / "stored/1/rule.json"
CITY = 'the "city", as said'
ROLES = {"action": "offer", "reward": "spent", "propensity": 0.5, "threads": 1}


def shoppers(rows, seed):
    """A coupon adds 3 for those over 40 in two cities, and 1 for the rest. It costs 2."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            CITY: rng.choice(["O'Fallon", "<Bonn>", "Rome"], rows),
            "age": np.where(rng.random(rows) < 0.1, np.nan, rng.integers(20, 60, rows)),
            "offer": rng.choice(["it's a=coupon", "none"], rows),
        }
    )
    worth = (frame[CITY] != "Rome") & (frame.age > 40)
    frame["spent"] = rng.normal((frame.offer != "none") * (1 + 2 * worth), 0.5)
    return frame, np.where(worth, "it's a=coupon", "none")


def test_a_saved_rule_acts_alike_in_a_file_in_python_and_in_sql(run, tmp_path):
    log, rules, out = tmp_path / "log.csv", tmp_path / "rule.json", tmp_path / "out.parquet"
    shoppers(3000, 0)[0].fillna(-999).to_csv(log, index=False)
    flags = [f"--{key}={value}" for key, value in ROLES.items()]
    flags += ["--cost", "it's a=coupon=2", "--missing=-999", "--out", tmp_path / "report.html"]
    answer = json.loads(run("audit", log, *flags, "--rules", rules, "--json").stdout)
    share = 2 / 3 * 0.9 * 19 / 40
    assert answer["policy"]["interval"][0] < share < answer["policy"]["interval"][1]
    assert answer["policy"]["gain_over_log"] == pytest.approx(0.5, abs=0.05)
    assert [own["mean_reward"] for own in answer["effects"]] == pytest.approx(
        [1 + 2 * share, 0], abs=0.06
    )
    report = (tmp_path / "report.html").read_text()
    assert "&lt;Bonn&gt;" in report
    assert "<Bonn>" not in report

    new, best = shoppers(500, 1)
    new.fillna(-999).rename(columns=str.upper).to_csv(tmp_path / "new.csv", index=False, sep=";")
    run("apply", rules, tmp_path / "new.csv", "--out", out)
    written = pd.read_parquet(out)
    assert list(written) == [*map(str.upper, new), "recommended"]
    assert list(written.recommended) == list(peephole.apply(rules, new)) == list(best)
    new[CITY] = np.where(new.index % 2, new[CITY], " " + new[CITY].str.upper())
    new.loc[::3, "age"] = new.age[::3].fillna(-999)
    query = f"SELECT {run('apply', rules, '--sql').stdout} FROM new"
    assert [row[0] for row in duckdb.connect().execute(query).fetchall()] == list(best)
    assert "exists already" in run("apply", rules, log, "--out", out, status=2).stderr


def test_the_stored_rule_reads_the_past_across_files_and_writes_no_formula(tmp_path, caplog):
    (tmp_path / "a.csv").write_text(
        "person,day,city,price,note\n1,2,Bonn,-2,=1+1\n1,3,Rome,-999,\n"
    )
    (tmp_path / "b.csv").write_text("person,day,city,price\n1,1,Bonn,-1\n2,1,,5\n")
    peephole.apply(STORED, str(tmp_path / "?.csv"), out=tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "person,day,city,price,note,recommended",
        "1,2,Bonn,-2,'=1+1,wait",
        "1,3,Rome,-999,,mail",
        "1,1,Bonn,-1,,mail",
        "2,1,,5,,call",
    ]
    assert 'such as "Rome"' in caplog.text
    with pytest.raises(peephole.Error, match="has a column recommended already"):
        peephole.apply(STORED, tmp_path / "out.csv", out=tmp_path / "again.csv")


def test_an_empty_row_is_no_decision_and_an_empty_column_is_named(run, tmp_path):
    rows = "".join(f"{person},1,,3\n" for person in range(12))
    (tmp_path / "new.csv").write_text(f"person,day,city,price\n{rows},,,\n ,,,\n")
    done = run("apply", STORED, tmp_path / "new.csv", "--out", tmp_path / "out.csv", "--json")
    answer = json.loads(done.stdout)
    assert answer["rows"] == answer["recommended"]["call"] == 12
    assert len(pd.read_csv(tmp_path / "out.csv")) == 12
    assert "city is missing in every row." in answer["warnings"]


def test_an_effects_interval_shows_however_rare_or_large_the_reward():
    rng = np.random.default_rng(0)
    offer = rng.permutation(np.arange(600) % 2)
    clicks = pd.DataFrame({"offer": offer, "spent": (1 - offer) * (rng.random(600) < 0.02)})
    clicks["age"] = rng.random(600)
    # The exact upper limit for no event in 300 trials is 0.0122, or 0.0099 on one side.
    assert 0.008 < peephole.audit(clicks, **ROLES).effects[1]["interval"][1] < 0.013
    large = clicks.assign(spent=2500 + np.arange(600) % 5 * 0.1 + 3 * offer)
    assert re.search(
        r"1: 2,503\.\d+ \(2,503\.1\d+ to 2,503\.2", str(peephole.audit(large, **ROLES))
    )


def test_a_rule_of_one_action_needs_no_column(tmp_path):
    rule = peephole.audit(shoppers(1000, 0)[0], **ROLES).rule
    assert str(rule) == "take it's a=coupon"
    (tmp_path / "new.csv").write_text("id;size\n007;1\n008;2\n")
    assert len(peephole.apply(rule, tmp_path / "new.csv", out=tmp_path / "out.jsonl")) == 2
    first = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])
    assert first == {"id": "007", "size": "1", "recommended": "it's a=coupon"}


def test_bad_input_is_refused_and_no_file_of_the_users_is_replaced(tmp_path):
    log, mine = shoppers(300, 0)[0], tmp_path / "mine.json"
    mine.write_text('{"kind": "mine"}')
    with pytest.raises(peephole.Error, match=r"mine\.json"):
        peephole.audit(log, **ROLES, rules=mine)
    with pytest.raises(peephole.Error, match=r"mine\.json: it is no rule"):
        peephole.apply(mine, log)
    assert mine.read_text() == '{"kind": "mine"}'
    with pytest.raises(peephole.Error, match='has no column "city"'):
        peephole.apply(STORED, log)
    for cost in ("free", "1,234", float("nan")):
        with pytest.raises(peephole.Error, match="the cost of none is"):
            peephole.audit(log, **ROLES, cost={"none": cost})


def test_the_flags_of_each_answer_settle_a_verdict_that_depends(run, tmp_path):
    rng = np.random.default_rng(0)
    mood, (sent, new) = rng.normal(size=8000), rng.integers(2, size=(2, 8000))
    frame = {"sent": sent, "new": new, "came, saw": 1 * (mood + sent * new > 0.5)}
    pd.DataFrame(frame | {"y": mood + 0.2 * sent}).to_csv(tmp_path / "log.csv", index=False)
    words = ["audit", tmp_path / "log.csv", "--action=sent", "--reward=y", "--json"]
    saved = ["--rules", tmp_path / "rule.json", "--out", tmp_path / "report.html"]
    answer = json.loads(run(*words, *saved).stdout)
    assert (answer["verdict"], answer["policy"]) == ("depends", None)
    assert "rule.json was not written" in answer["warnings"][-1]
    assert [own["verdict"] for own in answer["answers"]] == ["add", "nothing"]
    assert answer["answers"][1]["rule"] == "take 1"
    assert shlex.join(answer["answers"][1]["flags"]) == "--after '\"came, saw\"'"
    for own in answer["answers"]:
        assert json.loads(run(*words, *own["flags"]).stdout)["sentence"] == own["sentence"]


@pytest.mark.parametrize(
    ("roles", "steps", "valued"),
    [
        ({}, 1, True),
        ({"episode": "visit"}, 4, True),
        ({"episode": "visit", "unit": "person", "propensity": None, "randomized": True}, 4, True),
        ({"episode": "visit", "unit": "shop"}, 4, False),
        ({"propensity": None}, 1, False),
    ],
)
def test_a_long_parquet_log_is_tested_on_a_part_and_valued_on_all(roles, steps, valued, tmp_path):
    frame, row = shoppers(20_000, 0)[0], np.arange(20_000)
    frame.assign(visit=row // 4, person=row // 8, shop=row // 400).to_parquet(tmp_path / "log")
    options = ROLES | roles | {"candidates": [CITY, "age"], "cost": {"it's a=coupon": 2}}
    answer = peephole.audit(tmp_path / "log", **options, max_rows=4000)
    log = answer.data["log"]
    assert log["rows"] == pytest.approx(4000, rel=0.15)
    assert log["rows"] == log["episodes"] * steps
    assert "20,000 rows, and 20%" in answer.warnings[0]
    assert log["valued"] == (20_000 if valued else log["rows"])
    if valued:
        taken = frame.groupby("offer").spent
        assert [own["taken"] for own in answer.effects] == list(taken.size())
        means = [own["mean_reward"] for own in answer.effects]
        assert means == pytest.approx(list(taken.mean()), abs=0.01)
        assert answer.policy["gain_over_log"] == pytest.approx(0.5, abs=0.02)


def test_a_value_out_of_range_is_refused_by_the_name_that_was_typed(run):
    words = ["audit", "log.csv", "--action=a", "--reward=y"]
    assert "--min-gain must be a number from 0" in run(*words, "--min-gain=-1", status=2).stderr
    assert "--min-gain must be above 0" in run(*words, "--min-gain=0", status=2).stderr
    assert " min_gain must be" in run(*words, "--set=min_gain=-1", status=2).stderr


def test_schools_the_course_helps_all_and_at_its_mean_effect_as_a_cost_none_clearly(data):
    roles = {"action": "treatment", "reward": "outcome.test.score", "unit": "school"}
    path = data / "logs/schools/bruhn2016.csv"
    free = peephole.audit(path, **roles, randomized=True)
    assert (free.verdict, str(free.rule), free.data["leaks"]) == ("nothing", "take 1", [])
    assert [own["mean_reward"] for own in free.effects] == pytest.approx([56.19, 60.52], abs=0.3)
    low, high = peephole.audit(path, **roles, randomized=True, cost={1: 4.33}).effects[1][
        "lead_interval"
    ]
    assert low < -0.5 < 0.5 < high


@pytest.mark.parametrize("code", [99, -9])
@pytest.mark.parametrize("groups", [[1, 2, 3], ["001", "002", "003"], ["a", "b", "c"]])
def test_a_missing_code_among_categories_is_missing_everywhere(groups, code, run, tmp_path):
    """A coupon pays for the first group and for those who named none, and costs for the rest."""
    rng = np.random.default_rng(0)
    held = pd.Series([*groups, code if groups[0] == 1 else str(code)])
    place = rng.choice(4, 2000, p=[0.15, 0.4, 0.25, 0.2])
    log = pd.DataFrame({"g": held[place].to_numpy(), "offer": rng.choice(["coupon", "none"], 2000)})
    log["spent"] = rng.normal((log.offer == "coupon") * np.array([1, -1, -1, 1])[place], 0.5)
    rules = tmp_path / "rule.json"
    result = peephole.audit(log, **ROLES, categorical="g", missing=code, rules=rules)
    assert "missing" in result.data["policy"]["text"]
    assert str(code) not in result.data["policy"]["text"]

    new, best = pd.DataFrame({"g": held}), ["coupon", "none", "none", "coupon"]
    assert list(peephole.apply(rules, new)) == best
    query = f"SELECT {run('apply', rules, '--sql').stdout} FROM new"
    assert [row[0] for row in duckdb.connect().execute(query).fetchall()] == best
