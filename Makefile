# Needs Python 3.14 or later. Everything is installed into $(VENV).
# The version in .python-version is preferred, since skfolio's solver has no build for a later one.
PYTHON ?= $(or $(shell command -v python$$(cat .python-version)),python3)
VENV ?= .venv

BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
PLUGINS := $(patsubst %/pyproject.toml,%,$(wildcard plugins/*/pyproject.toml))
PROJECTS := pyproject.toml $(PLUGINS:%=%/pyproject.toml)

.PHONY: demo test lint docs examples benchmarks

demo: $(VENV)/.base
	$(BIN)/asset-clusters demo

test: $(VENV)/.dev
	$(BIN)/python -m pytest -n 2 tests plugins

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict asset_clusters $(PLUGINS:%=%/src) tests/typing
	$(BIN)/python docs/check_types.py
	$(BIN)/lint-imports

docs: $(VENV)/.docs
	$(BIN)/zensical build --strict --clean

examples: $(VENV)/.dev
	$(BIN)/python docs/examples.py $(ARGS)

benchmarks: $(VENV)/.dev
	$(BIN)/python -m benchmarks $(ARGS)

$(VENV)/.created:
	$(PYTHON) -m venv $(VENV)
	touch $@

$(VENV)/.base: pyproject.toml | $(VENV)/.created
	$(INSTALL) -e .
	touch $@

$(VENV)/.dev: $(PROJECTS) | $(VENV)/.created
	$(INSTALL) -e '.[dev]' $(PLUGINS:%=-e %)
	touch $@

# mypy reads the types of the optional packages too.
$(VENV)/.lint: $(VENV)/.dev
	$(INSTALL) -e '.[lint]'
	touch $@

# The reference imports the adapters, and with them the optional packages.
$(VENV)/.docs: $(VENV)/.dev
	$(INSTALL) -e '.[docs]'
	touch $@
