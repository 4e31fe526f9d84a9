"""The runs behind the remedies: each way of training, in full and on each cross-validation fold."""

import shlex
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
from subtype_shift.study import Study, controls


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


def find_folds(study: Study) -> list[list[Run]]:
    """Find the cross-validation runs of the study's last model, or else those of its cheap model
    on the same split. The list is empty if neither has them all."""
    for model in (study.models[-1], study.cheap_model):
        if (found := Training.find([study.varied(models=[model])])) and found.folds:
            return found.folds
    return []


def folds_command(study: Study) -> str:
    """Give the command that makes the cross-validation runs of the study's last model."""
    own = study.varied(models=study.models[-1:])
    command = own.command("train", own.specs[0])
    if own.specs[0].protocol == "imported":
        return f"{command}  # TABLE has the folds' outputs, and a fold column"
    return f"{command} -p cheap_model {shlex.quote(own.models[0])} -p controls forecast"


def runs_with_folds(study: Study) -> dict[Run, list[Outputs]]:
    """Pair the finished runs of the study's forecasts, models and pretrained backbone with the
    outputs of `find_folds`. A run without folds is left out."""
    models = [each.varied(models=[model]) for each in study.repeats for model in study.models]
    return {
        run: [outputs(fold) for fold in folds]
        for member in [*controls.forecast_bases(study), *models, *controls.pretrained(study)]
        if (folds := find_folds(member))
        for run in member.finished()
    }
