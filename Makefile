PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test e2e check bench schema picture

demo: .venv/.runtime
	$(BIN)/reconciler demo

test: .venv/.dev
	$(BIN)/pytest -q -n auto

# The URL is required here: one left in the environment is somebody's own deployment.
e2e: .venv/.dev
	$(if $(filter command line,$(origin CODER_URL)),,$(error Usage: make e2e CODER_URL=http://127.0.0.1:3000))
	$(BIN)/python -m tests.disposable test "$$CODER_URL" $(ARGS)

check: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/.runtime
	$(BIN)/python -m benchmarks $(ARGS)

schema: .venv/.runtime
	$(BIN)/reconciler schema > schemas/config.schema.json

picture: .venv/.runtime
	$(BIN)/python scripts/plan_picture.py > docs/plan.svg

.venv/.runtime: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/.dev: .venv/.runtime
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
