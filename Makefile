# Each target sets up what it needs in a local virtual environment.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Installing compiles the GPU kernels, so a change to one calls for it again.
INSTALLED := pyproject.toml CMakeLists.txt $(wildcard sdk/mer_sdk/gpu/kernels/*)
SIDE_BY_SIDE := --numprocesses 2 --dist loadfile

.PHONY: demo test test-gpu lint model sample bench bench-more bench-gpu

demo: $(VENV)/.sdk
	$(BIN)/mer recognize samples/astronaut.mp4

test: $(VENV)/.dev
	$(BIN)/pytest $(SIDE_BY_SIDE)

# Needs nvcc and CMake. With no NVIDIA driver, it runs on a CPU stand-in for one.
test-gpu: $(VENV)/.dev
	tests/gpu/run $(BIN)/python $(SIDE_BY_SIDE) tests/gpu/device

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Retrains the default model. After a stop, the same command carries on.
model: $(VENV)/.dev
	@test -n "$(PORTRAITS)" || { echo "usage: make model PORTRAITS=folder"; exit 2; }
	test -d runs/maps || $(BIN)/mer synthesize --portraits "$(PORTRAITS)" --maps 45000 --out runs/maps
	$(BIN)/mer train mier-cvt-synthetic --data runs/maps --out runs/default
	$(BIN)/mer export runs/default --out runs/bundle
	mv runs/bundle/* sdk/mer_sdk/models/default/

sample: $(VENV)/.dev
	$(BIN)/python samples/make_sample.py samples/astronaut.mp4

bench: .venv-bench/.ready $(VENV)/.dev
	$(BIN)/python benchmarks/targets.py

bench-more: .venv-bench/.ready $(VENV)/.dev
	$(BIN)/python benchmarks/flow.py
	$(BIN)/python benchmarks/interfaces.py
	$(BIN)/python benchmarks/models.py

bench-gpu: $(VENV)/.dev
	$(BIN)/pip install --quiet pycuda
	$(BIN)/python benchmarks/gpu.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.sdk: $(INSTALLED) | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: $(INSTALLED) | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.sdk

# MediaPipe brings opencv-contrib, with DualTVL1, which cannot be installed beside opencv-python.
.venv-bench/.ready:
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet mediapipe==0.10.21
	touch $@
