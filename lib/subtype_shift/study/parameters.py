"""Getting a study's parameters from a YAML file or a running notebook."""

import ast
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.study.study import Study

INJECTED_HEADING = "# Parameters\n"  # papermill's; ours goes on, on the same line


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
    """Make the study that a notebook's parameters describe. Pass `globals()`.

    The parameters are the names that the notebook's parameters cell assigns, and those that
    papermill injects after it. Both cells start with "# Parameters". Any name there that a study
    lacks is an error, and the notebook's other variables are ignored.
    """
    cells = [cell for cell in namespace.get("In", []) if cell.startswith("# Parameters")]
    if not cells:  # the paired script, run by Python itself
        return Study.from_values({k: v for k, v in namespace.items() if k in Study.model_fields})
    values: dict[str, Any] = {}
    for cell in cells:
        if cell.startswith(INJECTED_HEADING):  # literals, so running it again has no side effect
            exec(cell, {}, values)
        else:  # a later version of the cell replaces an earlier one
            values = {name: namespace[name] for name in _assigned(cell) if name in namespace}
    own = {k: v for k, v in values.items() if not k.lower().startswith(("papermill_", "_"))}
    return Study.from_values(_with_parameter_names(own))


def _assigned(cell: str) -> list[str]:
    try:
        statements = ast.parse(cell).body
    except SyntaxError:  # it never ran, and has been corrected since
        return []
    targets = (t for each in statements if isinstance(each, ast.Assign) for t in each.targets)
    return [node.id for t in targets for node in ast.walk(t) if isinstance(node, ast.Name)]
