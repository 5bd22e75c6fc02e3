# NAME picks <folder>/NAME.toml for each stage; results go to runs/NAME/<stage>/.
NAME ?= demo
PYTHON ?= python3
TORCH ?= torch==2.13.0
BIN := .venv/bin

ifneq ($(wildcard ../shared/data),)
export XYLOGRAPH_DATA ?= $(abspath ../shared/data)
endif

.PHONY: install crawl tokenize pretrain classify label starter test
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

# A language has a folder of recipes. RECIPE picks one of them; by default all run, in order.
RECIPE ?= *
label: install
	@set -e; for recipe in $(or $(wildcard label/$(NAME).toml),label/$(NAME)/$(RECIPE).toml); do \
	  out="runs/$(NAME)/label"; [ "$$recipe" = "label/$(NAME).toml" ] || out="$$out/$$(basename "$$recipe" .toml)"; \
	  echo $(BIN)/xylograph label "$$recipe" --out "$$out"; $(BIN)/xylograph label "$$recipe" --out "$$out"; \
	done

starter:
	$(MAKE) crawl label NAME=starter

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest
