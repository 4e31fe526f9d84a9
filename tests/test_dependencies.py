"""pyproject.toml promises only the versions that environment.yml has the tests run on."""

import re
import tomllib
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]
CONDA_NAMES = {"matplotlib": "matplotlib-base", "huggingface-hub": "huggingface_hub"}
ON_A_GPU = {"torch": "2.11", "torchvision": "0.26"}  # the oldest that tests/test_gpu.py has passed


def versions(requirements, operator):
    return {name: version for name, *version in (re.split(operator, r) for r in requirements)}


def test_each_lower_bound_is_the_version_that_is_tested():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [each for extra in project["optional-dependencies"].values() for each in extra]
    bounds = versions(project["dependencies"] + extras, ">=")
    *conda, pip = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    tested = versions(conda + pip["pip"], "=+") | {name: [v] for name, v in ON_A_GPU.items()}
    assert [name for name, bound in bounds.items() if not bound] == []
    assert bounds == {name: tested.get(CONDA_NAMES.get(name, name)) for name in bounds}
    assert tested["python"][0].startswith(project["requires-python"].removeprefix(">=") + ".")
