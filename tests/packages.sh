#!/usr/bin/env bash
# Installs the wheel in dist/, and then the committed source, into new environments outside the
# checkout, and uses each. It compiles everything again, so CI leaves it out.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

try() {
  "${PYTHON:-python3}" -m venv "$1"
  "$1/bin/pip" install --quiet --no-compile "$2"
  local peephole=$1/bin/peephole
  $peephole train tmaze --steps 100k --out "$1/run"
  $peephole eval "$1/run" --json | grep -o '"mean_return": 1.0'
  $peephole train traffic --steps 2k --out "$1/traffic"
  $peephole refine cheese-maze --json | grep -o '"final_return": 13'
  $peephole record tmaze --set task.length=3 --episodes 500 --out "$1/log.csv"
  $peephole audit "$1/log.csv" --action action --reward reward --episode episode \
    --observation cue,junction --propensity 0.5 --json | grep -o '"verdict": "remember"'
}

try wheel "$checkout"/dist/peephole-*.whl
# Each brings its own OpenMP and oneDNN.
wheel/bin/pip install --quiet --no-compile torch
for order in "torch, peephole" "peephole, torch"; do
  wheel/bin/python -c "import $order
for device in ('cpu', 'torch', 'cpu'):
    agent = peephole.Agent('tmaze', task_length=3, device=device, threads=2).learn(40_000)
    assert agent.evaluate().mean_return == 1
    assert torch.conv2d(torch.ones(8, 8, 64, 64), torch.ones(8, 8, 3, 3)).unique() == 72"
done
try source "git+file://$checkout"
echo "Both packages work."
