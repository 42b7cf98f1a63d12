PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/.has-demo
	$(BIN)/python examples/demo.py

test: .venv/.has-test
	$(BIN)/pytest -q -n auto $(PYTEST_FLAGS)

lint: .venv/.has-test .venv/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.has-bench
	$(BIN)/python benchmarks/suite.py
	$(BIN)/python benchmarks/latency.py

.venv/.has-%: pyproject.toml | .venv
	$(BIN)/pip install -q -e ".$(if $(filter demo,$*),,[$*])"
	$(BIN)/python -m compileall -q src
	touch $@

.venv:
	$(PYTHON) -m venv $@
