"""A second opinion from a user's tables, whose feature columns are a frozen backbone's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import Predictions
from subtype_shift.remedies.calibrators import UNSEEN_SHARE
from subtype_shift.remedies.second_opinion import SecondOpinion
from subtype_shift.remedies.stand_ins import Outputs
from subtype_shift.specs import SPLITS
from subtype_shift.tables import Checked, Source, read_chunks, read_table
from subtype_shift.tables.delimited import folded
from subtype_shift.tables.folds import check_same_classes, folds_of


@dataclass(frozen=True, eq=False)
class FeatureHead:
    """A logistic regression on the directions of the features that tell the seen subtypes apart.
    Its novelty score is the relative Mahalanobis distance to the nearest of them."""

    centre: np.ndarray
    projection: np.ndarray  # after it, each subtype has unit variance
    centroids: np.ndarray
    spread: np.ndarray
    coefficients: np.ndarray  # a row for each class, ending in its bias

    @classmethod
    def of_table(cls, table: Checked, rows: np.ndarray | slice) -> Self:
        """Fit it to some of a table's train rows."""
        features, labels = table.features["train"][rows], table.train_labels[rows]
        subtypes, classes = table.train_subtypes[rows], table.splits["seen_val"].classes
        if len(set(labels)) < len(classes) or len(labels) <= len(set(subtypes)) + features.shape[1]:
            raise SubtypeShiftError(
                "Each fold and the reference need train rows of every class, and more train rows "
                "than features and subtypes together."
            )
        if not pd.DataFrame(features).groupby(subtypes).var().any(axis=None):
            raise SubtypeShiftError("The features do not vary within any subtype's train rows.")
        found = LinearDiscriminantAnalysis().fit(features.astype(np.float64), subtypes)
        points, centroids = ((x - found.xbar_) @ found.scalings_ for x in (features, found.means_))
        head = LogisticRegression(max_iter=1000).fit(points, labels)
        weights = np.column_stack([head.coef_, head.intercept_])
        if len(classes) == 2:  # scikit-learn gives only the second class's log-odds
            weights = np.vstack([-weights, weights]) / 2
        return cls(found.xbar_, found.scalings_, centroids, points.std(axis=0), weights)

    def opinion(self, split: Predictions, features: np.ndarray) -> Predictions:
        points = (features - self.centre) @ self.projection
        nearest = cdist(points, self.centroids, "sqeuclidean").min(axis=1)
        novelty = nearest - np.square(points / self.spread).sum(axis=1)
        logits = points @ self.coefficients[:, :-1].T + self.coefficients[:, -1]
        return replace(split, logits=logits, scores={"relative_subtype_mahalanobis": novelty})


@dataclass(frozen=True, eq=False)
class FeatureSecondOpinion(SecondOpinion, FeatureHead):
    """A `SecondOpinion` with a head of its own, so that it needs only outputs and features.

    Make one with `fit_second_opinion` or `FeatureSecondOpinion.load`.
    """

    classes: list[str]
    feature_names: list[str]

    def apply(self, table: Source, classes: Sequence[str] | None = None) -> pd.DataFrame:
        """Turn a table of the network's outputs and the backbone's features into calibrated
        `prob_<class>` columns, row for row. It needs no labels."""
        parts, own = [], list(map(folded, self.classes))
        for chunk in read_chunks(table, classes):
            features, names = chunk.columns.features, list(map(folded, chunk.classes))
            if sorted(names) != sorted(own):
                raise SubtypeShiftError(f"It needs a column for each of {', '.join(self.classes)}.")
            if (
                features is None
                or _names(chunk.columns.feature_names, features) != self.feature_names
            ):
                raise SubtypeShiftError("It needs the feature columns that it was fitted on.")
            unlabelled = np.zeros(len(features), int)
            split = Predictions(chunk.logits, unlabelled, unlabelled, chunk.classes)
            opinion = self.opinion(split, features)
            opinion = replace(opinion, logits=opinion.logits[:, list(map(own.index, names))])
            probabilities = np.exp(self(split, opinion).log_probabilities)
            parts.append(pd.DataFrame(probabilities, columns=chunk.classes).add_prefix("prob_"))
        return pd.concat(parts, ignore_index=True)


def _names(names: Sequence[str], features: np.ndarray) -> list[str]:
    """Features that were given as a matrix have no names, so they are numbered."""
    return [str(n) for n in range(features.shape[1])] if list(names) == [""] else list(names)


def fit_second_opinion(
    folds: Source,
    reference: Source,
    unseen_share: float = UNSEEN_SHARE,
    classes: Sequence[str] | None = None,
) -> FeatureSecondOpinion:
    """Fit a `FeatureSecondOpinion` from two tables. Both need a `subtype` column, the same frozen
    backbone's `feature_<name>` columns, and "train" rows, whose outputs are ignored.

    Args:
        folds: a table with a `fold` column, from cross-validation over subtypes.
        reference: the deployed network's "train" and "seen_val" rows. Other rows are ignored.
        unseen_share: the share of inputs that you expect to be of unseen subtypes.
        classes: as for `audit`.
    """
    table = read_table(folds, classes, required=SPLITS, keep=["fold"], features=True)
    deployed = read_table(reference, classes, required=SPLITS[:2], features=True)
    if not (outputs := folds_of(table)):
        raise SubtypeShiftError("The first table needs the fold and subtype columns of its folds.")
    if not (table.features and deployed.features and deployed.subtype_names):
        raise SubtypeShiftError("Both tables need a subtype column and feature_<name> columns.")
    names = _names(deployed.feature_names, deployed.features["train"])
    if names != _names(table.feature_names, table.features["train"]):
        raise SubtypeShiftError("The folds and the reference have different feature columns.")
    check_same_classes(outputs[0].val, val := deployed.splits["seen_val"])
    opinions = []
    for fold, splits in table.folds.items():
        rows = {split: table.kept[split]["fold"] == fold for split in SPLITS}
        head = FeatureHead.of_table(table, rows["train"])
        each = (head.opinion(splits[name], table.features[name][rows[name]]) for name in SPLITS[1:])
        opinions.append(Outputs(*each))
    head = FeatureHead.of_table(deployed, slice(None))
    val_opinion = head.opinion(val, deployed.features["seen_val"])
    fitted = SecondOpinion.fit(outputs, opinions, val, val_opinion, unseen_share)
    return FeatureSecondOpinion(
        **vars(head), **vars(fitted), classes=list(val.classes), feature_names=names
    )
