"""The runs behind the remedies: each way of training, in full and on each cross-validation fold."""

from collections.abc import Sequence
from itertools import count, takewhile
from typing import NamedTuple

from subtype_shift.data.folds import fold_of_subtypes
from subtype_shift.data.manifest import SPLITS
from subtype_shift.predictions import Predictions
from subtype_shift.remedies.choosing import SeenSide
from subtype_shift.remedies.ensembles import ensemble
from subtype_shift.remedies.stand_ins import Outputs
from subtype_shift.runs import Run
from subtype_shift.study import Study


class Training(NamedTuple):
    """One way of training. It has one run, or several if it is an ensemble. `folds` has the same
    for each cross-validation fold, and is empty unless every fold has been trained."""

    runs: list[Run]
    folds: list[list[Run]]

    @classmethod
    def find(cls, members: Sequence[Study]) -> "Training | None":
        runs = [run for member in members for run in member.finished()]
        if len(runs) < len(members):
            return None
        if runs[0].auxiliary:  # its test set is a fold, which must not be fitted on
            return cls(runs, [])
        if runs[0].imported:  # it has no manifest, so its folds are those that were imported
            numbers = list(
                takewhile(lambda n: members[0].varied(stand_in_fold=n).finished(), count())
            )
        else:
            numbers = sorted(set(fold_of_subtypes(runs[0].manifest).values()))
        folds = [
            [r for m in members for r in m.varied(stand_in_fold=n).finished()] for n in numbers
        ]
        return cls(runs, folds if all(len(fold) == len(members) for fold in folds) else [])

    def seen_side(self) -> SeenSide:
        return SeenSide(answers(self.runs, "seen_val"), [outputs(fold) for fold in self.folds])


def answers(members: Sequence[Run], split: str) -> Predictions:
    each = [run.with_detectors(split) for run in members]
    return ensemble(each) if len(each) > 1 else each[0]


def outputs(members: Sequence[Run]) -> Outputs:
    """Load a run's `Outputs`, with every stored novelty score. Several runs make an ensemble."""
    return Outputs(*(answers(members, split) for split in SPLITS[1:]))
