"""Audits a data frame: a reminder helps people on weekdays and annoys them at weekends."""

import numpy as np
import pandas as pd

import peephole

random = np.random.default_rng(0)
log = pd.DataFrame({"user": np.repeat(range(200), 14), "day": np.tile(range(14), 200)})
log["weekend"] = log.day % 7 >= 5
log["temperature"] = random.normal(15, 5, len(log))
log["reminded"] = random.integers(0, 2, len(log))
effect = np.where(log.weekend, -1.0, 1.0)
log["walked"] = log.reminded * effect + log.temperature / 10 + random.normal(size=len(log))

result = peephole.audit(
    log, action="reminded", reward="walked", unit="user", time="day", propensity=0.5
)
print(result)
