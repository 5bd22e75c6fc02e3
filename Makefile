# NAME picks <folder>/NAME.toml for each stage; results go to runs/NAME/<stage>/.
NAME ?= demo
PYTHON ?= python3
TORCH ?= torch==2.13.0
BIN := .venv/bin

ifneq ($(wildcard ../shared/data),)
export XYLOGRAPH_DATA ?= $(abspath ../shared/data)
endif

.PHONY: install crawl tokenize pretrain classify test
.NOTPARALLEL:

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "$(TORCH)"
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

crawl: install
	$(BIN)/xylograph crawl "crawlers/$(NAME).toml" --out "runs/$(NAME)/crawl"

tokenize: install
	$(BIN)/xylograph tokenize "tokenization/$(NAME).toml" --out "runs/$(NAME)/tokenize"

pretrain: tokenize
	$(BIN)/xylograph pretrain "pretrain/$(NAME).toml" --out "runs/$(NAME)/pretrain"

classify: install
	$(BIN)/xylograph classify "classify/$(NAME).toml" --out "runs/$(NAME)/classify"

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest
