# Variables reach recipes through the environment, so a path with spaces or quotes stays one argument.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

# $(call option,--flag,VARIABLE) passes the flag only when the variable is set.
option = $(if $(value $(2)),$(1) "$$$(2)")

.PHONY: setup test

setup: $(READY)

$(READY): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install -e '.[dev]'
	touch $@

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest
