PYTHON ?= python3
BIN := .venv/bin
TORCH ?= torch==2.13.0

.PHONY: demo test lint docs data accuracy reproduce speed trust serve-benchmark media embed

demo: .venv/.plain
	@mkdir -p build
	$(BIN)/nearkin demo --save build/wine.csv
	@echo "(Those commands need: source $(BIN)/activate)"

# Each test process gets one thread; tests of the threaded paths ask for more.
test: .venv/.dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto $(ARGS)

lint: .venv/.dev node_modules/.ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

node_modules/.ready: package.json
	npm install --silent --no-package-lock --no-audit --no-fund
	@touch $@

docs: .venv/.dev
	$(BIN)/sphinx-build -q -W docs build/docs

data accuracy reproduce speed trust: .venv/.bench
	$(BIN)/python -m benchmarks.$@ $(ARGS)

# It drives the page in Chromium, as the tests do.
serve-benchmark: .venv/.dev .venv/.bench
	$(BIN)/python -m benchmarks.serve $(ARGS)

# transformers needs an older tokenizers than the extra bench, so it lives apart.
media: build/media/.ready
	build/media/bin/python -m benchmarks.media $(ARGS)

build/media/.ready: pyproject.toml
	$(PYTHON) -m venv build/media
	build/media/bin/python -m pip install --quiet $(TORCH) pooch setfit --editable '.[embed]'
	@touch $@

# After this, `make test` also tests the pretrained models.
embed: .venv/.dev
	$(BIN)/python -m pip install --quiet $(TORCH) --editable '.[embed]'

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.plain: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@

# Run the tests with every dependency at the lowest version that pyproject.toml allows.
# Those versions use what their own newest dependencies deprecate, hence the -W.
.PHONY: lowest
lowest:
	$(PYTHON) -m venv --clear build/lowest
	grep -oE '"[^" ]+>=[0-9.]+"' pyproject.toml | sed -E 's/"|\[.*\]//g; s/>=/==/' > build/lowest.txt
	build/lowest/bin/python -m pip install --quiet --constraint build/lowest.txt --editable '.[dev]'
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 build/lowest/bin/pytest -q -n auto -W ignore::DeprecationWarning $(ARGS)
