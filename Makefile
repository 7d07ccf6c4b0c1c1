# Variables reach recipes through the environment, so a path with spaces or quotes stays one argument.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

# $(call option,--flag,VARIABLE) passes the flag only when the variable is set.
option = $(if $(value $(2)),$(1) "$$$(2)")

.PHONY: setup test

setup: $(READY)

$(READY): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	sh scripts/setup.sh .venv
	touch $@

.PHONY: demo
demo: $(READY)
	@$(BIN)/python -m converters.demo $(call option,--target,TARGET) $(call option,--out,OUT)

.PHONY: train
train: $(READY)
	@$(BIN)/python -m edge.train $(call option,--data,DATA) $(call option,--weights,WEIGHTS) \
		$(call option,--model,MODEL) $(call option,--width,WIDTH) $(call option,--size,SIZE) $(call option,--epochs,EPOCHS) \
		$(call option,--batch,BATCH) $(call option,--hyp,HYP) $(call option,--out,OUT) $(call option,--resume,RESUME)

.PHONY: convert
convert: $(READY)
	$(if $(value TARGET),,$(error name a target: make convert TARGET=rpi, intel, jetson or onnx))
	@$(BIN)/python -m converters $(call option,--target,TARGET) $(call option,--weights,WEIGHTS) \
		$(call option,--calib,CALIB) $(call option,--val,VAL) $(call option,--size,SIZE) $(call option,--out,OUT)

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

# Some shells and compilers export a HOST of their own, so only the command line's counts.
.PHONY: deploy
deploy: $(READY)
	$(BIN)/python -m edge.deploy $(call option,--target,TARGET) $(call option,--model,MODEL) \
		$(call option,--config,CONFIG) $(call option,--out,OUT) $(call option,--ssh,SSH) \
		$(if $(filter command,$(origin HOST)),$(call option,--host,HOST))

.PHONY: soak
soak: $(READY)
	$(BIN)/pytest -qs tests/stream/soak.py

.PHONY: tune
tune: $(READY)
	@$(BIN)/python -m edge.tune $(call option,--weights,WEIGHTS) $(call option,--calib,CALIB) \
		$(call option,--out,OUT) $(call option,--size,SIZE) $(call option,--classes,CLASSES) \
		$(call option,--minutes,MINUTES) $(call option,--speedup,SPEEDUP) $(call option,--floor,FLOOR)

.PHONY: bench
bench: $(READY)
	$(BIN)/python -m benchmarks.peers
	$(BIN)/python -m benchmarks.arithmetic
	$(BIN)/python -m benchmarks.conversion
	$(BIN)/python -m benchmarks.datasets
