PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: run test test-slow test-slurm bench lint lock

run: $(INSTALLED)
	$(BIN)/mvpipe run --config config/config.yaml

test: $(INSTALLED)
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadgroup

test-slow: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadgroup -m slow

# Starts a Slurm of its own: see docs/cluster.md.
test-slurm: $(INSTALLED)
	$(BIN)/pytest -m slurm

bench: $(INSTALLED)
	$(BIN)/python benchmarks/run.py

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint --dry-run

lock: $(INSTALLED)
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make lock" --quiet -o requirements.lock

# Every job is a new process, and without bytecode its imports take three times as long.
$(INSTALLED): pyproject.toml requirements.lock
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
		--requirements requirements.lock --editable .
	touch $@
