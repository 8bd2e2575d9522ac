PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# Python, in a network namespace with only loopback where the system allows one.
OFFLINE = $(BIN)/python -m tests.support.loopback $(BIN)/python

.PHONY: run quick test lint soak bench

run: $(VENV)/.has-run
	@exec $(BIN)/meanwhile serve $(ARGS)

quick: $(VENV)/.has-test
	$(OFFLINE) -m tests.support.suite --quick $(ARGS)

test: $(VENV)/.has-test
	$(OFFLINE) -m tests.support.suite $(ARGS)

lint: $(VENV)/.has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@export MEANWHILE_HOME="$$(mktemp -d)" DATABASE_URL= && trap 'rm -rf "$$MEANWHILE_HOME"' EXIT && \
	$(BIN)/mypy && \
	$(BIN)/lint-imports && \
	$(BIN)/meanwhile makemigrations --check --dry-run

soak: $(VENV)/.has-test
	$(OFFLINE) -m tests.soak $(ARGS)

bench: $(VENV)/.has-test $(VENV)/.has-bench
	$(OFFLINE) -m tests.benchmarks $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Meanwhile needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-%: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into $(VENV). The first time, this takes a minute or two."
	@$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable ".$(if $(filter run,$*),,[$*])"
	@touch $@
