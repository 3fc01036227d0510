VENV := .venv
BIN := $(VENV)/bin
PYTHON ?= python3
EXTRAS :=
TESTS := OFF
BENCHMARKS := OFF
CXX_FILES = $(shell find src python tests examples benchmarks -name '*.cpp' -o -name '*.h')
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell getconf _NPROCESSORS_ONLN)
# Lets clones in different folders share compiled objects.
export CCACHE_BASEDIR := $(CURDIR)

.PHONY: setup demo test lint sanitize bench results format

setup:
	scripts/install-packages.sh build
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"], sep="\n")' \
	  | $(BIN)/pip install --quiet -r /dev/stdin
	@echo "Building Peephole. The first time takes a few minutes."
	$(BIN)/pip install --quiet --no-build-isolation --editable '.$(EXTRAS)' -Cbuild-dir=build \
	  -Ccmake.define.PEEPHOLE_EXAMPLES=ON -Ccmake.define.PEEPHOLE_TESTS=$(TESTS) \
	  -Ccmake.define.PEEPHOLE_BENCHMARKS=$(BENCHMARKS)

demo: setup
	$(BIN)/python examples/demo.py

test lint: EXTRAS := [dev]
test lint: TESTS := ON
test lint bench results: BENCHMARKS := ON
test: setup
	ctest --test-dir build --output-on-failure --no-tests=error --parallel $(CMAKE_BUILD_PARALLEL_LEVEL)
	$(BIN)/pytest

lint: setup
	scripts/install-packages.sh lint
	clang-format-19 --dry-run --Werror $(CXX_FILES)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	run-clang-tidy-19 -quiet -p build '^$(CURDIR)/(src|python|tests|examples|benchmarks)/'

sanitize:
	scripts/install-packages.sh build
	cmake -S . -B build-sanitize -G Ninja -DCMAKE_BUILD_TYPE=None -DPEEPHOLE_SANITIZE=ON -DPEEPHOLE_TESTS=ON
	cmake --build build-sanitize
	ctest --test-dir build-sanitize --output-on-failure --no-tests=error --parallel $(CMAKE_BUILD_PARALLEL_LEVEL)

bench: EXTRAS := [bench]
bench: setup
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/pixels.py
	$(BIN)/python benchmarks/resident.py

results: EXTRAS := [popgym]
results: setup
	$(BIN)/python benchmarks/learning.py

format:
	clang-format-19 -i $(CXX_FILES)
	$(BIN)/ruff format
