"""Finds a cue among 1,000 inputs, trains on the SUMO junction, and audits a log of a maze."""

from pathlib import Path

import peephole

FOLDER = "runs/demo"


def score(agent: peephole.Agent) -> str:
    result = agent.evaluate(episodes=100, sample=True)
    low, high = result.interval
    return f"{result.mean_return:.2f} (95% interval {low:.2f} to {high:.2f})"


def new_agent() -> peephole.Agent:
    return peephole.Agent("traffic", memory="manual", remember="13,14,28-29")


print("A corridor's first step shows which way to turn at its end, among 1,000 inputs of noise.")
print("The right turn earns 1 and the wrong one -1. The agent is not told which input matters.\n")

with peephole.Agent("tmaze", task_noise=1000) as walker:
    print(f"Return before: {score(walker)}", flush=True)
    walker.learn(60_000, progress=True)
print(f"It remembers:  {', '.join(piece['text'] for piece in walker.remembers)}")
print(f"Return after:  {score(walker)}")

print("\nA signal in SUMO must be green in time for cars that leave its view and come back.")
print("Each second that a car waits costs 0.1. The memory reads 4 of the 30 cells in view.\n")

# A closed agent has given back the one simulation that runs in this process, which is the quickest.
with new_agent() as untrained:
    pass
print(f"Return before: {score(untrained)}", flush=True)

with new_agent() as trained:
    trained.learn(1_000_000, progress=True).save(FOLDER)
print(f"Return after:  {score(trained)}")
print(f"\nThe run is in {FOLDER}. Try: .venv/bin/peephole eval {FOLDER}")

print("\nA mouse in a maze sees only its walls. What is missing from a log of its random walks?\n")
log, report = Path("runs/demo-maze.csv"), Path("runs/demo-maze.html")
log.unlink(missing_ok=True)
peephole.record("cheese-maze", log, episodes=5000)
answer = peephole.audit(
    log,
    observation="walls",
    action="action",
    reward="reward",
    episode="episode",
    time="step",
    propensity="propensity",
    terminal="terminal",
    out=report,
)
print(f"{answer}\n\nThe report is {report.absolute()}")
