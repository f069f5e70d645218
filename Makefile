PYTHON ?= python3
BIN := .venv/bin
KERNELS := $(wildcard minitf/*.pyx minitf/kernels/*)

.PHONY: demo test lint docs bench clean

demo: .venv/has-minitf
	$(BIN)/python -m minitf demo

test: .venv/has-minitf .venv/has-test
	$(BIN)/python -m pytest -q

lint: .venv/has-minitf .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PATH="$(abspath $(BIN)):$$PATH" cython-lint minitf/*.pyx minitf/kernels/*.pxi

docs: .venv/has-minitf .venv/has-docs
	$(BIN)/sphinx-build -q -W --keep-going docs docs/_build

bench: .venv/has-minitf .venv/has-bench
	$(BIN)/python -m benchmarks

clean:
	rm -rf .venv build dist docs/_build *.egg-info minitf/*.so

$(BIN)/python:
	$(PYTHON) -m venv .venv

# An editable install, repeated when a kernel changes so that the tests never run a stale build.
.venv/has-minitf: pyproject.toml setup.py $(KERNELS) | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

# One extra of pyproject.toml. Asking pip for ".[extra]" would compile the kernels again.
.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb')) \
		['project']['optional-dependencies']['$*'], sep='\n')" > $@.txt
	$(BIN)/python -m pip install -q -r $@.txt
	touch $@
