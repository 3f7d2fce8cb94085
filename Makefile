# The first that runs and is new enough. Failing that, the script says what is needed.
NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell for name in python3.11 python3 python3.12 python3.13 python3.14; do \
	$$name -c '$(NEW_ENOUGH)' 2>/dev/null && echo $$name && exit; done; echo python3)
BIN := .venv/bin

.PHONY: run test test-lowest lint bench docs screenshots

run: .venv/installed-run
	$(BIN)/partwise dashboard $(ARGS)

# A file to a core, in order, so that the slow browser tests start first.
test: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

# The same tests, at the lowest versions that pyproject.toml allows.
test-lowest:
	$(PYTHON) scripts/install.py --extra dev --lowest --venv .venv-lowest
	.venv-lowest/bin/pytest $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# make bench DATA=folder, where the folder holds CUB-200-2011 and FER-2013
bench: .venv/installed-bench
	$(BIN)/python benchmarks/speed.py --data $(DATA)

docs: .venv/installed-dev
	$(BIN)/python docs/recipe_keys.py

screenshots: .venv/installed-dev
	$(BIN)/python docs/screenshots.py

.venv/installed-run: pyproject.toml
	$(PYTHON) scripts/install.py
	touch $@

.venv/installed-dev .venv/installed-bench: .venv/installed-%: pyproject.toml
	$(PYTHON) scripts/install.py --extra $*
	touch $@
