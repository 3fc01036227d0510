import json
import shutil
from pathlib import Path

import pytest

import peephole

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize(("run", "task"), [("1/maze", "tmaze"), ("1/junction", "traffic")])
def test_a_run_of_each_format_resumes_with_its_history(run, task, tmp_path):
    folder = shutil.copytree(STORED / run, tmp_path / "run")
    with peephole.Agent(task, out=folder, resume=True) as agent:
        agent.learn(32)
    lines = (folder / "metrics.jsonl").read_text().splitlines()
    assert [json.loads(line)["steps"] for line in lines] == [16, 32, 48, 64, 80, 96]
