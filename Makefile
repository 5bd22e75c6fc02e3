# NAME picks <folder>/NAME.toml for each stage; results go to runs/NAME/<stage>/.
# Not ?=, since some systems put the host's name in NAME.
NAME = demo
# A run with no crawl recipe of its own, such as bo-base, uses the corpus of the name before its dash.
CORPUS := $(if $(wildcard crawlers/$(NAME).toml),$(NAME),$(firstword $(subst -, ,$(NAME))))

.PHONY: install crawl tokenize pretrain classify label translate reproduce serve test
.PHONY: starter starter-lzh starter-bo starter-marks starter-words
ifndef SIDE_BY_SIDE
.NOTPARALLEL:
endif

install:

crawl: install
	$(XYLOGRAPH) crawl "crawlers/$(CORPUS).toml" --out "runs/$(CORPUS)/crawl"

tokenize: install
	$(XYLOGRAPH) tokenize "tokenization/$(NAME).toml" --out "runs/$(NAME)/tokenize"

pretrain: install $(if $(wildcard tokenization/$(NAME).toml),tokenize)
	$(XYLOGRAPH) pretrain "pretrain/$(NAME).toml" --out "runs/$(NAME)/pretrain"

classify: install
	$(XYLOGRAPH) classify "classify/$(NAME).toml" --out "runs/$(NAME)/classify"

# A language has a folder of recipes. RECIPE picks one of them; by default all run, in order.
RECIPE ?= *
label: install
	@set -e; for recipe in $(or $(wildcard label/$(NAME).toml),label/$(NAME)/$(RECIPE).toml); do \
	  out="runs/$(NAME)/label"; [ "$$recipe" = "label/$(NAME).toml" ] || out="$$out/$$(basename "$$recipe" .toml)"; \
	  echo $(XYLOGRAPH) label "$$recipe" --out "$$out"; $(XYLOGRAPH) label "$$recipe" --out "$$out"; \
	done

translate: install
	$(XYLOGRAPH) translate "translate/$(NAME).toml" --out "runs/$(NAME)/translate"

# The other tools of STUDY=peers have an environment of their own.
PYTHON ?= python3
PEERS := runs/studies/peers-venv
$(PEERS)/installed: studies/peers/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet "setuptools<70" wheel pybind11 cmake
	PATH="$(abspath $(PEERS))/bin:$$PATH" pip install --quiet --no-build-isolation --requirement $<
	touch $@

STUDIES := $(basename $(notdir $(wildcard studies/*.toml)))
reproduce: install $(if $(filter peers,$(STUDY)),$(PEERS)/installed)
	$(if $(filter $(STUDY),$(STUDIES)),,$(error Give STUDY one of: $(STUDIES)))
	$(XYLOGRAPH) reproduce "studies/$(STUDY).toml" --out "runs/studies/$(STUDY)"
	$(WRITE_RESULTS)

PORT ?= 8000
serve: install
	$(XYLOGRAPH) serve --port $(PORT)

# `make starter-lzh` and `make starter-bo` make the models of one script.
# Two jobs with half the cores each end sooner than one after the other with all.
HALF_THE_CORES = $$(( ($$(getconf _NPROCESSORS_ONLN) + 1) / 2 ))
starter starter-lzh: install
	$(XYLOGRAPH) crawl crawlers/starter.toml --out runs/starter/crawl
	@OMP_NUM_THREADS=$(HALF_THE_CORES) $(MAKE) --no-print-directory --jobs 2 SIDE_BY_SIDE=yes \
	  starter-marks starter-words $(if $(filter starter,$@),starter-bo)

starter-marks:
	$(XYLOGRAPH) label label/starter/punctuate.toml --out runs/starter/label/punctuate

starter-words:
	$(XYLOGRAPH) label label/starter/teacher.toml --out runs/starter/teacher
	$(XYLOGRAPH) label label/starter/pos.toml --out runs/starter/label/pos
	$(XYLOGRAPH) label label/starter/names.toml --out runs/starter/label/names

starter-bo: install
	$(XYLOGRAPH) label label/starter/tibetan.toml --out runs/starter/label/tibetan

# A checkout installs the command for itself. A workspace from `xylograph init` calls the installed one.
ifeq ($(wildcard src/xylograph),)
XYLOGRAPH ?= xylograph
else
TORCH_VERSION := 2.13.0
# On Linux the usual build of torch brings several GB of CUDA, which only a machine with a GPU needs.
CHOSEN := $(patsubst .venv/installed-gpu-%,%,$(wildcard .venv/installed-gpu-*))
GPU ?= $(or $(CHOSEN),$(shell nvidia-smi --list-gpus >/dev/null 2>&1 && echo yes || echo no))
$(if $(filter yes no,$(GPU)),,$(error Give GPU=yes or GPU=no))
TORCH ?= $(if $(filter Linux-no,$(shell uname)-$(GPU)),torch==$(TORCH_VERSION)+cpu,torch===$(TORCH_VERSION))
# Asked only where the indexes that pip is set up with lack that build.
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
BIN := .venv/bin
XYLOGRAPH ?= $(BIN)/xylograph
WRITE_RESULTS = $(BIN)/python scripts/write_results.py "$(STUDY)"

ifneq ($(wildcard ../shared/data),)
export XYLOGRAPH_DATA ?= $(abspath ../shared/data)
endif

# The last install's choice holds until GPU is given again. Another choice replaces torch.
INSTALLED := .venv/installed-gpu-$(GPU)
install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	@echo "Installing into .venv, which takes a few minutes and prints little."
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "$(TORCH)" 2>/dev/null || \
	  $(BIN)/pip install --quiet "$(TORCH)" --extra-index-url "$(TORCH_INDEX)"
	$(BIN)/pip install --quiet --editable ".[dev]"
	rm -f .venv/installed*
	touch $@

# Each test process has a core, and more threads would only take the other's.
# Hundreds of commands are started, so their bytecode is worth keeping.
test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 2 --dist loadfile
endif
