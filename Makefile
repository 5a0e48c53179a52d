PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint docs slow

demo: $(VENV)/.installed
	$(BIN)/railzoo demo

test: lint docs
	$(BIN)/pytest -n 2 --dist loadscope

lint: $(VENV)/.dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/biome ci --error-on-warnings
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.dev-installed
	$(BIN)/mkdocs build

slow: $(VENV)/.dev-installed
	$(BIN)/pytest -m slow

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev-installed: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[dev]"
	$(BIN)/pip install --quiet --no-deps sweeps  # only for W&B's schema; its code needs an old NumPy
	touch $@ $(VENV)/.installed
