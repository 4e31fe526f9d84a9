"""The sums that the monitor keeps for each batch. Their size does not depend on the log's."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.monitoring.confidence import confidence_curves, softmax_by_class
from subtype_shift.monitoring.logs import Block
from subtype_shift.monitoring.rule import Baseline

MOST_BATCHES = 10_000


class Totals(NamedTuple):
    """Each field is a sum over a batch's rows."""

    rows: np.ndarray
    probabilities: np.ndarray
    falls: np.ndarray
    squared_falls: np.ndarray
    curve: np.ndarray  # of confidence, at each temperature
    labelled: np.ndarray
    labelled_correct: np.ndarray
    labelled_curve: np.ndarray


def total_by_batch(blocks: Iterable[Block], baseline: Baseline) -> dict[str, Totals]:
    """Batches whose names all have digits, as dates do, come sorted; others, in the log's order."""
    totals: dict[str, Totals] = {}
    for block in blocks:
        probabilities = softmax_by_class(block.logits, baseline.temperature)
        falls, labelled = baseline.falls(probabilities), block.labels >= 0
        curves = confidence_curves(block.logits, baseline.temperature)
        correct = block.logits.argmax(axis=1) == block.labels if labelled.any() else labelled
        ones = np.ones(len(falls))
        values = ones, probabilities, falls, falls**2, curves, labelled, correct, curves * labelled
        codes, names = pd.factorize(block.rows["batch"])
        members = csr_array((ones, (codes, np.arange(len(codes)))))
        sums = [members @ value.T for value in values]
        for name, *more in zip(names, *sums, strict=True):
            totals[name] = Totals(*map(np.add, totals.get(name, [0] * len(more)), more))
        if len(totals) > MOST_BATCHES:
            raise SubtypeShiftError(
                f"There are more than {MOST_BATCHES:,} batches. Split the log by a column with "
                "fewer values, or by a longer period."
            )
    if all(re.search(r"\d", name) for name in totals):
        return {name: totals[name] for name in sorted(totals, key=_natural_order)}
    return totals


def _natural_order(name: str) -> list[str]:
    """Puts "week 9" before "week 10"."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]
