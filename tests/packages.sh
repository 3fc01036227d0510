#!/usr/bin/env bash
# Tries the packages in new environments outside the checkout: the wheel in dist/ for Python 3.11,
# an abi3 wheel that it builds on 3.12, there and on the newest Python, and the committed source.
# It needs micromamba, for those Pythons.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export ORT_DISABLE_TELEMETRY=1

# usage: try FOLDER PYTHON REQUIREMENT...
try() {
  "$2" -m venv "$1"
  "$1/bin/pip" install --quiet --no-compile "${@:3}"
  local peephole=$1/bin/peephole
  "$1/bin/python" --version
  $peephole train tmaze --steps 100k --out "$1/run"
  $peephole eval "$1/run" --json | grep -o '"mean_return": 1.0'
  $peephole train CartPole-v1 --steps 2k --out "$1/gymnasium"
  $peephole train traffic --steps 2k --out "$1/traffic"
  $peephole refine cheese-maze --json | grep -o '"final_return": 13'
  $peephole record tmaze --set task.length=3 --episodes 500 --out "$1/log.csv"
  $peephole audit "$1/log.csv" --action action --reward reward --episode episode \
    --observation cue,junction --propensity 0.5 --rules "$1/rule.json" --json |
    grep -o '"verdict": "remember"'
  $peephole apply "$1/rule.json" "$1/log.csv" --out "$1/applied.csv" | grep '^Wrote'
}

# This machine has XGBoost, and a user's may not. usage: try_bundled FOLDER
try_bundled() {
  "$1/bin/python" -c 'import peephole._core; print(open("/proc/self/maps").read())' |
    grep -o '/[^ ]*lib\(xgboost\|dmlc\)[^ ]*' | sort -u >"$1/mapped"
  [[ $(grep -c /peephole.libs/ "$1/mapped") == 2 && $(wc -l <"$1/mapped") == 2 ]]
}

# The exported policy of that run turns the way that its cue says. usage: try_onnx FOLDER RUNTIME
try_onnx() {
  "$1/bin/pip" install --quiet --no-compile onnx "$2"
  "$1/bin/peephole" export "$1/run" --out "$1/step.onnx"
  "$1/bin/python" - "$1/step.onnx" <<'END'
import sys, numpy as np, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1])
state = np.zeros((2, next(own.shape[1] for own in session.get_inputs() if own.name == "state")), "f")
for step, seen in enumerate([[[-1, 0], [1, 0]], *[[[0, 0]] * 2] * 9, [[0, 1]] * 2]):
    feed = {"observation": np.float32(seen), "state": state, "episode_start": [step == 0] * 2}
    action, state = session.run(["action", "next_state"], feed)
assert action.tolist() == [0, 1], action
print("ONNX Runtime", onnxruntime.__version__)
END
}

try wheel "${PYTHON:-python3}" "$checkout"/dist/peephole-*-cp311-*.whl
try_bundled wheel
try_onnx wheel 'onnxruntime==1.19.*'
# Each brings its own OpenMP and oneDNN.
wheel/bin/pip install --quiet --no-compile torch
for order in "torch, peephole" "peephole, torch"; do
  wheel/bin/python -c "import $order
for device in ('cpu', 'torch', 'cpu'):
    agent = peephole.Agent('tmaze', task_length=3, device=device, threads=2).learn(40_000)
    assert agent.evaluate().mean_return == 1
    assert torch.conv2d(torch.ones(8, 8, 64, 64), torch.ones(8, 8, 3, 3)).unique() == 72"
done

for version in 3.12 3.14; do
  micromamba create --quiet --yes --prefix "$scratch/python$version" --channel conda-forge "python=$version"
done
python3.12/bin/python -m venv builder
"$checkout/scripts/build-wheel.sh" "$scratch/builder/bin/python"
for version in 3.12 3.14; do
  try "abi3-$version" "python$version/bin/python" "$checkout"/dist/peephole-*-abi3-*.whl
done
try_bundled abi3-3.14
try_onnx abi3-3.14 onnxruntime

try source "${PYTHON:-python3}" "git+file://$checkout"
echo "All the packages work."
