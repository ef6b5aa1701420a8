# Each target first sets up .venv from the lock file, and needs only Python 3.10+ and a C compiler.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint lock

demo: .venv/installed
	$(BIN)/ctcc kernels run convolution2d --explore 20

# The tests start ctcc thousands of times, and each start would compile it where Python may not write bytecode.
test: .venv/installed
	$(BIN)/python -m compileall -q ctcc
	$(BIN)/pytest -q -n auto

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs uv.
lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.10 --no-header -qo requirements.lock

.venv/installed: pyproject.toml requirements.lock $(wildcard launcher/*.* launcher/ctcc-python)
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q -r requirements.lock
	$(BIN)/pip install -q --no-deps -e .
	touch $@
