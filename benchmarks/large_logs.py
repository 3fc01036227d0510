"""Time and memory of `peephole audit`, from a CSV with 20 candidate columns to the report."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Episodes of 20 steps with 4 observations. Of 14 real, 3 whole and 3 text columns, x0 matters.
COLUMNS = [
    *(f"round(random(), 4) AS x{number}" for number in range(14)),
    *(f"(random() * 5)::INTEGER AS n{number}" for number in range(3)),
    *(
        f"['red', 'green', 'blue'][1 + floor(random() * 3)::INTEGER] AS t{number}"
        for number in range(3)
    ),
]
STEPS = f"""
SELECT *, (random() < CASE WHEN (x0 > 0.5) = (action = 1) THEN 0.6 ELSE 0.4 END)::INTEGER AS reward
FROM (SELECT range // 20 AS episode, range % 20 AS step, floor(random() * 4)::INTEGER AS state,
      (random() < 0.5)::INTEGER AS action, {", ".join(COLUMNS)} FROM range($rows))
"""
ROLES = "--action action --reward reward --episode episode --time step --observation state"


def measure(log: Path, *flags: str) -> str:
    command = [sys.executable, "-m", "peephole", "audit", log, *ROLES.split(), *flags, "--json"]
    began = time.perf_counter()
    with subprocess.Popen(
        [*command, "--out", log.with_suffix(".html")], stdout=subprocess.PIPE
    ) as process:
        answer = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    seconds = time.perf_counter() - began
    verdict = f"{answer['verdict']} {answer['findings'][0]['feature']}"
    return f"{seconds:.1f} s, {usage.ru_maxrss * 1024 / 1e6:,.0f} MB: {verdict}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    for rows in parser.parse_args().rows:
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "log.csv")
            # In a process of its own, as a child's peak memory starts from its parent's.
            write = f"import duckdb, sys; duckdb.sql(sys.argv[1]).write_csv({str(log)!r})"
            query = STEPS.replace("$rows", str(rows))
            subprocess.run(
                [sys.executable, "-c", write, query], check=True, stdout=subprocess.DEVNULL
            )
            print(f"{rows:,} rows: {measure(log, '--propensity', '0.5')}", flush=True)
            if rows <= 1_000_000:
                print(f"  with propensities estimated: {measure(log)}", flush=True)
