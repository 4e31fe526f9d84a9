"""Getting a study's parameters from a YAML file or a running notebook."""

import ast
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.study import Study


def read_parameter_file(path: Path) -> dict[str, Any]:
    try:
        content = path.read_bytes().replace("\N{NO-BREAK SPACE}".encode(), b" ")  # if pasted
        # Values stay as typed, for the study to convert: YAML itself would read 010 as eight.
        tree, values = yaml.compose(content, yaml.SafeLoader), yaml.load(content, yaml.BaseLoader)
    except OSError as error:
        raise SubtypeShiftError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        cause = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        raise SubtypeShiftError(f"{path} is not valid UTF-8 YAML: {cause}") from None
    if not isinstance(values, dict):
        raise SubtypeShiftError(f"{path} should hold lines of the form `name: value`.")
    _check_no_repeats(tree, path)
    return _with_parameter_names(values)


def _check_no_repeats(node: yaml.Node, path: Path) -> None:
    """YAML would silently keep the last."""
    if isinstance(node, yaml.MappingNode):
        names = [_parameter_name(key.value) for key, _ in node.value]
        for name, (_, value) in zip(names, node.value, strict=True):
            if names.count(name) > 1:
                raise SubtypeShiftError(f"{path} sets {name} more than once. Keep one.")
            for entry in value.value if name == "grid" and isinstance(value.value, list) else ():
                _check_no_repeats(entry, path)


def _with_parameter_names(typed: dict[str, Any]) -> dict[str, Any]:
    values = {_parameter_name(name): value for name, value in typed.items()}
    if isinstance(grid := values.get("grid"), list):
        values["grid"] = [_with_parameter_names(e) if isinstance(e, dict) else e for e in grid]
    return values


def _parameter_name(typed: object) -> str:
    return "_".join(str(typed).lower().replace("-", " ").split())


def notebook_study(namespace: Mapping[str, Any]) -> Study:
    """The study that a notebook's parameters describe. Pass `globals()`.

    papermill only warns about a misspelt parameter, and then runs the defaults. So this also reads
    the names from the cell that papermill injected, and any that a study lacks is an error.
    """
    values = {name: namespace[name] for name in Study.model_fields if name in namespace}
    for cell in namespace.get("In", []):
        if cell.startswith("# Parameters\n"):
            for node in ast.walk(ast.parse(cell)):
                if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                    values[_parameter_name(node.id)] = namespace[node.id]
    return Study.from_values({k: v for k, v in values.items() if not k.startswith("papermill_")})
