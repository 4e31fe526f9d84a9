"""What a notebook imports, read from its code without running it."""

import ast
import json
from collections.abc import Iterator
from contextlib import suppress


def notebook_imports(content: bytes) -> set[str]:
    """The full dotted name of everything that a notebook's cells import."""
    cells = [cell for cell in json.loads(content)["cells"] if cell["cell_type"] == "code"]
    return {dotted for cell in cells for _, dotted in code_imports("".join(cell["source"]))}


def code_imports(code: str) -> Iterator[tuple[str, str]]:
    """Yield the name that each import is known by, and its full dotted name."""
    python = "\n".join(line for line in code.splitlines() if not line.startswith(("%", "!")))
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse(python)) if "import" in python else ():
            if isinstance(node, ast.Import):
                yield from ((alias.asname or alias.name, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from ((a.asname or a.name, f"{node.module}.{a.name}") for a in node.names)
