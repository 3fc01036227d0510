import functools
import json
import math

import gymnasium
import numpy as np
import pytest
from conftest import small_agent
from gymnasium import spaces

import peephole


@pytest.mark.parametrize("memory", ["linear", "stack"])
def test_withholding_reads_off_the_cue_among_noise(tmp_path, memory, seed):
    # An agent that has only just solved the maze may lean on the junction too.
    settings = {"task.length": 4, "task.noise": 3, "threads": 1, "seed": seed}
    settings |= {"ppo.learning_rate": 0.003, "ppo.gamma": 0.9, "ppo.sequence": 16}
    with peephole.Agent("tmaze", memory=memory, out=tmp_path, settings=settings) as agent:
        agent.learn(50_000)
    found = peephole.explain(tmp_path, episodes=200).data
    assert found["d_set"] == [0]
    assert found["withholding"]["mean_return"] == 1
    cue, *others = found["withholding"]["each"]
    assert sorted(other["name"] for other in others) == [
        "junction",
        "noise_0",
        "noise_1",
        "noise_2",
    ]
    # Without the cue the agent is right half the time, and its return falls from 1 to 0.
    low, high = cue["interval"]
    assert low < 1 < high
    # Each episode loses 0 or 2. Eight intervals share the 5%, and t(199, 1 - 0.025 / 8) is 2.764.
    margin = 2.764 * math.sqrt(cue["loss"] * (2 - cue["loss"]) / 199)
    assert [low, high] == pytest.approx([cue["loss"] - margin, cue["loss"] + margin], abs=1e-3)


class Lamp(gymnasium.Env):
    """A lamp of 2 x 2 pixels is on or off for four steps. The agent sees it for the first few."""

    observation_space = spaces.Discrete(3)
    action_space = spaces.Discrete(2)
    render_mode = "rgb_array"

    def __init__(self, steps_seen):
        self.steps_seen = steps_seen

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.on, self.steps = int(self.np_random.integers(2)), 0
        return self.on, {}

    def step(self, action):
        self.steps += 1
        return self.on if self.steps < self.steps_seen else 2, 0.0, self.steps == 4, False, {}

    def render(self):
        return np.full((2, 2, 3), 255 * self.on, np.uint8)


CELL = {"memory": "full", "net_memory": 32, "net_timescale": 64}
PIECE = {"memory": "found", "net_narrow": 0, "remember": "first(0)"}


@pytest.mark.parametrize(("steps_seen", "memory"), [(1, CELL), (4, CELL), (1, PIECE)])
def test_the_decoder_needs_memory_for_just_what_is_out_of_sight(steps_seen, memory, tmp_path, seed):
    task = functools.partial(Lamp, steps_seen)
    with small_agent(task, out=tmp_path, seed=seed, **memory) as agent:
        agent.learn(32)  # a wide and slow cell keeps the lamp without being taught to
    found = peephole.explain(tmp_path, task=task, episodes=0, decoder_steps=8000, seed=seed)
    decoder, hidden_share = found.data["decoder"], 1 - steps_seen / 4
    # A guess costs ln 2 for each of four pixels.
    assert decoder["without_memory"] == pytest.approx(hidden_share * 4 * math.log(2), abs=0.05)
    assert decoder["with_memory"] < 0.05
    assert decoder["memory_wins"] == (hidden_share > 0)
    verdict = "Memory clearly helps" if hidden_share > 0 else "Memory does not clearly help"
    assert verdict in str(found)
    assert verdict in (tmp_path / "explanation.html").read_text()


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
        assert f"The error is {found['decoder']['with_memory']:.3g} with" in page.inner_text("main")
    assert all(url.startswith(("file:", "data:")) for url in requests)


def test_what_is_no_run_or_no_report_is_refused(run, tmp_path):
    assert "not a run folder" in run("explain", tmp_path, status=2).stderr
    small_agent("tmaze").save(tmp_path)
    with pytest.raises(peephole.Error, match="html"):
        peephole.explain(tmp_path, tmp_path / "config.toml")
