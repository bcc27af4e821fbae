# Every target sets up .venv first, from the pinned versions in requirements.txt.
VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin

.PHONY: demo test long-test quick lint axe wheel-test git-test lowest-test pins

demo: .venv/installed
	$(BIN)/diseasemap demo

# One of the three processes mostly waits for the Dagster daemon.
test: .venv/installed
	$(BIN)/pytest --numprocesses 3 --dist loadgroup -m "not long"

long-test: .venv/installed
	$(BIN)/pytest -m long

quick: .venv/installed
	$(BIN)/pytest --numprocesses 2 -m "not slow"

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# For the browser tests' check of accessibility. It needs Node.js.
axe: .venv/installed
	npm install --silent --no-save --prefix .venv axe-core@4.14.2

# A fresh install with only its own dependencies, run from outside the checkout.
wheel-test git-test lowest-test: .venv/installed
	UV=$(abspath $(BIN)/uv) PYTHON=$(PYTHON) sh tests/installed.sh $(@:-test=)

pins: .venv/installed
	$(BIN)/uv pip compile --quiet --universal --upgrade --python-version $(VERSION) --no-header --no-annotate --extra dev pyproject.toml -o requirements.txt

.venv/installed: pyproject.toml requirements.txt .python-version
	@$(PYTHON) --version 2>/dev/null | grep -qF 'Python $(VERSION).' || { echo "diseasemap needs Python $(VERSION). Get it with 'uv python install $(VERSION)', or name yours: make PYTHON=/path/to/python"; exit 1; }
	$(BIN)/python --version 2>/dev/null | grep -qF 'Python $(VERSION).' || $(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -r requirements.txt -e .
	touch $@
