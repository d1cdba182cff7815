PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/has-setwise
	$(BIN)/setwise demo

test: .venv/has-tools
	$(BIN)/python -m pytest -rs

lint: .venv/has-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "setwise needs Python 3.11 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/has-setwise: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable ".[all]"
	touch $@

.venv/has-tools: .venv/has-setwise
	$(BIN)/python -m pip install --quiet --editable ".[all,dev]"
	touch $@
