"""Cross-validation over subtypes, for scikit-learn's estimators."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.model_selection import BaseCrossValidator, cross_validate
from sklearn.utils import indexable
from sklearn.utils.metadata_routing import get_routing_for_object

from subtype_shift.data.folds import RowFolds, assign_folds
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.specs import FOLDS

Inputs = Any  # whatever the estimator takes: an array, a DataFrame, a sparse matrix or a list


class SubtypeKFold(BaseCrossValidator):
    """A scikit-learn splitter that tests on held-out subtypes, and trains on every class.

    Each class's subtypes take turns to be held out. A class with one subtype always keeps it, and
    its rows take turns to be tested on.

    Args:
        n_splits: the number of folds. The default tests every class in every fold: it is 3, or 2 if
            a class has two subtypes.
        random_state: the seed that orders each class's subtypes.
    """

    __metadata_request__split = {"groups": True, "subtypes": True}  # noqa: RUF012

    def __init__(self, n_splits: int | None = None, random_state: int = 0) -> None:
        self.n_splits, self.random_state = n_splits, random_state

    def get_n_splits(
        self,
        X: Inputs = None,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        subtypes: ArrayLike | None = None,
    ) -> int:
        if y is None or self.n_splits:
            return self.n_splits or FOLDS
        return self._folds(y, groups, subtypes).n_splits

    def split(
        self,
        X: Inputs,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        subtypes: ArrayLike | None = None,
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each fold's training rows and its test rows.

        With `cross_val_score`, pass the subtypes as `groups`. If you give `subtypes` as well,
        `groups` are patients or the like, and no group is both trained and tested on.
        """
        indexable(X, y)  # checks their lengths
        yield from self._folds(y, groups, subtypes).train_and_test()

    def _folds(
        self, y: ArrayLike, groups: ArrayLike | None, subtypes: ArrayLike | None
    ) -> RowFolds:
        if subtypes is None:
            subtypes, groups = groups, None
        if subtypes is None:
            raise SubtypeShiftError("SubtypeKFold needs each row's subtype: pass groups=subtypes.")
        return RowFolds(y, subtypes, groups, self.n_splits, self.random_state)


def cross_predict(
    estimator: BaseEstimator,
    X: Inputs,
    y: ArrayLike,
    subtypes: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    cv: int | SubtypeKFold | None = None,
    params: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Train a copy of a classifier on each fold, and return a table for `audit` and `Monitor.fit`.

    Args:
        estimator: has `predict_proba`, or else a `decision_function` that gives each class's logit.
            A splitter inside it, as in a grid search, gets the training rows' subtypes and groups.
        X: the training inputs, or a precomputed square kernel.
        y: each row's class.
        subtypes: each row's subtype.
        groups: each row's patient, recording or the like. No group is both trained and tested on.
        cv: the number of folds, or a `SubtypeKFold`.
        params: further arguments of `fit`, such as `sample_weight`, as for `cross_val_score`.

    Returns:
        The columns `fold`, `row` (a position in `X`), `split`, `label`, `subtype`, any `group`,
        `prediction` (from `predict`), and `prob_<class>` or `logit_<class>`. "test_unseen" holds
        the fold's held-out subtypes.
    """
    cv = cv if isinstance(cv, SubtypeKFold) else SubtypeKFold(cv)
    assigned = assign_folds(y, subtypes, groups, cv.n_splits, cv.random_state)
    trains = assigned["split"] == "train"
    rows = [
        (fold["row"][trains].to_numpy(), fold["row"][~trains].to_numpy())
        for _, fold in assigned.groupby("fold")
    ]
    outputs = []

    def keep_outputs(model: BaseEstimator, inputs: Inputs, _: object) -> float:
        outputs.append(_outputs(model, inputs))
        return 0

    given = {"groups", "subtypes"} & {*(params or ())}
    routed = {} if given else _asked(estimator, subtypes, groups)
    # A search takes `groups` itself. Without routing, it also passes on what was not requested.
    own_cv = getattr(estimator, "cv", None) if hasattr(estimator, "refit") else None
    if direct := isinstance(own_cv, SubtypeKFold) and groups is None and not given:
        routed = {"groups": np.asarray(subtypes)}
    with config_context(enable_metadata_routing=True if routed and not direct else None):
        cross_validate(
            estimator, X, np.asarray(y), cv=rows, params={**routed, **(params or {})},
            scoring=keep_outputs, error_score="raise", n_jobs=1,
        )  # fmt: skip
    columns = {"label": y, "subtype": subtypes} | ({} if groups is None else {"group": groups})
    names = pd.DataFrame({name: np.asarray(values) for name, values in columns.items()})
    table = assigned[~trains].join(names, on="row").reset_index(drop=True)
    return table.join(pd.concat(outputs, ignore_index=True))


def _asked(estimator: BaseEstimator, subtypes: ArrayLike, groups: ArrayLike | None) -> dict:
    """What the estimator's inner splitters ask for. Without groups, the subtypes serve as them."""
    asked = set()
    with suppress(NotImplementedError):  # a few estimators, such as AdaBoost, route nothing
        asked = get_routing_for_object(estimator).consumes("fit", ["groups", "subtypes"])
    if groups is None and "subtypes" not in asked:
        groups = subtypes
    given = {"groups": groups, "subtypes": subtypes}
    return {name: np.asarray(given[name]) for name in asked if given[name] is not None}


def _outputs(model: BaseEstimator, inputs: Inputs) -> pd.DataFrame:
    answers = np.ravel(model.predict(inputs))
    if hasattr(model, "predict_proba"):
        prefix, values = "prob_", model.predict_proba(inputs)
    elif hasattr(model, "decision_function"):
        prefix, values = "logit_", _logits(model, inputs, answers)
    else:
        raise SubtypeShiftError("The estimator needs predict_proba or decision_function.")
    table = pd.DataFrame(values, columns=model.classes_).add_prefix(prefix)
    table.insert(0, "prediction", answers)
    return table


def _logits(model: BaseEstimator, inputs: Inputs, answers: np.ndarray) -> np.ndarray:
    scores, classes = np.asarray(model.decision_function(inputs)), len(model.classes_)
    if scores.ndim == 1:  # a binary model's log-odds of its second class
        return np.column_stack([-scores, scores]) / 2
    # Three classes make three pairs. Then the sign is that the answer is seldom the top column.
    pairwise = scores.shape[1] != classes
    pairwise = pairwise or np.mean(model.classes_[scores.argmax(axis=1)] == answers) < 0.75
    # Each pair casts one vote, and scikit-learn breaks ties by adding less than 1/3.
    votes = (scores.round().sum(axis=1) == classes * (classes - 1) / 2).all()
    if pairwise or votes:
        raise SubtypeShiftError(
            "The estimator's decision_function gives one-vs-one scores or votes, which are not "
            "logits, so it has no confidence to audit. Use, and deploy, OneVsRestClassifier(SVC()) "
            "or CalibratedClassifierCV(SVC(), ensemble=False), or the like for your estimator."
        )
    return scores
