# conda-forge picks a CUDA build of PyTorch where there is a GPU, and a CPU build elsewhere.
# The library's pins are the lower bounds in pyproject.toml, but for PyTorch's: see
# tests/test_dependencies.py. The other pins shape the committed notebook outputs or their checks.
name: subtype-shift
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12.15 # in full, since JupyterLab writes it into any notebook that it opens
  - pytorch=2.13
  - torchvision=0.28
  - numpy=2.5
  - pandas=3.0
  - scipy=1.18
  - matplotlib-base=3.11
  - seaborn=0.13.2
  - filelock=4.2
  - huggingface_hub=1.32
  - jinja2=3.1.6
  - openpyxl=3.1.5
  - pillow=12.3
  - platformdirs=4.13
  - pyarrow=25.0
  - pydantic=2.14
  - python-dateutil=2.9
  - pyyaml=6.0.3
  - requests=2.34
  - safetensors=0.8
  - scikit-learn=1.9
  - statsmodels=0.15
  - submitit=1.5.4
  - tabulate=0.10
  - timm=1.0.27
  - tqdm=4.70
  - transformers=5.17
  - urllib3=2.8
  # Notebooks and site
  - ipykernel=7.4
  - jupyterlab
  - jupytext=1.19
  - nbformat=5.11
  - papermill=2.7
  - quarto=1.9
  # Checks
  - beautifulsoup4
  - hatchling
  - hypothesis
  - mypy=1.20
  - nbval=0.11
  - pandas-stubs=3.0
  - pytest
  - ruff=0.16
  - torchmetrics # a peer in benchmarks/
  - types-pyyaml
  - types-requests
  - types-tqdm
  - pip
  - pip:
      - anyascii==0.3.3
      - imagecorruptions-imaug==1.1.5
      - import-linter
      - pylatexenc==2.11
      - --editable .
