"""Small inputs for the commands, and the way to run one."""

import atexit
import contextlib
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

STORED = Path(__file__).parents[2] / "stored/1"
MODEL = STORED / "kinds/machine.pomdp"
TINY = {"threads": 1, "ppo.envs": 2, "ppo.horizon": 16, "ppo.sequence": 8, "net.memory": 4}
TINY_FLAGS = [f"--set={key}={value}" for key, value in TINY.items()]
TRIAL_ROLES = {"action": "sent", "reward": "steps", "unit": "user", "time": "day"}
TRIAL_FLAGS = [f"--{role}={name}" for role, name in TRIAL_ROLES.items()] + ["--propensity=0.5"]

# Where packages are installed without bytecode, compiling them is most of each command's time.
_BYTECODE = tempfile.TemporaryDirectory()
atexit.register(_BYTECODE.cleanup)
_ENVIRONMENT = {
    "PYTHONPYCACHEPREFIX": _BYTECODE.name,
    "PYTHONDONTWRITEBYTECODE": "",
    "OPENBLAS_NUM_THREADS": "1",
}


@contextlib.contextmanager
def started(*words, program=None):
    program = program or [Path(sys.executable).with_name("peephole")]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command, environment = [*program, *map(str, words)], os.environ | _ENVIRONMENT
    with subprocess.Popen(command, env=environment, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def output_of(*words):
    with started(*words) as process:
        out, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    return out


def write_trial():
    """Sending pays in the rain, which is not logged, and to the old. `echo` is a leak."""
    chance = random.Random(0).random
    lines = ["user,day,age,sent,steps,echo"]
    for user in range(300):
        for day in range(5):
            age, sent = 20 + 40 * (user % 2), int(chance() < 0.5)
            effect = (1 if age > 40 else -1) + (1.5 if rains(user, day) else -1.5)
            steps = round(sent * effect + 4 * chance(), 2)
            lines.append(f"{user},{day},{age},{sent},{steps},{steps * 2}")
    Path("trial.csv").write_text("\n".join(lines) + "\n")
    return "trial.csv"


def rains(user, day):
    return (user // 2 + day) % 2 == 0


def write_junction():
    grid = "--grid --grid.number 1 --grid.attach-length 80 --tls.set A0 -o net.xml"
    subprocess.run(["netgenerate", *grid.split()], check=True, capture_output=True)
    Path("routes.xml").write_text(
        '<routes><flow id="a" from="left0A0" to="A0right0" end="30" period="5"/></routes>'
    )
    Path("own.sumocfg").write_text(
        '<configuration><net-file value="net.xml"/><route-files value="routes.xml"/>'
        '<end value="30"/></configuration>'
    )
    return "own.sumocfg"
