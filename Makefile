PYTHON ?= python3
DEMO_MODEL ?= ibm-granite/granite-3.3-2b-instruct
DEMO_RUN ?= runs/demo-$(notdir $(DEMO_MODEL))
BIN := .venv/bin

.PHONY: install demo test

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[transformers,openai,anthropic,gemini,ray,text,dev]'
	touch $@

demo: install
	$(BIN)/probvaa run $(DEMO_MODEL) --preset quick --out $(DEMO_RUN)

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal
