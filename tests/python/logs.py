"""A small trial, and what an audit says of it, for the tests of reading."""

import numpy as np
import pandas as pd

import peephole

ROLES = {"action": "action", "reward": "reward", "episode": "person", "time": "day"}


def trial():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "person": np.repeat(np.arange(20), 12),
            "day": np.tile(np.arange(12), 20),
            "city": rng.choice(["Köln", "Bonn, Mitte"], 240),
            "dose": np.where(rng.random(240) < 0.1, np.nan, rng.normal(size=240).round(2)),
            "action": rng.choice(["call", "wait"], 240),
        }
    )
    right = (frame.city == "Köln") == (frame.action == "call")
    return frame.assign(reward=rng.normal(right, 0.5).round(3))


def audit(log, **options):
    return peephole.audit(log, **(ROLES | {"threads": 1, "discount": 0} | options))


def answer(log, **options):
    """Changes if any value of the log does, but not with the order of its columns."""
    result = audit(log, **options)
    return result.bound, sorted((f.feature.lower(), f.gain, f.interval) for f in result.findings)


def columns(result):
    return {finding.feature for finding in result.findings if finding.kind == "column"}
