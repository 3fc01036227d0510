#!/usr/bin/env bash
# usage: train_example.sh PROGRAM SETTINGS HAS_SUMO
set -euxo pipefail
train=$1
runs=$(mktemp -d)
trap 'rm -rf "$runs"' EXIT

# Larger and more frequent steps make up for stopping well short of the file's budget.
"$train" "$2" "$runs/maze" threads=1 steps=30k ppo.learning_rate=0.005 ppo.minibatch=256 \
  "seed=${PEEPHOLE_TEST_SEED:-0}" | grep '"mean_return": 1,'
for file in config.toml metrics.jsonl policy.safetensors checkpoint.safetensors; do
  test -s "$runs/maze/$file"
done

"$train" "$2" "$runs/named" threads=1 steps=1 'remember=first(0)' 2>&1 | grep 'It remembers first(cue)'

tasks=(warehouse cartpole-novel pendulum-novel)
if (($3)); then tasks+=(traffic); fi
for task in "${tasks[@]}"; do
  "$train" /dev/null "$runs/$task" "task.id=$task" threads=1 steps=1 eval.episodes=4 | grep '"episodes": 4,'
done

status=0
"$train" "$2" "$runs/maze" 2>"$runs/error" || status=$?
test "$status" = 2
grep 'already holds a run' "$runs/error"
