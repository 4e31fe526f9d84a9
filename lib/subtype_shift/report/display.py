"""Notebook outputs as Markdown, which nbval compares and every renderer shows offline."""

import math
import re
from collections.abc import Iterable, Sequence

import pandas as pd
from IPython.display import Markdown
from tabulate import tabulate

from subtype_shift.data.benchmarks import BENCHMARKS
from subtype_shift.data.class_lists import common_name
from subtype_shift.predictions import Evaluated
from subtype_shift.runs import Run

MOST_FOLDED_ROWS = 1000


def escape(name: object) -> str:
    """A class name that stays text, whatever Markdown, HTML or LaTeX it resembles."""
    return re.sub(r"[^\w ,.-]|_", lambda match: f"&#{ord(match[0])};", " ".join(str(name).split()))


def plain(name: str) -> str:
    return common_name(name).replace("_", " ")


def listed(words: Iterable[str], most: int = 1000) -> str:
    every = list(words) or ["none"]
    *others, last = (
        [*every[: most - 1], f"{len(every) - most + 1} more"] if len(every) > most else every
    )
    return f"{', '.join(others)} and {last}" if others else last


def number(value: float, digits: int = 3) -> str:
    if math.isnan(value):
        return "undefined"
    # Shares of images often end in an exact 5, which must round the same way on every processor.
    settled = round(float(value), 9)
    return "infinite" if math.isinf(value) else f"{settled:z.{digits}f}".replace("-", "−")


def points(fraction: float) -> str:
    return number(100 * fraction, 1)


def estimate(row: pd.Series, in_points: bool = True) -> str:
    """`value [low, high]`. The interval stays on one line in a narrow table."""
    value, low, high = ((points if in_points else number)(row[k]) for k in ("value", "low", "high"))
    return value if row[["low", "high"]].isna().any() else f"{value} [{low},\u00a0{high}]"


def say(*paragraphs: str) -> Markdown:
    return Markdown("\n\n".join(paragraph for paragraph in paragraphs if paragraph))


def table(
    frame: pd.DataFrame, if_empty: str = "Not run yet.", widths: Sequence[int] = ()
) -> Markdown:
    """Cells are Markdown, so pass class names through `escape`."""
    if frame.empty:
        return Markdown(if_empty)
    cells = frame.astype(str)
    numeric = [cells[column].str.match(r"[\d−–]|undefined|$").all() for column in cells]
    rows = tabulate(
        cells.to_numpy().tolist(),
        headers=list(cells.columns),
        tablefmt="pipe",
        disable_numparse=True,
        colalign=["right" if is_numeric else "left" for is_numeric in numeric],
    )
    return Markdown(rows + f'\n\n: {{tbl-colwidths="{list(widths)}"}}' * bool(widths))


def folded(frame: pd.DataFrame, summary: str = "The figure's numbers") -> Markdown:
    if len(frame) > MOST_FOLDED_ROWS:
        summary += f" (the first {MOST_FOLDED_ROWS:,} of {len(frame):,} rows)"
    rows = str(table(frame[:MOST_FOLDED_ROWS], "None.").data)
    return say(f"<details><summary>{summary}</summary>", rows, "</details>")


def standing(runs: Sequence[Evaluated]) -> str:
    """What the runs were tested on, with any mark that one of them has."""
    return max((run.source for run in runs), key=len)


def _model_and_recipe(run: Run) -> str:
    staged = ", two-stage" * (run.record.spec.protocol == "two_stage")
    return f"{run.title} ({run.record.spec.recipe.epochs} epochs{staged})"


def _seeds(seeds: set[int]) -> str:
    return f"seed{'s' * (len(seeds) > 1)} {listed(map(str, sorted(seeds)))}"


def banner(runs: Sequence[Run]) -> Markdown:
    """Which runs a page is computed from, and how far they count."""
    record = runs[0].record
    models = listed(dict.fromkeys(map(_model_and_recipe, runs)))
    text = (
        f"> Computed from our runs of {models} on **{standing(runs)}**, with split "
        f"{_seeds({run.record.split.seed for run in runs})} and training "
        f"{_seeds({run.record.spec.seed for run in runs})}."
    )
    if any(run.synthetic or run.scaled_down for run in runs):
        text += " **Synthetic or scaled-down runs do not reproduce the paper.**"
    elif BENCHMARKS[record.split.benchmark].standing != "paper":
        text += " The paper does not use this benchmark."
    if any(run.auxiliary for run in runs):
        text += " **Its “unseen” subtypes are seen ones, held out to stand in for them.**"
    return Markdown(text)
