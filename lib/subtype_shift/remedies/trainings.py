"""A study's runs as the `Outputs` that forecasts and calibrators are fitted on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from subtype_shift.predictions import SPLITS, Outputs, Predictions
from subtype_shift.remedies.ensembles import ensemble
from subtype_shift.runs import Run
from subtype_shift.study import Study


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
    folds. They carry the opinion of `backbone`, if that is trained on the same images and folds.
    A study of several seeds is an ensemble, which has no folds."""
    if len(study.repeats) > 1 and not study.split_seeds:
        return _split(study.runs(), "seen_val", None), []
    (run,), folds = study.runs(), study.folds()
    theirs = [*backbone.finished(), *backbone.folds()] if backbone else []
    same = [r.record.manifest_digest for r in theirs] == [
        r.record.manifest_digest for r in (run, *folds)
    ]
    first, *others = theirs if same else [None] * (1 + len(folds))
    val, found = _split([run], "seen_val", first), list(map(outputs, zip(folds), others))
    return replace(val, zero_step=zero_step_of(run)), found


def zero_step_of(run: Run) -> float:
    """Release 0.3 did not store it, but gave most zeros a tenth of it, shared among the classes."""
    seen, note = run.seen, run.record.imported
    if seen.zero_step or not (note and note.probabilities):
        return seen.zero_step
    return min(float(np.exp(seen.logits.min())) * 10 * len(seen.classes), 0.01)
