"""The one table formatter: a DataFrame of numbers as Markdown, HTML, text, CSV or LaTeX."""

import html
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import IO, Any, overload

import pandas as pd
from tabulate import tabulate

from subtype_shift.analysis.repeats import ESTIMATE, REPEAT, over_repeats
from subtype_shift.files import FORMAT_VERSION
from subtype_shift.report import text
from subtype_shift.report.latex import latex_table
from subtype_shift.tables.delimited import inert

# Metrics that are never shown as percentage points, with their decimals.
DIGITS = dict.fromkeys(("nll", "brier", "auroc", "aurc", "excess_aurc", "augrc"), 3)
DIGITS |= {"novelty_auroc": 3, "correct_only_auroc": 3, "temperature": 2, "size": 2}
# Columns whose values are the project's own names, such as "ece", and read better as headings.
NAMED_BY_US = ("metric", "split", "calibrator", "score", "shift", "predictor", "version")
# At the left of a table, these name a group of rows once, in its first row.
GROUP_HEADINGS = ("Benchmark", "Model", "Finding", "Topic", "Method")
NOT_LABELS = (*ESTIMATE, "sd_seeds", "sd_splits", "digits")
MOST_ROWS_SHOWN = 1000
METADATA_KEY = "subtype_shift"
FRACTIONS, PERCENT = "shares as fractions of 1", "shares in percent"

Target = str | os.PathLike[str] | IO[str]


@dataclass(frozen=True, eq=False)
class Table:
    """A DataFrame of numbers, and how to show it. `table` makes one."""

    frame: pd.DataFrame
    caption: str = ""
    columns: Sequence[str] = ()
    points: bool = False
    digits: Mapping[str, int] = field(default_factory=dict)
    collapsed: bool = False
    if_empty: str = "Not run yet."
    unit: str = ""  # how the frame gives shares, for the CSV

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The table as it is shown, in strings that no format has escaped yet."""
        frame = self.frame
        if "repeat" in frame and "value" in frame:
            frame = over_repeats(frame)
        elif "repeat" in frame:
            varies = frame["repeat"].nunique() > 1
            frame = frame.drop(columns=["repeat"] if varies else REPEAT)
        labels = [name for name in frame if "value" not in frame or name not in NOT_LABELS]
        cells = pd.DataFrame({name: self._column(frame[name]) for name in labels}, frame.index)
        if "value" in frame:
            cells["value"] = [self._estimate(row) for row in frame.to_dict("records")]
        if self.columns:
            cells = _spread(cells, list(self.columns))
        headings = [text.label(name) if name in [*labels, "value"] else name for name in cells]
        return cells.set_axis(headings, axis=1)

    def _decimals(self, name: object) -> int | None:
        return {**DIGITS, **self.digits}.get(str(name))

    def _estimate(self, row: dict[Any, Any]) -> str:
        digits = self._decimals(row.get("metric", "value"))
        if pd.notna(row.get("digits")):
            digits = int(row["digits"])
        return text.estimate(row, 3 if digits is None and not self.points else digits)

    def _column(self, values: pd.Series) -> pd.Series:
        show: Callable[[Any], str] = text.label if values.name in NAMED_BY_US else str
        if values.dtype.kind == "b":
            show = {True: "yes", False: "no"}.__getitem__
        elif values.dtype.kind in "iu":
            show = "{:,}".format
        elif values.dtype.kind == "f" and (digits := self._decimals(values.name)) is not None:
            show = lambda value: text.number(value, digits)  # noqa: E731
        elif values.dtype.kind == "f":
            show = text.points if self.points else "{:zg}".format
        return values.astype(object).map(show, na_action="ignore").fillna("–")

    def _tabulated(self, style: str, safe: Callable[[str], str], most: int | None = None) -> str:
        cells = self.cells[:most].copy()
        numeric, groups = _numeric(cells), _groups(cells)
        for depth in range(len(groups), 0, -1):
            repeated = (cells[groups[:depth]] == cells[groups[:depth]].shift()).all(axis=1)
            cells.loc[repeated, groups[depth - 1]] = ""
        return str(
            tabulate(
                cells.map(safe).to_numpy().tolist(),
                [safe(str(heading)) for heading in cells],
                style,
                disable_numparse=True,
                colalign=["right" if is_numeric else "left" for is_numeric in numeric],
            )
        )

    def to_text(self) -> str:
        return self._tabulated("simple", text.printable)

    def to_html(self) -> str:
        return self._tabulated("unsafehtml", lambda cell: html.escape(text.printable(cell)))

    def to_markdown(self, most_rows: int | None = None) -> str:
        return self._tabulated("pipe", lambda cell: text.escape(text.printable(cell)), most_rows)

    @overload
    def to_latex(self, buf: None = None) -> str: ...
    @overload
    def to_latex(self, buf: Target) -> None: ...
    def to_latex(self, buf: Target | None = None) -> str | None:
        """The table as shown, fitted to the page of a default `article`. Its first line names the
        packages that it needs. It is written to a path or an open file, or else returned."""
        cells = self.cells
        latex = latex_table(cells, _numeric(cells), len(_groups(cells)), self.caption)
        if buf is None:
            return latex
        if isinstance(buf, str | os.PathLike):
            Path(buf).expanduser().write_text(latex, encoding="utf-8")
        else:
            buf.write(latex)
        return None

    @overload
    def to_csv(self, path_or_buf: None = None, **options: object) -> str: ...
    @overload
    def to_csv(self, path_or_buf: Target, **options: object) -> None: ...
    def to_csv(self, path_or_buf: Target | None = None, **options: object) -> str | None:
        """The numbers themselves: unrounded, unscaled, and with a row for every run. A last column,
        `unit`, says how shares are given. The arguments are those of `DataFrame.to_csv`."""
        frame = self.frame.drop(columns="digits", errors="ignore")
        safe = frame.map(lambda cell: inert(cell) if isinstance(cell, str) else cell)
        safe = safe.rename(columns=lambda name: inert(str(name)))
        if self._states_unit:
            safe = safe.assign(unit=self.unit)
        settings: dict[str, Any] = {"index": False, "lineterminator": "\n", **options}
        csv = safe.to_csv(None, **settings)
        # Without a byte order mark, Excel reads UTF-8 in the system's own encoding.
        if path_or_buf is None:
            return csv if csv.isascii() else f"\ufeff{csv}"
        settings.setdefault("encoding", "utf-8" if csv.isascii() else "utf-8-sig")
        safe.to_csv(path_or_buf, **settings)
        return None

    @property
    def _states_unit(self) -> bool:
        return bool(self.unit) and "unit" not in self.frame

    def __repr__(self) -> str:
        return self.caption or "A table"

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, str], dict[str, Any]]:
        """Markdown, which nbval compares. The metadata carries the numbers to `read_tables`."""
        if self.frame.empty:
            return {"text/markdown": self.if_empty}, {}
        caption, rows = self.caption, self.to_markdown(MOST_ROWS_SHOWN)
        if len(self.cells) > MOST_ROWS_SHOWN:
            caption += f" These are the first {MOST_ROWS_SHOWN:,} of {len(self.cells):,} rows."
        if {"value", "repeat"} <= set(self.frame) and self.frame["repeat"].nunique() > 1:
            caption += " Repeated runs are averaged, and an interval is for their mean."
        if self.collapsed:
            page = f"<details><summary>{caption}</summary>\n\n{rows}\n\n</details>"
        else:
            page = f"*{caption}*\n\n{rows}" if caption else rows
        exports = {
            "format_version": FORMAT_VERSION,
            "csv": self.to_csv(),
            "tex": self.to_latex(),
            "text_columns": [str(k) for k, kind in self.frame.dtypes.items() if kind.kind == "O"],
            "added_columns": ["unit"] if self._states_unit else [],
        }
        return {"text/markdown": page}, {METADATA_KEY: exports}


def _numeric(cells: pd.DataFrame) -> list[bool]:
    number = r"[\d−–≤]|-\d|undefined|infinite|$"
    return [bool(column.astype(str).str.match(number).all()) for _, column in cells.items()]


def _groups(cells: pd.DataFrame) -> list[str]:
    return list(takewhile(GROUP_HEADINGS.__contains__, cells.columns[:-1]))


def _spread(cells: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Give each combination of `columns` a column of its own, keeping the order of the rows."""
    heading = cells[columns].agg(", ".join, axis=1)
    labels = cells.drop(columns=[*columns, "value"])
    row = labels.groupby(list(labels), sort=False).ngroup()
    values = cells.assign(row=row, heading=heading).pivot(
        index="row", columns="heading", values="value"
    )
    first = labels.drop_duplicates().reset_index(drop=True)
    return pd.concat([first, values[heading.unique()].fillna("–")], axis=1)


def table(
    frame: pd.DataFrame,
    caption: str = "",
    *,
    columns: str | Sequence[str] = (),
    points: bool = False,
    digits: Mapping[str, int] | None = None,
    collapsed: bool = False,
    if_empty: str = "Not run yet.",
) -> Table:
    """Format a DataFrame of numbers. The result shows itself in a notebook.

    The columns `value`, `low` and `high` become one cell, "value [low, high]". Runs that differ
    only in their seeds become one row, with their mean and its interval, by `over_repeats`.

    As in pandas, the result's `to_csv(path)` and `to_latex(path)` write a file, and return the text
    if given no path. The CSV has the frame's own numbers, unrounded, and with `points` a last
    column, `unit`, says that they are fractions. The LaTeX is the table as shown, fitted to a
    default `article` page. Its first line names the packages that it needs.

    Args:
        frame: the numbers. Its index is not shown.
        caption: Markdown, shown above the table.
        columns: the columns, such as "split", whose entries become headers. It needs `value`.
        points: whether to show fractions as percentage points, except scores such as AUROC.
        digits: decimal places by column or metric, as in `{"size": 2}`. It overrides `points`. A
            column `digits` in the frame does the same row by row.
        collapsed: whether the table is hidden until its caption is clicked.
        if_empty: what to say in place of a table without rows.
    """
    across = [columns] if isinstance(columns, str) else columns
    unit = FRACTIONS if points else ""
    return Table(frame, caption, across, points, digits or {}, collapsed, if_empty, unit)
