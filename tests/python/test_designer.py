"""The designer's server, its guards and its files, without a browser."""

import io
import json
import re
import socket

import numpy as np
import pandas as pd
import pytest
from conftest import HERE
from designer_pages import Page, rain, write_trial

import peephole


@pytest.fixture
def maze(start, tmp_path):
    return Page(start, "refine", "cheese-maze", "--designer=web", "--out", tmp_path)


def saved(folder):
    return json.loads((folder / "answers.json").read_text())["answers"]


def test_only_the_holder_of_the_address_is_served(maze, tmp_path):
    assert maze.request(path="/")[0] == 403
    assert maze.request(path="/wrong/")[0] == 403
    assert maze.request(headers={"Host": "rebound.example"})[0] == 403
    for origin in ("http://site.example", "null", "http://127.0.0.1:1"):
        assert maze.post({"Origin": origin}, do="reject")[0] == 403
    assert maze.post(do="reject", turn="older")[0] == 409
    assert "no feature" in maze.post(do="accept", question="smell > 1")[1]
    assert "would divide nothing" in maze.post(do="accept", question="row = 1 and column = 1")[1]
    assert "limit of 256 MB" in maze.post({"Content-Length": str(1 << 30)}, do="reject")[1]
    assert saved(tmp_path) == []
    assert maze.post({"Origin": f"http://{maze.parts.netloc}"}, do="reject")[0] == 303
    assert [answer["do"] for answer in saved(tmp_path)] == ["reject"]


def test_a_port_or_a_file_in_use_and_other_settings_are_refused(maze, run, tmp_path):
    command = ("refine", "cheese-maze", "--designer=web", "--out")
    maze.text()
    assert "another page" in run(*command, tmp_path, status=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "is in use" in run(*command, tmp_path / "b", "--port", port, status=2).stderr
    assert "Finished" in maze.post(do="finish")[1]
    assert "Splits kept: 0" in maze.close()
    assert "seed = 0, not 1" in run(*command, tmp_path, "--seed=1", status=2).stderr


def test_stored_answers_replay_and_damaged_ones_are_named(tmp_path):
    stored = HERE.parent / "stored/1/answers.json"
    assert peephole.refine("cheese-maze", answers=stored).final_return == 13
    contents = json.loads(stored.read_text())
    moved = [contents["answers"][0] | {"observation": "elsewhere"}]
    for text, cause in [
        ("{", "no file of answers"),
        (json.dumps(contents | {"format": 2}), "Upgrade"),
        (json.dumps(contents | {"command": "audit"}), "no answers to"),
        (json.dumps(contents | {"answers": [{"do": "accept"}]}), "answer 1 is malformed"),
        (json.dumps(contents | {"answers": moved}), "this run asks about"),
    ]:
        (tmp_path / "a.json").write_text(text)
        with pytest.raises(peephole.Error, match=cause):
            peephole.refine("cheese-maze", answers=tmp_path / "a.json")


def test_the_download_hides_outcomes_and_bad_uploads_change_nothing(start, tmp_path):
    page = Page(start, *write_trial(tmp_path), "--serve")
    sheet = pd.read_csv(io.StringIO(page.request(path=page.parts.path + "rows.csv")[1]))
    shown = sheet[sheet.peephole_use == "example"]
    held_out = sheet[sheet.peephole_use == "test"]
    assert (shown.user.nunique(), held_out.user.nunique(), len(sheet)) == (80, 320, 4000)
    assert shown.steps.notna().all()
    assert held_out[["sent", "steps"]].isna().all(axis=None)
    assert set(sheet["'=note<i>"]) == {"'=1+1", "<script>alert(1)</script>", "a;'@b"}
    quoted = [int(row) - 2 for row in re.findall(r"trial.csv, row (\d+)", page.text())]
    assert len(quoted) == 8
    assert set(pd.read_csv(tmp_path / "trial.csv").user[quoted]) <= set(shown.user)

    good, file = sheet.assign(rain=rain(sheet)), tmp_path / "mine.csv"
    for table, cause in [
        (sheet, "has 0 columns that the download had not"),
        (good.drop(columns="peephole_row"), "no column peephole_row"),
        (good[:-1], "lacks 1 of the 3200 test rows"),
        (pd.concat([good, good[:1]]), "is there twice"),
        (good.assign(peephole_row=good.peephole_row + "0"), "no row of this log's download"),
        (sheet.assign(hindsight=sheet.steps), "Fill it in there too"),
    ]:
        table.to_csv(file, index=False)
        status, text = page.upload(file)
        assert (status, cause in text) == (400, True), cause
    assert not list(tmp_path.glob("answers*"))

    # It fits the outcomes that were shown perfectly, and is noise elsewhere.
    coin = np.random.default_rng(1).random(len(sheet)) < 0.5
    fitted = np.where(sheet.steps.isna(), coin, (sheet.steps > 0) == (sheet.sent == 1))
    table = good.assign(fitted=fitted)[::-1].rename(columns=str.upper)
    file.write_text("My sheet;;\n" + table.to_csv(index=False, sep=";", decimal=","))
    assert "RAIN passed; FITTED did not pass" in page.upload(file)[1]
    assert "only a column that has passed" in page.post(do="accept_own", number="1")[1]


def test_an_accepted_column_leaves_nothing_to_find_and_is_not_tested_again(start, tmp_path):
    page = Page(start, *write_trial(tmp_path, people=1500), "--serve", "--json")
    sheet = pd.read_csv(io.StringIO(page.request(path=page.parts.path + "rows.csv")[1]))
    file, sheet = tmp_path / "mine.csv", sheet.assign(rain=rain(sheet), remarks="none")
    sheet.to_csv(file, index=False)
    assert "rain passed" in page.upload(file)[1]
    assert "no example steps" in page.post(do="accept_own", number="0")[1]
    sheet.assign(fall=[f"{n}.5 mm" for n in sheet.index]).to_csv(file, index=False)
    assert "take out their units" in page.upload(file)[1]
    sheet.assign(late=sheet.day > 6)[::-1].to_csv(file, index=False)
    assert "Saved and tested: late did not pass." in page.upload(file)[1]
    result = json.loads(page.close())
    # Rain is worth 1.5 either way and age 0.5, so with rain known, age changes no action.
    assert not any(finding["significant"] for finding in result["findings"])
    assert [own["feature"] for own in result["own_columns"]] == ["rain", "late"]


def test_stored_answers_to_an_audit_replay(run):
    stored = HERE.parent / "stored/1/review"
    roles = ["--action=sent", "--reward=steps", "--unit=user", "--time=day", "--propensity=0.5"]
    done = run(
        "audit", stored / "trial.csv", *roles, "--answers", stored / "answers.json", "--json"
    )
    assert json.loads(done.stdout)["answers"] == ["added (rain is True) to the observation."]


def test_answers_kept_elsewhere_replace_no_other_result(run, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other/report.html").touch()
    (tmp_path / "answers.json").touch()
    where = ["--answers", tmp_path / "answers.json", "--out", tmp_path / "other"]
    assert (
        "already holds" in run("refine", "cheese-maze", "--designer=web", *where, status=2).stderr
    )


def test_a_rejected_finding_stays_away_until_it_is_undone(start, run, tmp_path):
    command = write_trial(tmp_path)
    page = Page(start, *command, "--serve")
    assert "rejected every finding" in page.post(do="reject", feature="age")[1]
    page.process.kill()
    page.process.wait()
    page = Page(start, *command, "--serve")
    assert "rejected every finding" in page.text()
    assert "The rule still reads age, which the designer rejected" in page.text()
    assert "two situations" in page.post(do="undo")[1]
    assert "Add age" in page.close()
    write_trial(tmp_path, people=300)
    assert "the log's checksum" in run(*command, status=2).stderr
