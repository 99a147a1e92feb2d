PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs data accuracy reproduce speed

demo: .venv/.plain
	$(BIN)/nearkin demo

# Each test process gets one thread; tests of the threaded paths ask for more.
test: .venv/.dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.dev
	$(BIN)/sphinx-build -q -W docs build/docs

data accuracy reproduce speed: .venv/.bench
	$(BIN)/python -m benchmarks.$@ $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.plain: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@
