"""Cross-validation over subtypes, for scikit-learn's estimators."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import _safe_indexing, indexable

from subtype_shift.data.folds import FOLDS
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.remedies.fold_assignment import assign_folds

Inputs = Any  # whatever the estimator takes: an array, a DataFrame, a sparse matrix or a list


class SubtypeKFold(BaseCrossValidator):
    """A scikit-learn splitter that tests on held-out subtypes, and trains on every class.

    Each class's subtypes take turns to be held out. A class with one subtype always keeps it.

    Args:
        n_splits: the number of folds.
        random_state: the seed that orders each class's subtypes.
    """

    __metadata_request__split = {"groups": True, "subtypes": True}  # noqa: RUF012

    def __init__(self, n_splits: int = FOLDS, random_state: int = 0) -> None:
        self.n_splits, self.random_state = n_splits, random_state

    def get_n_splits(self, *_: object, **__: object) -> int:
        return self.n_splits

    def split(
        self,
        X: Inputs,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        subtypes: ArrayLike | None = None,
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each fold's training rows and its held-out rows.

        With `cross_val_score`, pass the subtypes as `groups`. If you give `subtypes` as well,
        `groups` are patients or the like, and no group is both trained and tested on.
        """
        if subtypes is None:
            subtypes, groups = groups, None
        if subtypes is None:
            raise SubtypeShiftError("SubtypeKFold needs each row's subtype: pass groups=subtypes.")
        indexable(X, y)  # checks their lengths
        assigned = assign_folds(y, subtypes, groups, self.n_splits, self.random_state)
        for _, fold in assigned.groupby("fold"):
            rows, held_out = fold["row"].to_numpy(), fold["split"].to_numpy() == "test_unseen"
            group = rows if groups is None else pd.factorize(np.asarray(groups))[0][rows]
            yield rows[~np.isin(group, group[held_out])], rows[held_out]


def cross_predict(
    estimator: BaseEstimator,
    X: Inputs,
    y: ArrayLike,
    subtypes: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    cv: int | SubtypeKFold = FOLDS,
) -> pd.DataFrame:
    """Train a copy of a classifier on each fold, and return a table for `audit` and `Monitor.fit`.

    Args:
        estimator: has `predict_proba`, or else `decision_function`, whose values count as logits.
        X: the training inputs.
        y: each row's class.
        subtypes: each row's subtype.
        groups: each row's patient, recording or the like. No group is both trained and tested on.
        cv: the number of folds, or a `SubtypeKFold`.

    Returns:
        The columns `fold`, `row` (a position in `X`), `split`, `label`, `subtype`, any `group`, and
        `prob_<class>` or `logit_<class>`. "test_unseen" holds the fold's held-out subtypes.
    """
    cv = cv if isinstance(cv, SubtypeKFold) else SubtypeKFold(cv)
    X, _ = indexable(X, y)
    assigned = assign_folds(y, subtypes, groups, cv.n_splits, cv.random_state)
    given = {"label": y, "subtype": subtypes} | ({} if groups is None else {"group": groups})
    names = pd.DataFrame({name: np.asarray(values) for name, values in given.items()})
    parts = []
    for _, fold in assigned.groupby("fold"):
        train, rest = fold.query("split == 'train'")["row"], fold.query("split != 'train'")
        model = clone(estimator).fit(_safe_indexing(X, train.to_numpy()), np.asarray(y)[train])
        outputs = _outputs(model, _safe_indexing(X, rest["row"].to_numpy()))
        parts.append(rest.join(names, on="row").join(outputs.set_axis(rest.index)))
    return pd.concat(parts, ignore_index=True)


def _outputs(model: BaseEstimator, inputs: Inputs) -> pd.DataFrame:
    if hasattr(model, "predict_proba"):
        return pd.DataFrame(model.predict_proba(inputs), columns=model.classes_).add_prefix("prob_")
    if not hasattr(model, "decision_function"):
        raise SubtypeShiftError("The estimator needs predict_proba or decision_function.")
    logits = model.decision_function(inputs)
    if logits.ndim == 1:  # a binary model's log-odds of its second class
        logits = np.column_stack([-logits, logits]) / 2
    return pd.DataFrame(logits, columns=model.classes_).add_prefix("logit_")
