"""Trains influence-aware memory on the SUMO junction, and prints its return before and after."""

import peephole

FOLDER = "runs/demo"


def score(agent: peephole.Agent) -> str:
    result = agent.evaluate(episodes=100, sample=True)
    low, high = result.interval
    return f"{result.mean_return:.1f} (95% interval {low:.1f} to {high:.1f})"


def new_agent() -> peephole.Agent:
    return peephole.Agent("traffic", memory="manual", remember="13,14,28-29")


print("A signal in SUMO must be green in time for cars that leave its view and come back.")
print("Each second that a car waits costs 0.1. The memory reads 4 of the 30 cells in view.\n")

# A closed agent has given back the one simulation that runs in this process, which is the quickest.
with new_agent() as untrained:
    pass
print(f"Return before: {score(untrained)}", flush=True)

with new_agent() as trained:
    trained.learn(2_000_000, progress=True).save(FOLDER)
print(f"Return after:  {score(trained)}")
print(f"\nThe run is in {FOLDER}. Try: .venv/bin/peephole eval {FOLDER}")
