PYTHON ?= python3
BIN := .venv/bin
EXTRAS := cluster,dev,neural
# The release that the tests run on. On Linux, PyPI's is a CUDA build of several GB; pip prefers
# the CPU build wherever it finds one (see docs/neural.md).
TORCH ?= torch==2.13.0

.PHONY: demo test lint

demo: .venv/.installed
	$(BIN)/dragoman demo

# Bounds checks turn a kernel's stray index into an IndexError.
test: lint
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install --quiet --editable '.[$(EXTRAS)]' '$(TORCH)'
	touch $@
