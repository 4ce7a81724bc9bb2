# Each target sets up .venv by itself, and rebuilds the kernels when they have changed.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
COMPILING := echo "Compiling the kernels. This takes a minute or two."

C_FILES := $(wildcard csrc/*.[ch] csrc/*/*.[ch] rtid/_core/*.[ch] bench/*.[ch] tests/*/*.[ch] tests/*/*/*.[ch])
COMPILED := setup.py $(wildcard csrc/*.[ch] csrc/*/rtid_*.[ch] rtid/_core/*.pyx rtid/_core/*.px[di] rtid/_core/*.[ch])

# Prints a list from pyproject.toml, one item a line.
listed = $(BIN)/python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))$(1), sep='\n')"

.PHONY: demo build test lint bench clean
.DELETE_ON_ERROR:

demo: build
	$(BIN)/rtid demo

build: $(VENV)/built

test: build $(VENV)/all.txt $(VENV)/test.txt
	$(BIN)/python -m pytest -n 2 $(ARGS)

lint: build $(VENV)/lint.txt
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(C_FILES)

bench: build $(VENV)/bench.txt
	$(BIN)/python -m pytest bench $(ARGS)

clean:
	rm -rf $(VENV) build dist *.egg-info rtid/_core/*.so rtid/_core/*.pyd

$(VENV)/installed: pyproject.toml
	@$(PYTHON) -c "import sys; sys.version_info < (3, 11) and sys.exit('rtid needs Python 3.11 or later. Try: make PYTHON=python3.11')"
	@echo "Setting up $(VENV) and fetching the dependencies."
	@$(PYTHON) -m venv $(VENV)
	@$(call listed,['build-system']['requires']) > $(VENV)/build.txt
	@$(PIP) -r $(VENV)/build.txt wheel
	@$(COMPILING)
	@$(PIP) --no-build-isolation --editable .
	@touch $@ $(VENV)/built

# Installing compiles too, so the second test spares a fresh checkout from compiling twice.
$(VENV)/built: $(COMPILED) | $(VENV)/installed
	@test -z "$$(find $(COMPILED) -newer $@ 2>&1)" || { $(COMPILING); $(BIN)/python setup.py --quiet build_ext --inplace; }
	@touch $@

$(VENV)/%.txt: $(VENV)/installed
	@$(call listed,['project']['optional-dependencies']['$*']) > $@
	$(PIP) -r $@
