PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

LOWEST := .venv/lowest
# Between them, these use every dependency.
QUICK_TESTS := tests/cli/test_questions.py tests/cli/test_subtype_commands.py \
	tests/io/test_faults_in_writing.py tests/io/test_matrix_reading.py tests/io/test_workbooks.py \
	tests/kernels/test_cache.py tests/projection/test_pipeline.py \
	tests/scores/test_features_in.py tests/scores/test_reference_scores.py \
	tests/scores/test_out_of_memory.py::test_zarr_and_lazy_anndata \
	tests/scores/test_out_of_memory.py::test_cubes_and_commands_on_a_cluster \
	tests/stats/test_formula.py tests/stats/test_limma_reference.py

.PHONY: demo test test-lowest lint docs

demo: .venv/has-setwise
	$(BIN)/setwise demo

test: .venv/has-tools
	$(BIN)/python -m pytest -rs

test-lowest: .venv/has-tools
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --compile-bytecode --only-binary :all: \
		--no-binary setwise --resolution lowest-direct --editable ".[all]"
	$(BIN)/uv pip install --quiet --python $(LOWEST) hypothesis pytest xlsxwriter
	$(LOWEST)/bin/setwise demo -o $(LOWEST)/demo
	$(LOWEST)/bin/python -m pytest --quiet --disable-warnings $(QUICK_TESTS)

lint: .venv/has-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/has-docs
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning --conf-dir docs . docs/_build

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-setwise: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable ".[all]"
	touch $@

.venv/has-tools: .venv/has-setwise
	$(BIN)/python -m pip install --quiet --editable ".[all,dev]"
	touch $@

.venv/has-docs: .venv/has-setwise
	$(BIN)/python -m pip install --quiet --editable ".[all,docs]"
	touch $@
