PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test test-cluster lint format protos lock

install: $(INSTALLED)

$(INSTALLED): requirements.lock pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.lock -e .
	touch $@

demo: $(INSTALLED)
	$(BIN)/theramark demo

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# The whole platform from the rendered manifests. It needs the programs that .ci/tools installs.
test-cluster: $(INSTALLED)
	$(BIN)/pytest tests/cluster/slow_platform.py

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python protos/generate.py --check

format: $(INSTALLED)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

protos: $(INSTALLED)
	$(BIN)/python protos/generate.py

lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml --output-file requirements.lock
