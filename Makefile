PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint requirements.lock
export UV_COMPILE_BYTECODE := 1
BOTS := random cooperator reciprocator stubborn liar strategist

.PHONY: demo test test-slow check lock

demo: .venv/base.stamp
	$(BIN)/comity run $(addprefix --player bot:,$(BOTS)) --matches 200

test: .venv/dev.stamp
	$(BIN)/pytest -n 3 -m "not slow"

test-slow: .venv/dev.stamp
	$(BIN)/pytest -n 3 -m slow

check: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins only, with no addresses, so that it installs from any index.
lock: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --group dev --group bench --universal \
		--python-version 3.11 --no-header --no-annotate --quiet -o requirements.lock

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"Comity needs Python 3.11 or newer. Name one: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/base.stamp: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

.venv/dev.stamp: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --editable '.[all]' --group dev
	touch $@
