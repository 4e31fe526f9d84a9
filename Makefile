CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))) $(MAMBA_EXE) $(CONDA_EXE))
RUN := scripts/in-env
READY := .conda/.ready
LAB_SETTINGS := .conda/share/jupyter/lab/settings/overrides.json
NOTEBOOKS := notebooks/*.ipynb notebooks/*/*.ipynb

.PHONY: paper env test lint pytest pytest-site pytest-rest nbval notebooks lab benchmarks gpu-check

paper: $(READY) ## Execute the notebooks on the shipped predictions and build the site
	$(RUN) subtype-shift reproduce --out _site

env: $(READY) $(LAB_SETTINGS)

test: pytest lint nbval

lint: $(READY)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports

# In two parts, so that `make --jobs 2` keeps both busy.
pytest: pytest-rest pytest-site

pytest-rest: $(READY)
	$(RUN) pytest --ignore tests/test_site.py --ignore tests/test_notebooks.py

pytest-site: $(READY)
	$(RUN) pytest tests/test_site.py
	$(RUN) pytest tests/test_notebooks.py

nbval: $(READY)
	$(RUN) pytest --nbval --nbval-current-env notebooks

notebooks: $(READY) ## Refresh the committed outputs after a deliberate change
	$(RUN) jupytext --sync notebooks/*.py notebooks/*/*.pct.py
	ls $(NOTEBOOKS) | SUBTYPE_SHIFT_RUNS="$(CURDIR)/results" xargs -n 1 -P 2 $(RUN) jupyter execute --inplace
	$(RUN) python scripts/api_reference.py > docs/api.md
	$(RUN) python scripts/strip_timings.py $(NOTEBOOKS)
	$(RUN) python scripts/readme_figure.py

benchmarks: $(READY) ## About 15 minutes; use a quiet machine
	$(RUN) python benchmarks/training.py
	$(RUN) python benchmarks/corruptions.py
	$(RUN) python benchmarks/metrics.py
	$(RUN) python benchmarks/audit.py
	$(RUN) python benchmarks/monitor.py
	$(RUN) python benchmarks/monitor_alarms.py
	$(RUN) python benchmarks/monitor_estimates.py
	$(RUN) python benchmarks/regret.py
	$(RUN) python benchmarks/deferral.py
	$(RUN) python benchmarks/cataloguing.py
	$(RUN) python benchmarks/interfaces.py

gpu-check: $(READY) ## Test and time a GPU, with no download, and write gpu-check.txt
	$(RUN) python benchmarks/gpu_check.py --out gpu-check.txt

lab: env
	$(RUN) jupyter lab --ServerApp.root_dir=. notebooks/start_here.ipynb

# A linked .md opens rendered, and a linked .qmd as text.
$(LAB_SETTINGS): scripts/jupyterlab.json $(READY)
	mkdir -p $(@D)
	cp $< $@

$(READY): environment.yml pyproject.toml
	@test -n "$(CONDA)" || { echo "Install conda, mamba or micromamba first: https://conda-forge.org/download"; exit 1; }
	rm -rf .conda
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$(CONDA)" env create --quiet --prefix "$(CURDIR)/.conda" --file environment.yml
	touch $@
