PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

# A version manager fails in this directory if it lacks the version in .python-version, so the
# second attempt runs outside it. realpath leaves an activated virtual environment.
PRINT_EXECUTABLE := -c 'import os, sys; print(os.path.realpath(sys.executable))'
INTERPRETER := $(shell "$(PYTHON)" $(PRINT_EXECUTABLE) 2>/dev/null || (cd / && "$(PYTHON)" $(PRINT_EXECUTABLE)))

# The environment is reusable if it has pip, the interpreter's version, and has not been moved.
PRINT_VERSION := -c 'import sys; print(sys.version_info[:2])'
IS_VENV_CURRENT := $(shell { "$(BIN)/python" -c 'import pip' \
	&& grep -qF "$(abspath $(VENV))" "$(VENV)/pyvenv.cfg" \
	&& [ "$$("$(BIN)/python" $(PRINT_VERSION))" = "$$("$(INTERPRETER)" $(PRINT_VERSION))" ]; } 2>/dev/null && echo yes)

.PHONY: demo test lint docs smoke FORCE

demo: $(VENV)/.demo
	$(BIN)/ctm demo

test: $(VENV)/.gensim
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: $(VENV)/.lint $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.docs
	$(BIN)/mkdocs build

smoke: $(VENV)/.gensim $(VENV)/.bench
	$(BIN)/python recipes/benchmarks/smoke.py

$(VENV)/pyvenv.cfg: $(if $(IS_VENV_CURRENT),,FORCE)
	@"$(INTERPRETER)" -c 'import sys; sys.exit(sys.version_info < (3, 13))' \
		|| { echo "$(PYTHON) is not Python 3.13 or later. Run: make PYTHON=python3.14 $(MAKECMDGOALS)" >&2; exit 2; }
	"$(INTERPRETER)" -m venv $(if $(wildcard $@),--clear) $(VENV)

# Each stamp file stands for the extra of its name.
$(addprefix $(VENV)/.,demo test lint docs bench): $(VENV)/.%: pyproject.toml $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

# pyLDAvis requires gensim, so pip can resolve it only after gensim is installed.
$(VENV)/.gensim: $(VENV)/.test
	$(BIN)/ctm install-gensim
	$(BIN)/python -m pip install --quiet "pyLDAvis>=3.4.1"
	touch $@
