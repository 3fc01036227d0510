#!/usr/bin/env bash
# Builds the library and runs its tests with conda-forge's newest fmt, oneDNN, Highway, JSON and
# TOML libraries, in place of Debian's. It needs micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."
libraries=$PWD/build-libraries/prefix

scripts/install-packages.sh build
micromamba create --quiet --yes --prefix "$libraries" --channel conda-forge \
  fmt onednn libhwy nlohmann_json tomlplusplus
micromamba list --prefix "$libraries" 'fmt|onednn|libhwy|nlohmann|toml'
# For the test that builds an outside project, too.
export CMAKE_PREFIX_PATH=$libraries LDFLAGS="-L$libraries/lib -Wl,-rpath,$libraries/lib"
cmake -S . -B build-libraries/build -G Ninja -DPEEPHOLE_TESTS=ON
cmake --build build-libraries/build
ctest --test-dir build-libraries/build --output-on-failure --no-tests=error --parallel "$(nproc)"
