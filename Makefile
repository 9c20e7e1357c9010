PYTHON ?= python3
BIN := .venv/bin
CODE := src tests benchmarks

.PHONY: demo install torch huggingface install-dev test test-unit lint schema pins

demo: install
	$(BIN)/snakemake --cores all

install: .venv/runtime.done
torch: .venv/torch.done
huggingface: .venv/huggingface.done
install-dev: .venv/dev.done .venv/huggingface.done

test: install-dev
	@# Three workers fill two cores, because the Slurm tests mostly wait.
	$(BIN)/pytest --numprocesses 3 --dist loadgroup --no-loadscope-reorder

test-unit: install-dev
	$(BIN)/pytest tests/unit

lint: install-dev
	$(BIN)/ruff check $(CODE)
	$(BIN)/ruff format --check $(CODE)
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

.venv/runtime.done: requirements/runtime.txt pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-deps --requirement $< --editable .
	@# Where Marian has no wheel, PyTorch trains.
	$(BIN)/python -m pip show --quiet pymarian || $(BIN)/python -m pip install --quiet --requirement requirements/torch.txt
	touch $@

.venv/%.done: requirements/%.txt .venv/runtime.done
	$(BIN)/python -m pip install --quiet --requirement $<
	touch $@

.venv/huggingface.done: requirements/torch.txt

schema: install
	$(BIN)/python -m synthmt.config.editor_schema > config/schema.json

# Needs uv. Afterwards, copy the new versions into envs/; a test compares them.
COMPILE := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate
pins:
	$(COMPILE) pyproject.toml --output-file requirements/runtime.txt
	$(COMPILE) --group dev --constraint requirements/runtime.txt --output-file requirements/dev.txt
