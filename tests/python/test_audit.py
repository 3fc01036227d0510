import html
import json
import shlex

import gymnasium
import numpy as np
import pandas as pd
import pytest
from conftest import HERE, small_agent

import peephole
from peephole.tables import provenance

RECORDED = {role: role for role in ("action", "reward", "episode", "propensity", "terminal")}


def test_record_then_audit_then_the_printed_command_solves_the_maze(run, tmp_path, seed):
    log, report = tmp_path / "maze.csv", tmp_path / "maze.html"
    sizes = ("--set=task.length=3", "--set=task.noise=8", "--episodes=1000", f"--seed={seed}")
    audit = json.loads(run("record", "tmaze", *sizes, "--out", log, "--json").stdout)["command"]
    answer = json.loads(run(*shlex.split(audit)[1:], "--out", report, "--json").stdout)
    assert answer["verdict"] == "remember"
    assert [finding["feature"] for finding in answer["findings"][:2]] == [
        "last cue other than 0",
        "goal",
    ]
    assert [own["text"] for own in answer["findings"][0]["pieces"]] == ["last(cue)"]
    assert "--memory found --remember 'last(cue)' " in answer["command"]
    assert answer["command"] in html.unescape(report.read_text())
    if "found" not in run("settings").stdout.partition("`memory`")[2].partition("\n")[0]:
        pytest.skip("train has no found memory to run the command with")
    run(
        *shlex.split(answer["command"])[1:],
        "--out",
        tmp_path / "run",
        "--steps=40k",
        f"--seed={seed}",
    )
    assert json.loads(run("eval", tmp_path / "run", "--json").stdout)["mean_return"] == 1


def test_the_maze_needs_its_column_for_a_reward_that_comes_later(tmp_path):
    peephole.record("cheese-maze", tmp_path / "maze.csv", episodes=2000, seed=3)
    log = pd.read_csv(tmp_path / "maze.csv")
    log["middle"] = (log.row == 1) & (log.column == 2)
    answer = peephole.audit(log, observation="walls", candidates="middle", **RECORDED)
    [middle] = [own for own in answer.data["findings"] if own["feature"] == "middle"]
    assert middle["significant"]
    assert not middle["immediate"]
    assert [side["action"] for side in middle["rules"][0]["sides"]] == ["up", "down"]
    assert middle["projected_gain"] == pytest.approx(13 + 1.5, rel=0.15)


def test_two_recordings_keep_their_episodes_apart(tmp_path):
    for seed in (0, 1):
        peephole.record("tmaze", tmp_path / f"{seed}.csv", episodes=100, seed=seed, task_length=3)
    answer = peephole.audit(
        str(tmp_path / "*.csv"), observation="cue,junction", time="step", **RECORDED
    )
    assert (answer.verdict, answer.data["log"]["episodes"]) == ("remember", 200)


def test_a_stored_note_of_format_1_gives_its_command():
    answer = peephole.audit(
        HERE.parent / "stored/1/maze.csv", observation="cue,junction", **RECORDED
    )
    assert answer.command.startswith(
        "peephole train tmaze --memory found --remember 'last(cue)' --set task.length=2 "
    )


def test_the_command_names_the_action_the_reward_and_a_renamed_column(tmp_path):
    log = tmp_path / "log.csv"
    provenance.write_note(log, "tmaze", {}, {"x_=a b": 4}, [])
    pieces = [
        {"variable": name, "piece": piece, "lag": lag}
        for name, piece, lag in [("x_=a b", "lag", 23), ("a", "lag", 1), ("r", "sum", 0)]
    ]
    assert provenance.train_command(log, pieces, "a", "r") == (
        "peephole train tmaze --memory found --remember 'lag(4,23),lag(action,1),sum(reward)' "
        "--set net.remember_reward=true --out runs/log"
    )
    assert provenance.train_command(log, pieces, "other", "r") is None


def test_a_trained_agents_log_has_its_propensities_and_the_hidden_values(tmp_path, seed):
    agent = small_agent(
        "cartpole-novel", ppo_learning_rate=0.01, ppo_envs=8, ppo_epochs=4, seed=seed
    )
    agent.learn(8192).save(tmp_path / "run")
    peephole.record(tmp_path / "run", tmp_path / "log.parquet", episodes=300, seed=seed)
    log = pd.read_parquet(tmp_path / "log.parquet")
    going_on = log[log.terminal == 0]
    moved = log.position.shift(-1)[going_on.index] - going_on.position
    np.testing.assert_allclose(moved, 0.02 * going_on.velocity, atol=1e-6)
    second = log.propensity.where(log.action == "push right", 1 - log.propensity)
    assert second.std() > 0.02
    for half in (second > second.median(), second <= second.median()):
        assert (log.action[half] == "push right").mean() == pytest.approx(
            second[half].mean(), abs=0.035
        )
    with pytest.raises(peephole.Error, match="exists already"):
        peephole.record("tmaze", tmp_path / "log.parquet")


class Formula(gymnasium.Env):
    observation_space = gymnasium.spaces.Dict(
        {key: gymnasium.spaces.Discrete(2) for key in ("=1+1", "reward")}
    )
    action_space = gymnasium.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        return {"=1+1": 1, "reward": 0}, {}

    def step(self, action):
        return {"=1+1": 1, "reward": 0}, 0.1, True, False, {}

    def action_masks(self):
        return np.array([False, True, True])


def test_a_recorded_header_holds_no_formula_and_masks_count_in_the_propensity(tmp_path):
    peephole.record(Formula, tmp_path / "log.csv", episodes=20)
    header, *rows = (tmp_path / "log.csv").read_text().splitlines()
    assert header == "episode,step,x_=1+1,x_reward,action,reward,terminal,propensity"
    assert {row.split(",", 2)[2] for row in rows} == {"1,0,1,0.1,1,0.5", "1,0,2,0.1,1,0.5"}


def test_users_text_stays_text_in_the_report_and_the_terminal(tmp_path):
    rng = np.random.default_rng(0)
    side, action = rng.integers(2, size=(2, 2000))
    name = "<script>'\"$a^$"
    frame = pd.DataFrame(
        {
            name: np.array(["<img>", "\x1b[2J"])[side],
            "a": np.array(["<i>", "&"])[action],
            "r": rng.normal(side == action),
        }
    )
    answer = peephole.audit(frame, action="a", reward="r", out=tmp_path / "report.html")
    assert answer.findings[0] == peephole.Finding(
        name, "column", pytest.approx(0.5, abs=0.1), pytest.approx((0.44, 0.56), abs=0.1), True
    )
    assert "\x1b" not in str(answer)
    report = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;" in report
    assert not any(tag in report for tag in ("<script", "<img>", "<i>", "://"))


def test_the_report_cannot_take_the_place_of_a_log(run, tmp_path):
    words = ("audit", "log.csv", "--action=a", "--reward=r", "--out", tmp_path / "log.csv")
    assert "must end in .html" in run(*words, status=2).stderr


@pytest.mark.filterwarnings("ignore")  # Minari asks for an author, a link and so on
def test_a_minari_dataset_is_a_log(tmp_path, monkeypatch):
    import minari
    from minari.data_collector import EpisodeBuffer

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    rng = np.random.default_rng(0)
    episodes = []
    for cue in rng.choice([-1.0, 1.0], 80):
        actions = rng.integers(2, size=2)
        episodes.append(
            EpisodeBuffer(
                observations=np.array([[cue, 0], [0, 1], [0, 0]], np.float32),
                actions=actions,
                rewards=[0.0, cue * (2 * actions[1] - 1)],
                terminations=[False, True],
                truncations=[False, False],
                infos={},
            )
        )
    minari.create_dataset_from_buffers("maze-v0", episodes, env=gymnasium.make("peephole/TMaze-v0"))
    seen = "observation[0],observation[1]"
    answer = peephole.audit("minari:maze-v0", action="action", reward="reward", observation=seen)
    assert answer.verdict == "remember"
    assert answer.data["log"]["rows"] == 160
    with pytest.raises(peephole.Error, match="Minari dataset could not be read"):
        peephole.audit("minari:absent-v0", action="action", reward="reward")


@pytest.mark.filterwarnings("ignore")
def test_no_part_of_a_minari_dataset_is_dropped_in_silence(tmp_path, monkeypatch):
    import minari
    from minari.data_collector import EpisodeBuffer

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    rng = np.random.default_rng(0)
    episodes = []
    for number, (side, action) in enumerate(rng.integers(2, size=(80, 2))):
        seen = {"mission": [["left", "right"][side]] * 2, "map": np.zeros((2, 300), np.float32)}
        episodes.append(
            EpisodeBuffer(
                observations=seen,
                actions=np.array([action]),
                rewards=[rng.normal(side == action, 0.5)],
                terminations=[True],
                truncations=[False],
                infos={"lives": np.full(2, number % 3)} if number % 2 else {},
            )
        )
    spaces = gymnasium.spaces
    space = spaces.Dict(mission=spaces.Text(5), map=spaces.Box(0, 1, (300,)))
    dataset = minari.create_dataset_from_buffers(
        "words-v0", episodes, observation_space=space, action_space=spaces.Discrete(2)
    )
    answer = peephole.audit(dataset, action="action", reward="reward")
    assert (answer.verdict, answer.findings[0].feature) == ("add", "observation.mission")
    assert "info.lives" in [finding.feature for finding in answer.findings]
    assert "observation.map has 300 values a step" in answer.warnings[0]


def test_reversal_the_hidden_state_is_worth_what_was_published(data):
    files = str(data / "logs/reversal/*.dat")
    answer = peephole.audit(files, action="A", reward="R")
    assert (answer.verdict, answer.findings[0].feature) == ("add", "S")
    assert 0.52 < answer.findings[0].gain < 0.64
    assert ("previous (A, R)", "history") in [
        (f.feature, f.kind) for f in answer.findings if f.significant
    ]
    assert [leak["feature"] for leak in answer.data["leaks"]] == ["C"]
    blind = peephole.audit(files, action="A", reward="R", candidates=[])
    assert (blind.verdict, blind.findings[0].feature) == ("remember", "previous (A, R)")
    after_wins = pd.DataFrame({"A": [1, 2, 1], "R": 1})
    assert list(peephole.apply(blind.rule, after_wins)[1:]) == ["1", "2"]


def test_heartsteps_has_no_finding_and_two_leaks(data):
    answer = peephole.audit(
        data / "logs/heartsteps/HS1_cleaned.csv",
        action="send",
        reward="jbsteps30.log",
        episode="user",
        time="decision.index.nogap",
        available="avail",
        propensity=0.6,
    )
    assert answer.verdict == "nothing"
    assert answer.bound == pytest.approx(0.135, abs=0.01)
    assert [leak["feature"] for leak in answer.data["leaks"]] == ["jbsteps30", "returned.message"]


def test_open_bandit_has_too_few_clicks(data):
    answer = peephole.audit(
        data / "logs/open_bandit/random_men.csv",
        action="item_id",
        reward="click",
        observation="position",
        propensity="propensity_score",
        candidates=[f"user_feature_{number}" for number in range(4)],
    )
    assert answer.verdict == "too_little_data"
    assert answer.data["leaks"] == []
