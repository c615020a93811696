PYTHON ?= python3
VENV ?= .venv
TASK ?= change how files are locked and written

PYTEST = $(VENV)/bin/pytest --quiet --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: run test test-slow lint docs bench

run: $(VENV)/installed
	@$(VENV)/bin/ralph-mem prime "$(TASK)" --budget 300 --scope project

test: $(VENV)/installed-dev
	$(PYTEST) -m "not slow"

test-slow: $(VENV)/installed-dev
	$(PYTEST) -m slow

lint: $(VENV)/installed-all
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/lint-imports
	$(VENV)/bin/mypy
	$(VENV)/bin/mypy --platform darwin
	$(VENV)/bin/mypy --platform win32

# Writes docs/commands.md and tests/surface.txt from the code.
docs: $(VENV)/installed-dev
	$(VENV)/bin/python -m tests.generated

# In an environment of its own, installed and byte-compiled as a user's would be.
bench:
	$(PYTHON) -m venv $(VENV)/bench
	$(VENV)/bench/bin/pip install --quiet .
	$(VENV)/bench/bin/python benchmarks/speed.py

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --editable .
	@touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(VENV)/bin/pip install --quiet --editable ".[dev,mcp]"
	@touch $@

# mypy needs the packages of every extra.
$(VENV)/installed-all: $(VENV)/installed
	$(VENV)/bin/pip install --quiet --editable ".[dev,mcp,semantic]"
	@touch $(VENV)/installed-dev $@
