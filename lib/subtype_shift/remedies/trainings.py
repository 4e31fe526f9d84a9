"""The runs behind the remedies: each way of training, in full and on each cross-validation fold."""

import shlex
from collections.abc import Sequence
from itertools import count, takewhile
from typing import NamedTuple

from subtype_shift.data.folds import fold_of_subtypes
from subtype_shift.remedies.choosing import SeenSide
from subtype_shift.remedies.ensembles import ensemble
from subtype_shift.remedies.stand_ins import Outputs
from subtype_shift.runs import Run
from subtype_shift.specs import SPLITS
from subtype_shift.study import Study, controls


class Training(NamedTuple):
    """One way of training. `folds` is empty unless every cross-validation fold is trained."""

    run: Run
    folds: list[Run]

    @classmethod
    def find(cls, study: Study) -> "Training | None":
        if not (runs := study.finished()):
            return None
        if (run := runs[0]).auxiliary:  # its test set is a fold, which must not be fitted on
            return cls(run, [])
        if run.imported:  # it has no manifest, so its folds are those that were imported
            numbers = list(takewhile(lambda n: study.varied(stand_in_fold=n).finished(), count()))
        else:
            numbers = sorted(set(fold_of_subtypes(run.manifest).values()))
        folds = [fold for n in numbers for fold in study.varied(stand_in_fold=n).finished()[:1]]
        return cls(run, folds if len(folds) == len(numbers) else [])

    def seen_side(self) -> SeenSide:
        return SeenSide(self.run.with_detectors("seen_val"), [outputs([f]) for f in self.folds])


def outputs(members: Sequence[Run]) -> Outputs:
    """Load the `Outputs` of `[run]`, with its novelty scores. Several runs make an ensemble."""
    splits = ([run.with_detectors(split) for run in members] for split in SPLITS[1:])
    return Outputs(*(ensemble(each) if len(each) > 1 else each[0] for each in splits))


def find_folds(study: Study) -> list[list[Run]]:
    """Find the cross-validation runs of the study's last model, or else those of its cheap model
    on the same split. The list is empty if neither has them all."""
    for model in (study.models[-1], study.cheap_model):
        if (found := Training.find(study.varied(models=[model]))) and found.folds:
            return [[fold] for fold in found.folds]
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
