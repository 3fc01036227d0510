#!/usr/bin/env bash
# Builds a wheel into dist/ with the Python of a virtual environment. On Python 3.12 or later it is
# an abi3 wheel, which serves all of those. usage: build-wheel.sh PYTHON
set -euo pipefail
bin=$(cd "$(dirname "$1")" && pwd)
cd "$(dirname "$0")/.."
build=build-wheel/$("$bin/python" -c 'import sys; print(sys.implementation.cache_tag)')

"$bin/python" -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"], sep="\n")' |
  "$bin/pip" install --quiet auditwheel patchelf -r /dev/stdin
rm -rf "$build/plain"
"$bin/pip" wheel --quiet --no-build-isolation --no-deps --wheel-dir "$build/plain" -Cbuild-dir="$build" .
# libsumo links some 220 libraries, so it stays the system's.
PATH=$bin:$PATH auditwheel repair --wheel-dir dist \
  --exclude 'libsumocpp.so*' --exclude 'libtracicpp.so*' "$build"/plain/*.whl
