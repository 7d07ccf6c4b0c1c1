# Variables reach recipes through the environment, so a path with spaces or quotes stays one argument.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
.DEFAULT_GOAL := setup

# $(call option,--flag,VARIABLE) passes the flag only when the variable is set.
option = $(if $(value $(2)),$(1) "$$$(2)")

.PHONY: help setup test

help: ## list these commands
	@sed -n 's/^\([a-z]*\):.* ## /\1\t/p' Makefile | expand -t 10

setup: $(READY) ## make .venv; the others do this when they need it [PYTHON]

$(READY): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	sh scripts/setup.sh .venv
	touch $@

.PHONY: demo
demo: $(READY) ## train, convert and run on generated pictures [TARGET OUT]
	@$(BIN)/python -m converters.demo $(call option,--target,TARGET) $(call option,--out,OUT)

.PHONY: train
train: $(READY) ## train a detector: DATA [WEIGHTS MODEL WIDTH SIZE EPOCHS BATCH HYP OUT RESUME]
	@$(BIN)/python -m edge.train $(call option,--data,DATA) $(call option,--weights,WEIGHTS) \
		$(call option,--model,MODEL) $(call option,--width,WIDTH) $(call option,--size,SIZE) $(call option,--epochs,EPOCHS) \
		$(call option,--batch,BATCH) $(call option,--hyp,HYP) $(call option,--out,OUT) $(call option,--resume,RESUME)

.PHONY: convert
convert: $(READY) ## make a bundle: TARGET=rpi|intel|jetson|onnx [WEIGHTS NAMES CALIB VAL SIZE OUT]
	$(if $(value TARGET),,$(error name a target: make convert TARGET=rpi, intel, jetson or onnx))
	@$(BIN)/python -m converters $(call option,--target,TARGET) $(call option,--weights,WEIGHTS) \
		$(call option,--names,NAMES) $(call option,--calib,CALIB) $(call option,--val,VAL) $(call option,--size,SIZE) \
		$(call option,--out,OUT)

.PHONY: export
export: $(READY) ## write a detector for other programs [FORMAT=onnx|openvino WEIGHTS NAMES CALIB SIZE OUT]
	@$(BIN)/python -m converters.export $(call option,--format,FORMAT) $(call option,--weights,WEIGHTS) \
		$(call option,--names,NAMES) $(call option,--calib,CALIB) $(call option,--size,SIZE) $(call option,--out,OUT)

test: $(READY) ## run ruff, mypy, import-linter and pytest
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

# Some shells and compilers export a HOST of their own, so only the command line's counts.
.PHONY: deploy
deploy: $(READY) ## install a bundle on boards: TARGET or MODEL [HOST CONFIG SECRETS WRITABLE SSH OUT]
	$(BIN)/python -m edge.deploy $(call option,--target,TARGET) $(call option,--model,MODEL) \
		$(call option,--config,CONFIG) $(call option,--out,OUT) $(call option,--ssh,SSH) \
		$(call option,--secrets,SECRETS) $(call option,--writable,WRITABLE) \
		$(if $(filter command,$(origin HOST)),$(call option,--host,HOST))

.PHONY: soak
soak: $(READY) ## check that memory stays flat over 100,000 frames
	$(BIN)/pytest -qs tests/stream/soak.py

.PHONY: tune
tune: $(READY) ## make a trained model cheaper: WEIGHTS [DATA MINUTES EPOCHS SPEEDUP FLOOR OUT]
	@$(BIN)/python -m edge.tune $(call option,--weights,WEIGHTS) $(call option,--calib,CALIB) $(call option,--data,DATA) \
		$(call option,--out,OUT) $(call option,--size,SIZE) $(call option,--epochs,EPOCHS) \
		$(call option,--minutes,MINUTES) $(call option,--speedup,SPEEDUP) $(call option,--floor,FLOOR)

.PHONY: bench
bench: $(READY) ## measure speed beside other tools
	$(BIN)/python -m benchmarks.peers
	$(BIN)/python -m benchmarks.arithmetic
	$(BIN)/python -m benchmarks.conversion
	$(BIN)/python -m benchmarks.datasets
