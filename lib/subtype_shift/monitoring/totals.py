"""The sums that the monitor keeps for each batch. Their size does not depend on the log's."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import betaincinv, chdtri, logit

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.monitoring.confidence import confidence_curves, softmax_by_class
from subtype_shift.monitoring.logs import Block
from subtype_shift.tables.cells import is_blank

if TYPE_CHECKING:
    from subtype_shift.monitoring.rule import Baseline

MOST_BATCHES = 10_000
BUCKETS = 256  # into which groups and outputs are hashed


class Totals(NamedTuple):
    """Each field is a sum over a batch's rows."""

    rows: np.ndarray
    probabilities: np.ndarray
    falls: np.ndarray
    squared_falls: np.ndarray
    squared_gaps: np.ndarray  # between the expected accuracy and the expected confidence
    curve: np.ndarray  # of confidence, at each temperature
    answered: np.ndarray  # rows with a prediction
    regret: np.ndarray
    traits: np.ndarray  # the fall and the position in the log, and then their squares
    labelled: np.ndarray
    labelled_correct: np.ndarray
    labelled_curve: np.ndarray
    labelled_regret: np.ndarray
    labelled_traits: np.ndarray
    labelled_probabilities: np.ndarray
    outputs: np.ndarray  # rows in each of `output_buckets`
    group_rows: np.ndarray  # in each of `group_buckets`, if the log has groups
    group_falls: np.ndarray

    def means(self) -> "Totals":
        return Totals._make(total / self.rows for total in self)


def joined(parts: Iterable[Totals]) -> Totals:
    return Totals._make(map(sum, zip(*parts, strict=True)))


def total_by_batch(blocks: Iterable[Block], baseline: "Baseline") -> tuple[dict[str, Totals], int]:
    """Sum each batch, and count the rows that are in none. Batches whose names all have digits, as
    dates do, come sorted; others, in the log's order."""
    totals, left_out = dict[str, Totals](), 0
    for block in blocks:
        codes, names = pd.factorize(block.rows["batch"])
        if len(totals.keys() | set(names)) > MOST_BATCHES:
            raise SubtypeShiftError(
                f"There are more than {MOST_BATCHES:,} batches. Split the log by a column with "
                "fewer values, or by a longer period."
            )
        left_out += int((codes < 0).sum())
        sums = _sums(block, baseline, codes + 1, len(names) + 1)
        for name, *more in zip(names, *(each[1:] for each in sums), strict=True):
            totals[name] = joined([Totals(*more), *([totals[name]] if name in totals else [])])
    if all(re.search(r"\d", name) for name in totals):
        totals = {name: totals[name] for name in sorted(totals, key=_natural_order)}
    return totals, left_out


def _sums(block: Block, baseline: "Baseline", batch: np.ndarray, batches: int) -> Totals:
    """Each field has a row for each batch."""
    probabilities = softmax_by_class(block.logits, baseline.temperature)
    falls, labelled = baseline.falls(probabilities), block.labels >= 0
    curves = confidence_curves(block.logits, baseline.temperature)
    gaps = np.subtract(baseline.accuracy, baseline.confidence) @ probabilities
    top, ones = block.logits.argmax(axis=1), np.ones(len(falls))
    answered, regret = block.answers is not None, regrets(probabilities, block.answers)
    if labelled.any() and not answered and any(baseline.regret):
        raise SubtypeShiftError(
            "The reference's predictions are not always the top class, so a log with labels needs "
            "its prediction column too."
        )
    correct = block.predicted == block.labels
    traits = np.array(
        [each**n for n in (1.0, 2.0) for each in (falls, block.rows.index.to_numpy())]
    )
    values = ones, probabilities, falls, falls**2, gaps**2, curves, ones * answered, regret, traits
    of_labelled = (
        labelled,
        correct,
        *(v * labelled for v in (curves, regret, traits, probabilities)),
    )
    members = csr_array((ones, (batch, np.arange(len(batch)))), (batches, len(batch)))

    def by_bucket(buckets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        sums = np.bincount(batch * BUCKETS + buckets, weights, batches * BUCKETS)
        return sums.reshape(batches, BUCKETS)

    by_group = [np.zeros((batches, 1))] * 2
    if "group" in block.rows:
        groups = pd.Categorical(block.rows["group"])  # a row with a blank one stands alone
        buckets = np.where(is_blank(groups), block.rows.index % BUCKETS, group_buckets(groups))
        by_group = [by_bucket(buckets, weights) for weights in (ones, falls)]
    outputs = by_bucket(output_buckets(top, probabilities.max(axis=0)), ones)
    sums = [members @ np.transpose(value) for value in (*values, *of_labelled)]
    return Totals._make([*sums, outputs, *by_group])


def regrets(probabilities: np.ndarray, answers: np.ndarray | None) -> np.ndarray:
    """Each row's top probability minus that of the model's answer."""
    if answers is None:
        return np.zeros(probabilities.shape[1])
    return probabilities.max(axis=0) - probabilities[answers, np.arange(len(answers))]


def output_buckets(top: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """Rows share a bucket if they have the same top class and all but the same log-odds."""
    return ((50 * logit(confidence).clip(max=40)).round().astype(np.intp) + 97 * top) % BUCKETS


def group_buckets(groups: np.ndarray | pd.Categorical) -> np.ndarray:
    """Groups that share a bucket count as one, which costs a little precision and no validity."""
    return (pd.util.hash_array(groups) % BUCKETS).astype(np.intp)


def copies_per_row(rows: np.ndarray, sums: np.ndarray, variance: float) -> float:
    """The design effect: how many rows of groups tell as much as one independent row, from each
    group's number of `rows`, their `sums`, and the `variance` of one row. It is the upper 95% bound
    of the cluster-robust estimate, and no more than if a group's rows were exact copies."""
    if not (total := rows.sum()):
        return 1
    most, groups = rows @ rows / total, np.count_nonzero(rows)
    if groups == 1 or variance < 1e-12:
        return float(most)
    between = np.square(sums - rows * sums.sum() / total).sum() / (total - most)
    return float(np.clip(between / variance * (groups - 1) / chdtri(groups - 1, 0.95), 1, most))


def proportion_interval(share: float | np.ndarray, rows: float, tail: float) -> tuple[Any, Any]:
    """Jeffreys' interval, with `tail` beyond each end."""
    low, high = (
        betaincinv(share * rows + 0.5, (1 - share) * rows + 0.5, q) for q in (tail, 1 - tail)
    )
    return np.minimum(low, share), np.maximum(high, share)


def _natural_order(name: str) -> list[str]:
    """Puts "week 9" before "week 10"."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]
