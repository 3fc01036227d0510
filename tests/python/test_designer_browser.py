"""The designer's page in Chromium, driven as a person would."""

import json

import pandas as pd
import pytest
from designer_pages import Page, rain, write_trial
from playwright.sync_api import expect

expect.set_options(timeout=30_000)


@pytest.fixture
def tab(browser):
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    troubles = []
    page.on("dialog", troubles.append)
    page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or troubles.append(r.url))
    yield page
    page.close()
    assert not troubles


def click(tab, name):
    with tab.expect_navigation():
        tab.get_by_role("button", name=name, exact=True).click()


def settled(tab):
    heading = tab.get_by_role("heading", level=2).first
    expect(heading).not_to_have_text("Learning")
    return heading.inner_text()


def test_the_maze_is_solved_by_clicking_and_the_answers_replay(start, run, tab, tmp_path):
    page = Page(start, "refine", "cheese-maze", "--designer=web", "--out", tmp_path, "--json")
    tab.goto(page.address)
    while settled(tab) != "Finished":
        click(tab, "Accept this cut")
    expect(tab.locator(".lead")).to_contain_text("mean return of 13")
    click(tab, "Close the page")
    result = json.loads(page.process.communicate(timeout=60)[0])
    assert result == json.loads((tmp_path / "refinement.json").read_text())
    replayed = run("refine", "cheese-maze", "--answers", tmp_path / "answers.json", "--json")
    assert json.loads(replayed.stdout) == result


def test_reject_undo_kill_and_resume(start, tab, tmp_path):
    command = ("refine", "cheese-maze", "--designer=web", "--out", tmp_path)
    page = Page(start, *command)
    tab.goto(page.address)
    first = settled(tab), tab.locator(".lead").inner_text()
    expect(tab.get_by_alt_text("The task in this state").first).to_be_visible()
    click(tab, "Reject")
    assert settled(tab) != first[0]
    click(tab, "Undo the last answer")
    assert (settled(tab), tab.locator(".lead").inner_text()) == first

    tab.keyboard.press("Tab")
    with tab.expect_navigation():
        tab.keyboard.press("Enter")
    expect(tab.get_by_role("status").first).to_contain_text("Saved: split")
    second = settled(tab), tab.locator(".lead").inner_text()
    page.process.kill()
    page.process.wait()

    tab.set_viewport_size({"width": 360, "height": 740})
    tab.goto(Page(start, *command).address)
    assert (settled(tab), tab.locator(".lead").inner_text()) == second
    expect(tab.locator("aside ol li")).to_have_count(1)
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_column_is_uploaded_for_a_log(start, run, tab, tmp_path):
    command = write_trial(tmp_path)
    page = Page(start, *command, "--serve", "--json")
    tab.goto(page.address)
    expect(tab.locator(".lead")).to_contain_text("age")
    tab.get_by_label("=note<i>", exact=True).select_option(index=0)
    click(tab, "See its value: =note<i>")
    expect(tab.locator("#value")).to_contain_text("does not pass the test")
    assert tab.locator("script, i").count() == 0
    click(tab, "See its value: age")
    click(tab, "Accept this cut")
    expect(tab.locator("main")).to_contain_text("tested on units that were not shown")

    with tab.expect_download() as download:
        tab.get_by_role("link", name="Download the rows").click()
    sheet = pd.read_csv(download.value.path())
    sheet.assign(rain=rain(sheet)).to_csv(tmp_path / "mine.csv", index=False)
    tab.get_by_label("File").set_input_files(tmp_path / "mine.csv")
    click(tab, "Upload and test")
    expect(tab.get_by_role("status")).to_contain_text("rain passed")
    click(tab, "Accept (rain is True)")
    click(tab, "Close the page")

    result = json.loads(page.process.communicate(timeout=60)[0])
    [own] = result["own_columns"]
    assert own["units"] == 320
    # The old gain 1 by not being sent to when it is dry, and the young 1 by being sent to in rain.
    assert own["interval"][0] < 0.5 < own["interval"][1]
    assert len(result["columns"]["observation"]) == 2
    assert json.loads(run(*command, "--json").stdout) == result
