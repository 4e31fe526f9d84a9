"""Refusing columns of valid numbers that cannot be what their names say."""

import re

import numpy as np
from scipy.special import logsumexp

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.tables.columns import Columns
from subtype_shift.tables.probabilities import SLACK, rounding_unit

FEWEST_ROWS = 20  # with fewer, real outputs can show these patterns by chance
# Without max and min, which may be classes, and which their values reveal anyway.
DERIVED_NAME = re.compile(
    r"margin|entropy|energy|confidence|mean|sum|std|var|norm|diff|gap|median|argmax|top_?\d*|"
    r"(pred|predicted|true|correct|target)(_class|_label)?|label"
)


def sample_of(values: np.ndarray) -> np.ndarray:
    """Evenly spaced rows, enough to show a pattern that holds in every row."""
    most = max(200, 100_000 // values.shape[1])
    return values[:: max(1, len(values) // most)].astype(np.float64)


def refuse_mistaken_columns(columns: Columns) -> None:
    if len(columns.values) >= FEWEST_ROWS and len(columns.classes) > 1:
        _refuse_ranks(columns)
    if columns.kind == "logit":
        refuse_probabilities(columns.values, "The logits")


def refuse_probabilities(logits: np.ndarray, subject: str) -> None:
    """A second softmax would flatten them, and could reverse the verdict."""
    sample, classes = sample_of(logits), logits.shape[1]
    for total in (1, 100):
        if sample.min() < 0 or sample.max() > total * (1 + SLACK):
            continue
        shares = sample / total
        unit = 0.1 if np.allclose(shares, shares.round(1)) else rounding_unit(shares)
        summing = np.median(abs(shares.sum(axis=1) - 1)) <= np.clip(unit * classes / 2, SLACK, 0.5)
        if classes > 1 and summing:
            evidence = f"none is negative, and the rows sum to {total}"
        elif classes == 1 and total == 1 and len(sample) >= FEWEST_ROWS:
            evidence = "all lie between 0 and 1"
        else:
            continue
        raise SubtypeShiftError(
            f"{subject} are probabilities: {evidence}. Give the values before the softmax or "
            "sigmoid, or name the columns prob_<class>. In Python, use probs= in audit, "
            'outputs="probs" in audit_model, or {"probs": array} as a monitor\'s log.'
        )


def _refuse_ranks(columns: Columns) -> None:
    # A model of rare events may put its classes in the same order in every row. So only numbered
    # columns are taken for ranks, and two of them only if they are named as ranks.
    binary = len(columns.classes) == 2 and not re.match("top|rank", columns.classes[0], re.I)
    if binary or not columns.numbered:
        return
    for ordered in (np.greater_equal, np.less_equal):
        parts = (sample_of(columns.values), columns.values)
        varied = (parts[0] != parts[0][0]).any()
        if varied and all(ordered(part[:, :-1], part[:, 1:]).all() for part in parts):
            raise SubtypeShiftError(
                f"The {columns.kind} columns are sorted in every row, so they look like a top-k "
                "list in order of rank. Each column must belong to one class, in every row. If "
                f"they do, name the columns and the labels in words, as in {columns.kind}_mild."
            )


def refuse_derived_columns(columns: Columns, labels: np.ndarray) -> None:
    """A column that is some row's label is a class, even if it equals the mean of the others, as
    an ordinal model's middle logit may. So this check needs every row's label."""
    unlabelled = np.setdiff1d(range(len(columns.classes)), labels)
    if len(columns.classes) < 3 or not len(unlabelled) or labels.min() < 0:
        return
    if len(labels) >= FEWEST_ROWS:
        _refuse_derived_values(columns, unlabelled)
    if columns.given_classes is None:
        _refuse_derived_names(columns, unlabelled)


def _refuse_derived_values(columns: Columns, suspects: np.ndarray) -> None:
    sample = sample_of(columns.values)
    ordered, nowhere = np.sort(sample), np.nan
    # What a column equals if it is that statistic of the other columns.
    statistics = {
        "maximum": np.where(np.isclose(ordered[:, -1], ordered[:, -2]), ordered[:, -1], nowhere),
        "minimum": np.where(np.isclose(ordered[:, 0], ordered[:, 1]), ordered[:, 0], nowhere),
        "mean": sample.mean(axis=1),
        "sum": sample.sum(axis=1) / 2,
        "log-sum-exp": logsumexp(sample, axis=1) - np.log(2),
    }
    tolerance = max(rounding_unit(np.nan_to_num(sample, neginf=0)), 1e-5)
    for statistic, expected in statistics.items():
        equal = np.isclose(sample, expected[:, None], 1e-5, tolerance).all(axis=0)
        # A column that hardly varies, as that of a class never predicted, can match by chance.
        found = [c for c in suspects if equal[c] and sample[:, c].std() > 5 * tolerance]
        if found:
            raise SubtypeShiftError(
                f"The column '{columns.kind}_{columns.classes[found[-1]]}' is the {statistic} of "
                "the other columns in every row, so it is not a class. Remove or rename it."
            )


def _refuse_derived_names(columns: Columns, suspects: np.ndarray) -> None:
    for place in suspects:
        if DERIVED_NAME.fullmatch(columns.classes[place].casefold()):
            raise SubtypeShiftError(
                f"The column '{columns.kind}_{columns.classes[place]}' looks derived from the "
                "others, and no row has that label. Remove or rename it. If it is a class, list "
                "every class in --classes (classes= in Python)."
            )
