"""Numbers and names as text. A name may be a user's, so each format has a way to make it safe."""

import math
import re
from collections.abc import Iterable

import pandas as pd

from subtype_shift.data.class_lists import common_name

# How the project's own column names and values read on a page. Others lose their underscores.
LABELS = {
    "ece": "ECE",
    "ece_equal_mass": "ECE, equal-mass bins",
    "mce": "MCE",
    "nll": "NLL",
    "brier": "Brier score",
    "auroc": "Failure AUROC",
    "aurc": "AURC",
    "excess_aurc": "Excess AURC",
    "augrc": "AUGRC",
    "novelty_auroc": "Novelty AUROC",
    "correct_only_auroc": "Novelty AUROC, right answers only",
    "tpr": "TPR at 5% FPR",
    "msp": "MSP",
    "rho": "ρ",
    "p-value": "p-value",
    "k": "k",
    "target": "Target coverage",
    "size": "Set size",
    "paper": "In the paper",
    "none": "Uncalibrated",
    "vector": "Vector scaling",
    "oracle": "Oracle temperature",
}
# Signs that Markdown, HTML or Quarto could act on. One of our own intervals can stay as it is.
MARKUP = re.compile(r"(?P<interval>\[[−\d.]+,\u00a0[−\d.]+\]$)|[!-$&*<>@\[-`{-~]|:(?! )")


def label(name: object) -> str:
    """Turn a column name, or the name of a metric or method, into a heading."""
    text = str(name)
    if text in LABELS or ":" in text:  # a colon marks a user's import path
        return LABELS.get(text, text)
    text = re.sub(r"\b(ece|auroc|nll|msp)\b", lambda word: word[0].upper(), text.replace("_", " "))
    text = text.replace("mahalanobis", "Mahalanobis").replace("seen val", "validation")
    return text[:1].upper() + text[1:] if text[:1].isascii() else text  # a capital β reads as B


def readable(name: str) -> str:
    """Turn a dataset's name for a class, such as a WordNet id, into words."""
    return common_name(name).replace("_", " ")


def printable(text: str) -> str:
    """Put text on one line, with nothing that a terminal would obey."""
    return "".join(c if c.isprintable() or c == "\u00a0" else repr(c)[1:-1] for c in text)


def escape(name: object) -> str:
    """Keep text as text in Markdown, whatever Markdown, HTML or LaTeX it resembles."""
    one_line = re.sub(r"[^\S\u00a0]+", " ", str(name)).strip()
    return MARKUP.sub(lambda found: found["interval"] or f"&#{ord(found[0])};", one_line)


def listed(words: Iterable[str], most: int = 1000) -> str:
    """Join words as "a, b and c". Past `most`, the rest are counted."""
    every = list(words) or ["none"]
    if len(every) > most:
        every = [*every[: most - 1], f"{len(every) - most + 1} more"]
    *others, last = every
    return f"{', '.join(others)} and {last}" if others else last


def number(value: float, digits: int = 3) -> str:
    """Write a number with `digits` decimals, or as "undefined" or "infinite"."""
    if math.isnan(value):
        return "undefined"
    # Shares of images often end in an exact 5, which must round the same way on every processor.
    settled = round(float(value), 9)
    return "infinite" if math.isinf(value) else f"{settled:z,.{digits}f}".replace("-", "−")


def points(fraction: float) -> str:
    """Write a fraction in percentage points."""
    return number(100 * fraction, 1)


def span(values: pd.Series, digits: float | None = None) -> str:
    """Write "least to most" in percentage points, or unscaled with `digits` decimals, unless that
    is None or NaN. Ends that read the same are written once."""
    ends = values.min(), values.max()
    least, most = (points(end) if pd.isna(digits) else number(end, int(digits)) for end in ends)
    return least if least == most else f"{least} to {most}"


def estimate(row: pd.Series | dict, digits: int | None = None) -> str:
    """Write a row's `value [low, high]` in percentage points, or with `digits` decimals."""

    def show(name: str) -> str:
        return points(row[name]) if digits is None else number(row[name], digits)

    if not row.get("low", math.nan) < row.get("high", math.nan):
        return show("value")
    return f"{show('value')} [{show('low')},\u00a0{show('high')}]"  # the interval stays on one line
