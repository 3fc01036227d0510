#!/usr/bin/env bash
# Installs a build, then builds and runs the examples as an outside project would.
set -euo pipefail
build=$1 examples=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

cmake --install "$build" --component library --prefix first >/dev/null
mv first moved
cp -r "$examples" outside
cmake -S outside -B outside/build -G Ninja -DCMAKE_PREFIX_PATH="$scratch/moved"
cmake --build outside/build --target own_task step_policy

[[ $(outside/build/own_task run) == "10 of 10" ]]
[[ $(echo 2 0 1 1 0 2 | outside/build/step_policy run/policy.safetensors | tail -n 4 | xargs) == "2 0 1 1" ]]
