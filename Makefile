PYTHON ?= $(shell command -v python3.11 || command -v python3)
BIN := .venv/bin
export PATH := $(CURDIR)/.tools/bin:$(PATH)
# Python must save the bytecode of the development tools, or every process would compile them again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-slow check quick-tests redis pytest check-install check-upgrade check-oldest faults soak lint bench openapi pin

install: .venv/.installed

demo: install
	@$(BIN)/salesledger demo

# The checks run side by side, since each spends some of its time waiting.
test:
	@$(MAKE) --no-print-directory --jobs 2 .venv/.installed-dev redis
	@$(MAKE) --no-print-directory --jobs 2 pytest lint check-install

check: .venv/.installed-dev
	@$(MAKE) --no-print-directory --jobs 2 lint quick-tests

quick-tests: .venv/.installed-dev
	$(BIN)/pytest --quiet --numprocesses 2 --dist loadfile -m "not service"

redis:
	@scripts/install-redis

# Three workers already fill the cores, and on a few rows Polars' own threads only cost time.
PYTEST := POLARS_MAX_THREADS=1 $(BIN)/pytest --quiet --numprocesses 3 --dist loadfile --no-loadscope-reorder

pytest: .venv/.installed-dev redis
	@scripts/install-browser
	$(PYTEST) -m "not slow"

test-slow: .venv/.installed-dev .venv-generator/.installed redis
	@scripts/install-browser
	$(PYTEST) -m slow

check-install: .venv/.installed-dev
	$(BIN)/python scripts/check-install

check-upgrade: .venv/.installed-dev
	$(BIN)/python scripts/check-upgrade

# The oldest ClickHouse that app/store/clickhouse/requirements.py accepts.
OLDEST_CHDB := 26.3.0
check-oldest: .venv-oldest/.installed redis
	.venv-oldest/bin/pytest --quiet tests/store/test_smoke.py

faults: .venv/.installed-dev redis
	FAULT_KILLS=100 $(BIN)/pytest -s tests/faults/test_kills.py

soak: .venv/.installed-dev
	$(BIN)/python benchmarks/soak.py

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed-dev .venv-bench/.installed
	$(BIN)/python benchmarks/imports.py --peer-python .venv-bench/bin/python $(if $(RETAIL),--retail $(RETAIL))
	$(BIN)/python benchmarks/backfill.py
	$(BIN)/python benchmarks/intake.py
	$(BIN)/python benchmarks/large_ledger.py --peer-python .venv-bench/bin/python
	$(BIN)/python benchmarks/many_clients.py
	$(BIN)/python benchmarks/paid.py
	$(BIN)/python benchmarks/dashboard.py
	$(BIN)/python benchmarks/features.py
	$(BIN)/python benchmarks/interfaces.py

openapi: .venv/.installed-dev
	$(BIN)/python scripts/openapi.py > openapi.yaml

# Needs uv.
COMPILE := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate
pin:
	$(COMPILE) pyproject.toml -o requirements.txt
	$(COMPILE) pyproject.toml --extra dev -c requirements.txt -o requirements-dev.txt
	$(COMPILE) benchmarks/requirements.in -o benchmarks/requirements.txt
	$(COMPILE) tests/generator/requirements.in -o tests/generator/requirements.txt

# pip compiles on one core, and every library's own tests too.
.venv/.installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile -r requirements.txt -e .
	@$(BIN)/python -m compileall -qq -j 0 -x '/(tests|pip)/' .venv/lib app workers || true
	@touch $@

.venv/.installed-dev: .venv/.installed requirements-dev.txt
	$(BIN)/pip install --quiet --no-compile -r requirements-dev.txt
	@touch $@

.venv-bench/.installed: benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet -r benchmarks/requirements.txt
	@touch $@

# The client generator needs older libraries than the service does.
.venv-generator/.installed: tests/generator/requirements.txt
	$(PYTHON) -m venv .venv-generator
	.venv-generator/bin/pip install --quiet --no-compile -r tests/generator/requirements.txt
	@touch $@

# The project's own pin on the engine must not be installed, so its dependencies are left to the list.
.venv-oldest/.installed: pyproject.toml requirements.txt requirements-dev.txt
	$(PYTHON) -m venv .venv-oldest
	sed 's/^chdb-core==[^ ]*/chdb-core==$(OLDEST_CHDB)/' requirements.txt > .venv-oldest/requirements.txt
	.venv-oldest/bin/pip install --quiet --no-compile -r .venv-oldest/requirements.txt
	.venv-oldest/bin/pip install --quiet --no-compile $$(grep -oE '^(pytest|hypothesis)==[^ ]+' requirements-dev.txt)
	.venv-oldest/bin/pip install --quiet --no-compile --no-deps -e .
	@touch $@
