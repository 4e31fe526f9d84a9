"""A table as text, CSV, Markdown, LaTeX and HTML. In each, a class name stays text."""

import html
from collections.abc import Callable

import pandas as pd
from tabulate import tabulate

from subtype_shift.auditing.tables import Table
from subtype_shift.data.delimited import inert
from subtype_shift.report.display import escape

LATEX_WORDS = {
    "\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum",
    "<": "textless", ">": "textgreater", "|": "textbar",
}  # fmt: skip
LATEX = str.maketrans(
    {sign: f"\\{word}{{}}" for sign, word in LATEX_WORDS.items()}
    | {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[*`"}  # the row's end would take the first two as its own
)


def printable(text: str) -> str:
    """On one line, and with nothing that a terminal would obey."""
    return "".join(c if c.isprintable() or c == "\u00a0" else repr(c)[1:-1] for c in text)


def _cells(table: Table, safe: Callable[[str], str], missing: str = "–") -> pd.DataFrame:
    def show(name: str) -> pd.Series:
        column, digits = table.frame[name], table.decimals(name)
        if not pd.api.types.is_numeric_dtype(column):
            return column.map(safe)
        return column.map(lambda v: missing if pd.isna(v) else f"{round(v, 9):z.{digits}f}")

    return pd.DataFrame({name: show(name) for name in table.frame.columns})


def _tabulated(table: Table, safe: Callable[[str], str], style: str, missing: str = "–") -> str:
    cells = _cells(table, safe, missing)
    sides = ["right" if kind.kind in "fiu" else "left" for kind in table.frame.dtypes]
    rows = cells.to_numpy().tolist()
    return str(tabulate(rows, list(cells), style, disable_numparse=True, colalign=sides))


def as_text(table: Table) -> str:
    return _tabulated(table, printable, "simple")


def as_csv(table: Table) -> str:
    return _cells(table, inert, missing="").to_csv(index=False, lineterminator="\n")


def as_markdown(table: Table) -> str:
    return _tabulated(table, lambda name: escape(printable(name)), "pipe") + "\n"


def as_latex(table: Table) -> str:
    return (
        _tabulated(table, lambda name: printable(name).translate(LATEX), "latex_raw", "--") + "\n"
    )


def as_html(table: Table) -> str:
    return _tabulated(table, lambda name: html.escape(printable(name)), "unsafehtml")


EXPORTS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}
