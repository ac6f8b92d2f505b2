# Each target sets up what it needs in a local virtual environment.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint model sample bench

demo: $(VENV)/.sdk
	$(BIN)/mer recognize samples/astronaut.mp4

test: $(VENV)/.dev
	$(BIN)/pytest

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Retrains the default model. After a stop, the same command carries on.
model: $(VENV)/.dev
	@test -n "$(PORTRAITS)" || { echo "usage: make model PORTRAITS=folder"; exit 2; }
	test -d runs/maps || $(BIN)/mer synthesize --portraits "$(PORTRAITS)" --maps 60000 --out runs/maps
	$(BIN)/mer train mier-cvt-synthetic --data runs/maps --out runs/default
	$(BIN)/mer export runs/default --out runs/bundle
	mv runs/bundle/* sdk/mer_sdk/models/default/

sample: $(VENV)/.dev
	$(BIN)/python samples/make_sample.py samples/astronaut.mp4

# DualTVL1 is in opencv-contrib, which cannot share an environment with opencv-python.
bench: .venv-bench/.ready
	PYTHONPATH=sdk:trainer .venv-bench/bin/python benchmarks/flow.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.sdk: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.sdk

.venv-bench/.ready:
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet opencv-contrib-python-headless numba pydantic scikit-image
	touch $@
