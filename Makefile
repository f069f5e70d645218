PYTHON ?= python3
BIN := .venv/bin
KERNELS := $(wildcard minitf/*.pyx minitf/kernels/*)
SANITIZED := build/sanitize

.PHONY: demo test peers sanitize lint docs bench clean

demo: .venv/has-minitf
	$(BIN)/python -m minitf demo

test: .venv/has-minitf .venv/has-test
	$(BIN)/python -m pytest -q

# Real TensorFlow.js, Keras and PyTorch, whose tests `make test` otherwise skips. Needs Node and npm.
peers: .venv/has-peers tests/peers/node_modules/.installed

# The kernel tests, on a copy of the package that is built with bounds checks, ASan and UBSan.
# Python itself is built without ASan, so the library has to be loaded first.
sanitize: .venv/has-minitf .venv/has-test .venv/has-build
	MINITF_SANITIZE=1 $(BIN)/python setup.py -q build_ext \
		--build-lib $(SANITIZED) --build-temp $(SANITIZED)/objects
	find $(SANITIZED) -name '*.py' -delete
	find minitf tests/backends conftest.py pyproject.toml -name '*.py' -o -name '*.toml' \
		| tar cf - -T - | tar xf - -C $(SANITIZED)
	cd $(SANITIZED) && MINITF_SANITIZE=1 LD_PRELOAD=$$($(CC) -print-file-name=libasan.so) \
		ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
		$(abspath $(BIN))/python -m pytest -q --capture=sys tests/backends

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
	rm -rf .venv build dist docs/_build *.egg-info minitf/*.so tests/peers/node_modules

$(BIN)/python:
	$(PYTHON) -m venv .venv

# An editable install, repeated when a kernel changes so that the tests never run a stale build.
.venv/has-minitf: pyproject.toml setup.py $(KERNELS) | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

tests/peers/node_modules/.installed: tests/peers/package.json
	cd tests/peers && npm install --no-package-lock --ignore-scripts --no-audit --no-fund
	touch $@

# One extra of pyproject.toml. Asking pip for ".[extra]" would compile the kernels again.
.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb')) \
		['project']['optional-dependencies']['$*'], sep='\n')" > $@.txt
	$(BIN)/python -m pip install -q -r $@.txt
	touch $@
