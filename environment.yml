# conda-forge picks a CUDA build of PyTorch where there is a GPU, and a CPU build elsewhere.
# The pinned packages shape the committed notebook outputs or the checks on them.
name: subtype-shift
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch=2.13
  - torchvision=0.28
  - numpy=2.5
  - pandas=3.0
  - scipy=1.18
  - matplotlib-base=3.11
  - seaborn=0.13
  - charset-normalizer
  - filelock
  - jinja2
  - openpyxl
  - pillow
  - platformdirs
  - pyarrow
  - pydantic=2
  - pyyaml
  - requests
  - safetensors
  - scikit-learn
  - statsmodels
  - submitit
  - tabulate=0.10
  - timm
  - tqdm
  - transformers
  # Notebooks and site
  - ipykernel
  - jupyterlab
  - jupytext=1.19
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
      - import-linter
      - --editable .
