"""What `audit`'s rule truly earns, beside EconML's doubly robust policy tree of depth 2.

    python benchmarks/policy_trees.py TABLE.md [--logs 20] [--calibration PROGRAM]

It needs `pip install econml`, and adds each row that TABLE.md lacks. Both get the same logs, on one
thread. EconML's models are scikit-learn's boosted trees, and it too is told when a coin chose the
actions. The value of a rule is over never acting, on 100,000 new rows. Seconds are of CPU time.
"""

import argparse
import io
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
from econml.policy import DRPolicyTree
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

import peephole

COIN = {"propensity": 0.5}
# The rows of each kind of tests/cpp/audit/policy_logs.h, and what `audit` is told.
KINDS: dict[str, tuple[int, dict[str, object]]] = {
    "covariate": (4000, COIN),
    "pair": (5000, COIN),
    "score": (10_000, COIN),
    "wide": (10_000, COIN | {"observation": "o0,o1,o2,o3,o4"}),
    "tail": (50_000, COIN),
    "proxy": (5000, COIN | {"observation": "o"}),
    "revenue": (50_000, COIN),
    "adaptive": (4000, {"propensity": "chance", "time": "time"}),
    "confounded sum": (10_000, {}),
    "confounded sum and x1": (10_000, {}),
    "sites": (10_000, {}),
}


def simulated(program: str, kind: str, rows: int, seed: int) -> pd.DataFrame:
    words = [program, "--print", kind, str(rows), str(seed)]
    return pd.read_csv(io.BytesIO(subprocess.run(words, check=True, capture_output=True).stdout))


def ours(log: pd.DataFrame, fresh: pd.DataFrame, roles: dict[str, object]) -> tuple[float, float]:
    """The true value of the rule, and the seconds that it took to learn."""
    began = time.process_time()
    rule = peephole.audit(log, action="a", reward="y", threads=1, **roles).rule
    seconds = time.process_time() - began
    # A verdict that depends gives no rule, which is counted as never acting.
    acts = peephole.apply(rule, fresh) == "1" if rule else 0
    return float(np.mean(acts * fresh.effect)), seconds


def theirs(log: pd.DataFrame, fresh: pd.DataFrame, roles: dict[str, object]) -> tuple[float, float]:
    columns = [name for name in log if name not in ("a", "y", "time", "chance")]
    controls = log[["time", "chance"]].copy() if "chance" in log else None
    if controls is not None:
        controls["chance"] = log.chance.where(log.a == 1, 1 - log.chance)
    boosted = {"max_depth": 4, "early_stopping": True, "random_state": 0}
    tree = DRPolicyTree(
        max_depth=2,
        model_regression=HistGradientBoostingRegressor(**boosted),
        model_propensity=DummyClassifier()
        if roles.get("propensity") == 0.5
        else HistGradientBoostingClassifier(**boosted),
        min_propensity=0.02,
        honest=False,  # so that its tree learns from all rows, as ours does
        random_state=0,
    )
    began = time.process_time()
    tree.fit(log.y, log.a, X=log[columns], W=controls)
    seconds = time.process_time() - began
    return float(np.mean(tree.predict(fresh[columns]) * fresh.effect)), seconds


def row_of(program: str, kind: str, logs: int) -> str:
    rows, roles = KINDS[kind]
    fresh = simulated(program, kind, 100_000, 1_000_000)
    results = []
    for seed in range(logs):
        log = simulated(program, kind, rows, seed).drop(columns="effect")
        results.append([*ours(log, fresh, roles), *theirs(log, fresh, roles)])
    value, seconds, rival, rival_seconds = np.array(results).T
    error = np.std(value - rival, ddof=1) / np.sqrt(logs)
    return (
        f"| {kind} | {value.mean():.3f} | {rival.mean():.3f} | {(value - rival).mean():+.3f} ± "
        f"{error:.3f} | {np.median(seconds):.2f} | {np.median(rival_seconds):.2f} |\n"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--logs", type=int, default=20)
    parser.add_argument("--calibration", default="build/benchmarks/calibration")
    given = parser.parse_args()
    if not given.table.exists():
        header = "| log | ours | EconML | difference | our seconds | EconML's |\n"
        given.table.write_text(header + "|---" * 6 + "|\n")
    threadpool_limits(1)
    for kind in KINDS:
        if f"| {kind} |" not in given.table.read_text():
            row = row_of(given.calibration, kind, given.logs)
            with given.table.open("a") as table:
                table.write(row)
            print(row, end="", flush=True)
