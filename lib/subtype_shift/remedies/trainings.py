"""A study's runs as the `Outputs` that forecasts and calibrators are fitted on."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from subtype_shift.predictions import Outputs, Predictions
from subtype_shift.remedies.ensembles import ensemble
from subtype_shift.runs import Run
from subtype_shift.specs import SPLITS
from subtype_shift.study import Study, controls


def outputs(members: Sequence[Run], opinion: Run | None = None) -> Outputs:
    """Load the `Outputs` of `[run]`, with its novelty scores. Several runs make an ensemble.
    `opinion` is a backbone's run on the same images, for a `SecondOpinion`."""
    return Outputs(*(_split(members, name, opinion) for name in SPLITS[1:]))


def _split(members: Sequence[Run], name: str, opinion: Run | None) -> Predictions:
    each = [run.with_detectors(name) for run in members]
    found = ensemble(each) if len(each) > 1 else each[0]
    return replace(found, opinion=opinion.with_detectors(name)) if opinion else found


def seen_side(study: Study, backbone: Study | None) -> tuple[Predictions, list[Outputs]]:
    """Load what the calibrators of a study's one run may be fitted on: its validation rows and its
    folds. They carry the opinion of `backbone`, if that is trained on the same images and folds."""
    (run,), folds = study.runs(), study.folds()
    theirs = [*backbone.finished(), *backbone.folds()] if backbone else []
    same = [r.record.manifest_digest for r in theirs] == [
        r.record.manifest_digest for r in (run, *folds)
    ]
    first, *others = theirs if same else [None] * (1 + len(folds))
    return _split([run], "seen_val", first), list(map(outputs, zip(folds), others))


def find_folds(study: Study) -> list[list[Run]]:
    """Find the cross-validation runs of the study's last model, or else those of its cheap model
    on the same split. The list is empty if neither has them all."""
    for model in (study.models[-1], study.cheap_model):
        if folds := study.varied(models=[model]).folds():
            return [[fold] for fold in folds]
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
