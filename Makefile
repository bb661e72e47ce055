PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --constraint requirements/pins.txt
INPUTS = pyproject.toml $(wildcard requirements/*)

.PHONY: example test lint real pins

example: $(VENV)/.local
	$(BIN)/pytest -p no:asyncio examples/support_bot

test: $(VENV)/.test
	$(BIN)/pytest -q -n auto --maxprocesses=4 --dist=worksteal

lint: $(VENV)/.local $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

real: $(VENV)/.local $(VENV)/.test $(VENV)/.real
	$(BIN)/pytest -q -m real -rs --timeout=1800

pins: $(VENV)/.real
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.11 --all-extras \
		--no-annotate --custom-compile-command 'make pins' \
		pyproject.toml requirements/*.in -o requirements/pins.txt

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.local: $(INPUTS) | $(BIN)/python
	$(INSTALL) --editable '.[local]'
	@touch $@

$(VENV)/.%: requirements/%.in $(INPUTS) | $(BIN)/python
	$(INSTALL) --editable . --requirement $<
	@touch $@
