PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
DEVELOPING := .venv/.developing

.PHONY: install demo test lint test-live test-operators test-browser soak campaign recordings docs bench

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[pictures]'
	touch $@

$(DEVELOPING): $(INSTALLED)
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[pictures,parquet,dev]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/forensics demo turned-back-on

test: $(DEVELOPING)
	$(BIN)/pytest -q -n auto

lint: $(DEVELOPING)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Real Kubernetes and Argo CD, from conda-forge through micromamba: see docs/contributing/lab.md.
test-live: $(DEVELOPING)
	$(BIN)/pytest -q -n 2 --dist loadfile -m 'live and not soak and not operators'

# Real KEDA and prometheus-operator, built with Go: see docs/contributing/lab.md.
test-operators: $(DEVELOPING)
	$(BIN)/pytest -q -m operators

# Random edits, judged by real controllers. ONLY replays some; FLAGS takes the other options.
SEED ?= 1
EDITS ?= 200
campaign: $(DEVELOPING)
	$(BIN)/python -m tests.campaign --seed $(SEED) --edits $(EDITS) $(if $(ONLY),--only $(ONLY)) $(FLAGS)

soak: $(DEVELOPING)
	$(BIN)/pytest -q -m soak

# Needs chromium and npm on PATH.
test-browser: $(DEVELOPING)
	npm install --prefix tests/render/mermaid --no-package-lock --no-audit --no-fund --silent
	$(BIN)/pytest -q -m browser

recordings: $(DEVELOPING)
	$(BIN)/python -m tests.lab recordings

# Rewrites the command reference and the JSON schemas, and adds to the promised surface.
docs: $(DEVELOPING)
	$(BIN)/python -m tests.docs.generate
	$(BIN)/python -m tests.compatibility.surface

bench: $(DEVELOPING)
	$(BIN)/python -m benchmarks.offline
	$(BIN)/python -m benchmarks.live
