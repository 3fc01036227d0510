import json

import pytest
from conftest import small_agent

import peephole


@pytest.mark.parametrize("memory", ["linear", "stack"])
def test_withholding_reads_off_the_cue_among_noise(tmp_path, memory):
    task = {"task_length": 4, "task_noise": 3}
    with peephole.Agent("tmaze", memory=memory, out=tmp_path, threads=1, **task) as agent:
        agent.learn(60_000)
    found = peephole.explain(tmp_path, episodes=200).data
    assert found["d_set"] == [0]
    # Without the cue the agent is right half the time, and its return falls from 1 to 0.
    low, high = found["withholding"]["each"][0]["interval"]
    assert low < 1 < high


def test_the_report_plays_attention_and_needs_no_network(browser, run, tmp_path):
    folder = tmp_path / "<b>run"
    with small_agent("traffic", preset="traffic-image", net_attention_heads=2, out=folder) as agent:
        agent.learn(64)
    found = json.loads(run("explain", folder, "--decoder-steps", 1000, "--json").stdout)
    with browser.new_page() as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((folder / "explanation.html").as_uri())
        page.get_by_text("Step 1:").wait_for(state="hidden")  # it plays by itself
        page.get_by_role("slider").fill("7")
        shown = page.locator("#trace").inner_text()
        assert "Step 8:" in shown
        assert "head 2" in shown
        assert ("Memory clearly helps" in page.inner_text("main")) == found["decoder"][
            "memory_wins"
        ]
    assert all(url.startswith(("file:", "data:")) for url in requests)


def test_what_is_no_run_or_no_report_is_refused(run, tmp_path):
    assert "not a run folder" in run("explain", tmp_path, status=2).stderr
    small_agent("tmaze").save(tmp_path)
    with pytest.raises(peephole.Error, match="html"):
        peephole.explain(tmp_path, tmp_path / "config.toml")
