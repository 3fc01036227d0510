"""Time and memory of `peephole audit`, from a file to the report.

python benchmarks/large_logs.py [--rows N...] [--candidates N] [--parquet] [--release PYTHON]

With --release, that Python's `peephole` audits each log too, in turns with this one.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Episodes of 20 steps with 4 observations. Of some real, 3 whole and 3 text columns, x0 matters.
OTHER_COLUMNS = [
    *(f"(random() * 5)::INTEGER AS n{number}" for number in range(3)),
    *(
        f"['red', 'green', 'blue'][1 + floor(random() * 3)::INTEGER] AS t{number}"
        for number in range(3)
    ),
]
STEPS = """
SELECT *, (random() < CASE WHEN (x0 > 0.5) = (action = 1) THEN 0.6 ELSE 0.4 END)::INTEGER AS reward
FROM (SELECT range // 20 AS episode, range % 20 AS step, floor(random() * 4)::INTEGER AS state,
      (random() < 0.5)::INTEGER AS action, {columns} FROM range({rows}))
"""
ROLES = "--action action --reward reward --episode episode --time step --observation state"


def write_log(log: Path, rows: int, candidates: int) -> None:
    reals = [f"round(random(), 4) AS x{n}" for n in range(candidates - len(OTHER_COLUMNS))]
    query = STEPS.format(columns=", ".join(reals + OTHER_COLUMNS), rows=rows)
    # In a process of its own, as a child's peak memory starts from its parent's.
    program = "import duckdb, sys; duckdb.sql(sys.argv[1])"
    words = [sys.executable, "-c", program, f"COPY ({query}) TO '{log}'"]
    subprocess.run(words, check=True, stdout=subprocess.DEVNULL)


def measure(python: str, log: Path, *flags: str) -> str:
    command = [python, "-P", "-m", "peephole", "audit", str(log), *ROLES.split(), *flags, "--json"]
    began = time.perf_counter()
    with subprocess.Popen(
        [*command, "--out", log.with_suffix(".html")], stdout=subprocess.PIPE
    ) as process:
        assert process.stdout is not None
        answer = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    seconds = time.perf_counter() - began
    return (
        f"{seconds:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU), "
        f"{usage.ru_maxrss * 1024 / 1e6:,.0f} MB, {answer['log']['rows']:,} rows read: "
        f"{answer['verdict']} {answer['findings'][0]['feature']}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000])
    parser.add_argument("--candidates", type=int, default=20)
    parser.add_argument("--parquet", action="store_true")
    parser.add_argument("--release")
    given = parser.parse_args()
    pythons = ({"release": given.release} if given.release else {}) | {"ours": sys.executable}
    for rows in given.rows:
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "log.parquet" if given.parquet else "log.csv")
            write_log(log, rows, given.candidates)
            for flags in [["--propensity", "0.5"], []][: 2 if rows <= 1_000_000 else 1]:
                for name, python in pythons.items():
                    label = f"{rows:,} rows, propensities {'given' if flags else 'estimated'}"
                    print(f"{label}, {name}: {measure(python, log, *flags)}", flush=True)
