"""JupyterLab autosaves what it changes on opening a file, which must be nothing."""

import json

import jupytext
import yaml
from jupyter_client.kernelspec import get_kernel_spec
from jupytext.config import load_jupytext_config

from subtype_shift.locations import PROJECT


def test_notebooks_describe_the_kernel_as_it_describes_itself():
    pins = yaml.safe_load((PROJECT / "environment.yml").read_text())["dependencies"]
    name = get_kernel_spec("python3").display_name
    differing = []
    for path in PROJECT.glob("notebooks/**/*.pct.py"):
        notebook = json.loads(path.with_suffix("").with_suffix(".ipynb").read_bytes())["metadata"]
        names = {
            each["kernelspec"]["display_name"] for each in (notebook, jupytext.read(path).metadata)
        }
        if names != {name} or f"python={notebook['language_info']['version']}" not in pins:
            differing.append(path.name)
    assert differing == []


def test_only_notebooks_and_their_scripts_are_saved_as_notebooks():
    config = load_jupytext_config(str(PROJECT / "site/introduction.qmd"))
    assert config.notebook_extensions == ["ipynb", "py"]
