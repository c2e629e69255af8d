PYTHON ?= python3
WORKERS ?= 2

.PHONY: demo test test-all lint clean

demo: .venv-demo/installed
	.venv-demo/bin/bbdsl demo

test: CHOICE = -m "not slow"

test test-all: .venv/installed
	PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 .venv/bin/pytest -q -n $(WORKERS) --dist worksteal $(CHOICE)

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/mypy
	.venv/bin/lint-imports

.venv/installed: EXTRAS = [dev]

%/installed: pyproject.toml
	$(PYTHON) -m venv $*
	$*/bin/python -m pip install --quiet --no-compile --disable-pip-version-check --editable '.$(EXTRAS)'
	touch $@

clean:
	rm -rf .venv .venv-demo
