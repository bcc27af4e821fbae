# Every target sets up .venv first, from the pinned versions in requirements.txt.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint wheel-test git-test lowest-test pins

demo: .venv/installed
	$(BIN)/diseasemap demo

test: .venv/installed
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A fresh install with only its own dependencies, run from outside the checkout.
wheel-test git-test lowest-test: .venv/installed
	UV=$(abspath $(BIN)/uv) PYTHON=$(PYTHON) sh tests/installed.sh $(@:-test=)

pins: .venv/installed
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate --extra dev pyproject.toml -o requirements.txt

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python -r requirements.txt -e .
	touch $@
