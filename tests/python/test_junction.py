import itertools
import json
import os
import signal
import subprocess
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest
from conftest import small_flags, wait_until

import peephole

ROUTES = """<routes>
  <flow id="a" from="left0A0" to="A0right0" end="200" probability="0.5"/>
  <flow id="b" from="top0A0" to="A0bottom0" end="200" probability="0.3"/>
</routes>"""
WATCH = '<additional><timedEvent type="SaveTLSStates" source="A0" dest="lights.xml"/></additional>'


def scenario(folder, signals="A0", routes=ROUTES):
    grid = "--grid --grid.x-number 2 --grid.y-number 1 --grid.attach-length 80"
    timing = "--tls.yellow.time 4 --tls.default-type actuated --tls.min-dur 7"
    options = f"{grid} {timing} -o net.xml" + (f" --tls.set {signals}" if signals else "")
    subprocess.run(["netgenerate", *options.split()], cwd=folder, check=True, capture_output=True)
    (folder / "routes.xml").write_text(routes.replace("A0right0", "A0B0"))
    (folder / "watch.xml").write_text(WATCH if signals else "<additional/>")
    path = folder / "own.sumocfg"
    path.write_text(
        '<configuration><net-file value="net.xml"/><route-files value="routes.xml"/>'
        '<additional-files value="watch.xml"/><end value="200"/></configuration>'
    )
    return path


def children(process):
    listed = subprocess.run(["pgrep", "-P", str(process.pid)], capture_output=True, text=True)
    return [int(number) for number in listed.stdout.split()]


def test_sumo_itself_sees_no_yellow_or_minimum_green_broken(tmp_path):
    with peephole.Agent(scenario(tmp_path), ppo_envs=1, task_interval=1, ppo_horizon=128) as agent:
        agent.learn(128)
    states = [
        row.get("state") for row in ElementTree.parse(tmp_path / "peephole-0-lights.xml").getroot()
    ]
    changes = 0
    for link in zip(*states, strict=True):
        runs = [(light, len([*own])) for light, own in itertools.groupby("".join(link).lower())]
        for (light, seconds), (after, _) in itertools.pairwise(runs):
            assert after == {"g": "y", "y": "r", "r": "g"}[light]
            assert seconds >= {"g": 7, "y": 4, "r": 0}[light]
            changes += light == "y"
    assert changes > 20


def test_eval_reports_what_sumo_alone_reports_of_the_fixed_plan(run, tmp_path):
    # Without chance, so that the seed does not matter, and with more cars than can get in.
    steady = ROUTES.replace('probability="0.5"', 'period="1" type="t"').replace(
        'probability="0.3"', 'period="4" type="t"'
    )
    path = scenario(
        tmp_path,
        routes=steady.replace("<routes>", '<routes><vType id="t" sigma="0" speedDev="0"/>'),
    )
    plain = path.read_text()
    dropping = '<max-depart-delay value="3"/><device.tripinfo.probability value="0.1"/><end '
    path.write_text(plain.replace("<end ", dropping))
    run("train", path, "--steps", 32, "--out", tmp_path / "run", *small_flags())
    result = json.loads(run("eval", tmp_path / "run", "--episodes", 1, "--json").stdout)
    path.write_text(plain)
    trips = "--tripinfo-output trips.xml --tripinfo-output.write-undeparted"
    subprocess.run(
        ["sumo", "-X", "never", "-c", path, *trips.split()],
        cwd=tmp_path,
        check=True,
        capture_output=True,
    )
    rows = ElementTree.parse(tmp_path / "trips.xml").getroot()
    delay = sum(float(row.get("timeLoss")) + float(row.get("departDelay")) for row in rows) / len(
        rows
    )
    fixed = {key: own["mean"] for key, own in result["baselines"]["fixed"]["statistics"].items()}
    assert fixed["never_entered"] == sum(row.get("depart") == "-1" for row in rows) > 0
    assert fixed["delay"] == pytest.approx(delay, rel=0.01)
    assert result["baselines"]["max-pressure"]["statistics"]["trips"]["mean"] == len(rows)


@pytest.mark.parametrize(
    ("signals", "settings", "message"),
    [
        ("", {}, "no traffic signal.*A0, B0"),
        ("A0,B0", {}, "2 signals.*task.signal=ID: A0, B0"),
        ("A0", {"task_signal": "C"}, 'no signal "C". It has: A0'),
    ],
)
def test_a_signal_that_cannot_be_chosen_lists_what_there_is(tmp_path, signals, settings, message):
    with pytest.raises(peephole.Error, match=message):
        peephole.Agent(scenario(tmp_path, signals), ppo_envs=2, **settings)


def test_a_fault_in_the_routes_ends_the_run_with_sumos_own_error(run, tmp_path):
    path = scenario(tmp_path, routes=ROUTES.replace("top0A0", "nowhere"))
    assert (
        "'nowhere'"
        in run("train", path, "--out", tmp_path / "run", *small_flags(), status=2).stderr
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_stopped_simulations_do_not_keep_a_run_from_saving_and_ending(number, start, tmp_path):
    words = ("train", scenario(tmp_path), "--out", tmp_path / "run", "--steps=1e12")
    process = start(*words, *small_flags())
    metrics = tmp_path / "run/metrics.jsonl"
    wait_until(lambda: metrics.exists() and metrics.stat().st_size > 0)
    simulations = children(process)
    for simulation in simulations:
        os.kill(simulation, signal.SIGSTOP)
    process.send_signal(number)
    assert "Stopped and saved" in process.communicate(timeout=60)[1]
    assert process.returncode == 128 + number
    assert not any(Path(f"/proc/{simulation}").exists() for simulation in simulations)


def test_a_simulation_that_is_killed_leaves_no_other_behind(start, tmp_path):
    process = start("train", scenario(tmp_path), "--out", tmp_path / "run", *small_flags())
    metrics = tmp_path / "run/metrics.jsonl"
    wait_until(lambda: metrics.exists() and metrics.stat().st_size > 0)
    first, second = children(process)
    os.kill(first, signal.SIGKILL)
    assert "SUMO failed" in process.communicate(timeout=60)[1]
    assert process.returncode == 2
    assert not Path(f"/proc/{second}").exists()


def test_a_run_that_moves_with_its_scenario_plays_and_resumes(tmp_path, monkeypatch):
    old, scratch = tmp_path / "old", tmp_path / "scratch"
    old.mkdir()
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    small = {"ppo_envs": 1, "ppo_horizon": 16, "ppo_sequence": 8, "task_seconds": 20}
    with peephole.Agent(scenario(old), out=old / "run", **small) as agent:
        returns = agent.learn(16).evaluate(1).returns
    new = old.rename(tmp_path / "new")
    assert peephole.Agent.load(new / "run").evaluate(1).returns == returns
    with peephole.Agent(new / "own.sumocfg", out=new / "run", resume=True) as agent:
        assert agent.learn(16).metrics["steps"] == 32
    assert not any(scratch.iterdir())
