PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
LOWEST := .tools/lowest
STACKS := .tools/stacks
ISOLATED := $(BIN)/python -m tests.support.isolation $(BIN)/python

# The package is installed in place. With no bytecode, every command that a test starts would compile it anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-lowest test-slow test-services test-clients test-frameworks lint docs real-model
.PHONY: benchmark crash-benchmark load-benchmark observing-benchmark proxy-benchmark clients-benchmark dojo-benchmark stories-benchmark
.PHONY: search-benchmark

demo: .venv/installed
	@$(BIN)/faultkeep demo

test: .venv/installed-dev
	$(BIN)/pytest -n 2 $(PYTEST_FLAGS)

# Each dependency at its floor. The test that is left out takes its list of names from the newest OpenTelemetry.
test-lowest: .venv/installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) -c constraints.txt -e '.[dev]'
	$(BIN)/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct --extra postgres --extra s3 \
		pyproject.toml -o $(LOWEST)/floors.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST) -r $(LOWEST)/floors.txt
	$(LOWEST)/bin/pytest -n 2 tests/unit tests/durability/test_replay.py -k 'not every_gen_ai_name'
	FAULTKEEP_HOME=$(LOWEST)/home $(LOWEST)/bin/faultkeep demo

test-slow: .venv/installed-dev
	$(BIN)/pytest -n 3 -m slow $(PYTEST_FLAGS)

test-services: .venv/installed-dev
	$(BIN)/pytest -m services --ignore tests/clients $(PYTEST_FLAGS)

# The real coding clients, from npm, with no network. `make test-clients ONLY=codex` narrows them as pytest's -k does.
test-clients: .venv/installed-dev
	$(ISOLATED) -m pytest -n 2 -m services tests/clients -k '$(ONLY)' $(PYTEST_FLAGS)

# `explore -- COMMAND` on seven frameworks, in an environment that has no Faultkeep. ONLY narrows them.
test-frameworks: .venv/installed-dev
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(STACKS)
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(STACKS) -r tests/stacks/requirements.txt -c tests/stacks/constraints.txt
	$(BIN)/pytest -m frameworks tests/services/test_no_file.py -k '$(ONLY)'

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python docs/generate.py

# `make benchmark ONLY="steps proxy"` narrows it.
benchmark: .venv/installed-dev
	$(BIN)/python -m benchmarks.speed $(ONLY)

crash-benchmark: .venv/installed-dev
	$(BIN)/python -m benchmarks.crashes

load-benchmark: .venv/installed-dev
	$(BIN)/python -m benchmarks.load

observing-benchmark: .venv/installed-dev
	$(BIN)/python -m benchmarks.observing

clients-benchmark: .venv/installed-dev
	$(ISOLATED) -m benchmarks.clients

dojo-benchmark: .venv/installed
	$(BIN)/python -m benchmarks.dojo

stories-benchmark: .venv/installed
	$(BIN)/python -m benchmarks.stories benchmarks/stories/sets/fresh

search-benchmark: .venv/installed-dev
	$(BIN)/python -m benchmarks.search benchmarks/search/agents

proxy-benchmark: .venv/installed-dev
	$(BIN)/python -m benchmarks.proxy

real-model: .venv/installed-dev
	$(BIN)/python -m benchmarks.real_model

.venv/made:
	@$(PYTHON) -c 'import sys; sys.exit("Faultkeep needs Python 3.11 or newer. Try: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	@# Debian's Python makes a venv with no pip unless python3-venv is installed. Its own pip can fill that in.
	$(PYTHON) -m venv .venv || { $(PYTHON) -m venv --without-pip .venv && $(PYTHON) -m pip --python $(BIN)/python install --quiet pip; }
	@touch $@

.venv/installed: pyproject.toml constraints.txt | .venv/made
	$(PIP) -e .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | .venv/made
	$(PIP) -e '.[dev]'
	@touch $@ .venv/installed
