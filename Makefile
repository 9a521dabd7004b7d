# Every target sets up what it needs. Pass options as in: make figures ARGS="--scale paper"
PYTHON ?= python$(shell cat .python-version)
UV := .tools/bin/uv
BIN := .venv/bin
SYNC := $(UV) sync --frozen --inexact --python $(PYTHON)

.PHONY: figures lab test lint benchmarks calibration course lock

figures: .venv/.installed
	$(BIN)/rarestrat figures $(ARGS)

lab: .venv/.installed
	$(BIN)/rarestrat lab $(ARGS)

test: .venv/.installed-test
	@{ command -v chromium || command -v chromium-browser || command -v google-chrome; } >/dev/null \
		|| $(BIN)/playwright install --only-shell chromium \
		|| echo "No Chromium could be installed; the browser tests need one."
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/.installed-test
	$(UV) lock --check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmarks: .venv/.installed-test
	$(BIN)/python benchmarks/run.py $(ARGS)

calibration: .venv/.installed
	$(BIN)/python benchmarks/calibration.py $(ARGS)

course: .venv/.installed
	$(BIN)/python -m rarestrat.headless.handout

lock: $(UV)
	$(UV) lock

$(UV):
	@command -v $(PYTHON) >/dev/null || { echo "rarestrat needs $(PYTHON). If it has another name, try: make PYTHON=NAME"; exit 1; }
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet "uv==0.14.*"

.venv/.installed: pyproject.toml uv.lock | $(UV)
	$(SYNC)
	@touch $@

.venv/.installed-test: pyproject.toml uv.lock | $(UV)
	$(SYNC) --extra test
	@touch $@ .venv/.installed
