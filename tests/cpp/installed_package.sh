#!/usr/bin/env bash
# Installs a build, then builds and runs programs on it as an outside project would: today's
# examples, and the frozen programs of release 0.1.
# usage: installed_package.sh BUILD SOURCE
set -euo pipefail
build=$1 source=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
set -o errtrace
cd "$scratch"

cmake --install "$build" --component library --prefix first >/dev/null
mv first moved

# usage: build_outside FOLDER NAME TARGET...
build_outside() {
  cp -r "$1" "$2"
  cmake -S "$2" -B "$2/build" -G Ninja -DCMAKE_PREFIX_PATH="$scratch/moved"
  cmake --build "$2/build" --target "${@:3}"
}

# usage: run_echo_examples FOLDER_OF_PROGRAMS
run_echo_examples() {
  [[ $("$1/own_task" "$1/run") == "10 of 10" ]]
  [[ $(echo 2 0 1 1 0 2 | "$1/step_policy" "$1/run/policy.safetensors" | tail -n 4 | xargs) == "2 0 1 1" ]]
}

build_outside "$source/examples" today own_task step_policy
run_echo_examples today/build

build_outside "$source/tests/released/0.1" 0.1 all
run_echo_examples 0.1/build/examples
train=(0.1/build/examples/train 0.1/examples/tmaze.toml maze threads=1)
[[ $("${train[@]}" steps=1) == *'"mean_length": 11}' ]]
[[ $("${train[@]}" steps=4096 --resume) == *'"mean_length": 11}' ]]
[[ $(wc -l <maze/metrics.jsonl) == 2 ]]
0.1/build/api 0.1/examples/machine.pomdp api-runs
