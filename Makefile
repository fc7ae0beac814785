# The interpreter of an existing .venv, the one in .python-version, or any that is new enough. Each is also
# tried outside this directory, since inside it pyenv offers nothing but the version in .python-version.
PRINT_IF_SUPPORTED := -c 'import sys; sys.version_info >= (3, 14) and print(sys.executable)' 2>/dev/null
find_python = $(or $(shell $(1) $(PRINT_IF_SUPPORTED)),$(shell cd / && $(1) $(PRINT_IF_SUPPORTED)))
ifdef PYTHON
INTERPRETER := $(call find_python,$(PYTHON))
else
INTERPRETER := $(or $(call find_python,.venv/bin/python),$(call find_python,python$(shell cat .python-version)),$(call find_python,python3),$(call find_python,python3.15))
endif
ifeq ($(INTERPRETER),)
$(error Python 3.14 or later is needed, and $(or $(PYTHON),python3) is older or missing. Name one with: make PYTHON=/path/to/python3.14)
endif
VERSION := $(shell "$(INTERPRETER)" -c 'import sys; print(*sys.version_info[:2], sep=".")')

# Modules are compiled on first import, which is quicker than having pip compile them all.
unexport PYTHONDONTWRITEBYTECODE
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --only-binary :all: --constraint constraints.txt
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: demo install-dev test test-quick lint

demo: .venv/installed-$(VERSION)
	@$(BIN)/clusterstudy demo $(if $(COLLECTION),--collection "$$COLLECTION") $(if $(PORT),--port "$$PORT")

install-dev: .venv/installed-dev-$(VERSION)

# Every test on SQLite, and then the database tests on the server that DATABASE_URL names, with each driver.
test: .venv/installed-dev-$(VERSION)
	DATABASE_URL= $(PYTEST)
	$(PYTEST) --postgresql -m 'database and not single_database'
	PYTHONPATH="$(CURDIR)/.venv/psycopg3" $(PYTEST) --postgresql --psycopg3 -m 'database and driver'

test-quick: .venv/installed-dev-$(VERSION)
	DATABASE_URL= $(PYTEST) -m 'not slow'

lint: .venv/installed-dev-$(VERSION) node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

# An environment that was made with another version of Python is replaced.
$(BIN)/python$(VERSION):
	"$(INTERPRETER)" -m venv --clear .venv

.venv/installed-$(VERSION): pyproject.toml constraints.txt | $(BIN)/python$(VERSION)
	$(INSTALL) --editable .
	@touch $@

.venv/installed-dev-$(VERSION): pyproject.toml constraints.txt | $(BIN)/python$(VERSION)
	$(INSTALL) --editable '.[dev]'
	$(INSTALL) --group psycopg3 --upgrade --target .venv/psycopg3
	@touch $@ .venv/installed-$(VERSION)

node_modules/.package-lock.json: package.json package-lock.json
	npm ci --no-audit --no-fund
