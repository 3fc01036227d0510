#!/usr/bin/env bash
# usage: test-seeds.sh [SEED]...
#
# Runs the tests that learn from each seed, 0 to 9 by default, at AVX2 and at the machine's best
# instruction set. It goes on after a failure, and lists the runs that failed at the end.
set -uo pipefail
cd "$(dirname "$0")/.." || exit

# The C++ tests that call test_seed(), and the script that reads its variable.
cpp='^(Learning|Found|Trainer|Decoder|Refine|TwoStateModel|Example)\.'
seeds=("$@")
(($#)) || seeds=({0..9})
unset ONEDNN_MAX_CPU_ISA DNNL_MAX_CPU_ISA

failed=()
for level in AVX2 best; do
  cap=()
  if [[ $level == AVX2 ]]; then
    # The first holds oneDNN and Highway, and the others PyTorch.
    cap=(ONEDNN_MAX_CPU_ISA=AVX2 ATEN_CPU_CAPABILITY=avx2 MKL_ENABLE_INSTRUCTIONS=AVX2)
  fi
  for seed in "${seeds[@]}"; do
    echo "== Seed $seed, $level"
    seeded=(env "${cap[@]}" "PEEPHOLE_TEST_SEED=$seed")
    "${seeded[@]}" ctest --test-dir build --output-on-failure --no-tests=error -R "$cpp" ||
      failed+=("C++, seed $seed, $level")
    "${seeded[@]}" .venv/bin/pytest --quiet -m seeded tests/python/test_*.py tests/python/extras ||
      failed+=("Python, seed $seed, $level")
  done
done

if ((${#failed[@]})); then
  printf 'Failed: %s\n' "${failed[@]}"
  exit 1
fi
echo "Every seed passed at both levels."
