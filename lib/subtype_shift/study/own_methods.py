"""A user's own calibrators and novelty scores, with checks on what they return."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from inspect import Parameter, signature
from pathlib import Path

import numpy as np

from subtype_shift import files
from subtype_shift.analysis.calibrators import UNSEEN_SHARE
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import SPLITS, Outputs, Predictions
from subtype_shift.runs import Run
from subtype_shift.training.user_code import check_shape, expecting, load, source_digest

Calibrate = Callable[[Predictions], Predictions]
CALIBRATOR = (
    "take the validation Predictions, and return a function from Predictions to Predictions"
)
SCORE = "take features and labels, and return a function from features to a score for each row"
OUTPUT_SCORE = "take the validation Predictions, and return a function from Predictions to scores"


def checked_calibrator(path: str) -> Callable[..., Calibrate]:
    """Give the user's function the arguments of our `fit`. It gets `folds`, `unseen_share` and
    `corrected` only if it names them, and gets copies, so that it cannot alter a run's logits."""
    their_fit = load(path)

    def fit(
        val: Predictions,
        folds: Sequence[Outputs] = (),
        unseen_share: float = UNSEEN_SHARE,
        corrected: bool = True,
    ) -> Calibrate:
        given = {"folds": list(folds), "unseen_share": unseen_share, "corrected": corrected}
        with expecting(path, CALIBRATOR):
            named = {k: given[k] for k in list(signature(their_fit).parameters)[1:] if k in given}
            fitted = their_fit(deepcopy(val), **deepcopy(named))

        def calibrate(split: Predictions) -> Predictions:
            with expecting(path, CALIBRATOR):
                if not isinstance(result := fitted(deepcopy(split)), Predictions):
                    raise SubtypeShiftError(f"Its function returned a {type(result).__name__}.")
                check_shape(result.logits, split.logits.shape, np.ndarray)
                if not np.array_equal(result.labels, split.labels):
                    raise SubtypeShiftError("It changed the labels, or the order of the rows.")
                return replace(split, logits=result.logits)

        if hasattr(fitted, "save"):
            vars(calibrate)["save"] = fitted.save
        return calibrate

    return fit


def compute_score(path: str, features: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Fit on "train" and "train_labels", and score every split that `features` has."""
    fit, scores = load(path), {}
    with expecting(path, SCORE):
        score = fit(np.array(features["train"]), features["train_labels"].copy())
        for split in [name for name in SPLITS if name in features]:
            scores[split] = _checked(score(np.array(features[split])), len(features[split]), split)
    return scores


def is_of_outputs(path: str) -> bool:
    """Whether a score is fitted on `Predictions`, its one argument, and so needs no features."""
    if not source_digest(path):  # then only stored scores can be meant
        return False
    arguments = signature(load(path)).parameters.values()
    return [each.kind for each in arguments if each.default is each.empty] == [
        Parameter.POSITIONAL_OR_KEYWORD
    ]


def score_outputs(path: str, val: Predictions, split: Predictions) -> np.ndarray:
    with expecting(path, OUTPUT_SCORE):
        return _checked(load(path)(deepcopy(val))(deepcopy(split)), len(split), "these outputs")


def _checked(scores: object, count: int, place: str) -> np.ndarray:
    found = np.asarray(scores, float)
    check_shape(found, (count,), np.ndarray)
    if not np.isfinite(found).all():
        raise SubtypeShiftError(f"It returned NaN or infinity on {place}.")
    return found


def score_file(run: Run, path: str) -> Path:
    """Where a score is stored. If its code is absent, this is the last version that was."""
    prefix, digest = f"score-{files.digest(path)[:10]}", source_digest(path)
    stored = [] if digest else list(run.folder.glob(f"{prefix}-*.npz"))
    latest = max(stored, key=lambda file: file.stat().st_mtime_ns, default=None)
    return latest or run.folder / f"{prefix}-{digest}.npz"


def scores_lacking(run: Run, paths: tuple[str, ...]) -> list[str]:
    return [path for path in paths if not (score_file(run, path).exists() or is_of_outputs(path))]


def check_own_methods(calibrators: tuple[str, ...], scores: tuple[str, ...]) -> None:
    """Try each on random numbers, so that a fault shows before anything is trained."""
    generator, labels = np.random.default_rng(0), np.arange(1000) % 10
    logits = generator.normal(size=(1000, 10)) + 2 * np.eye(10)[labels]
    features = np.abs(logits @ generator.normal(size=(10, 64)) + generator.normal(size=(1000, 64)))
    names = np.array([f"class {label}" for label in range(10)])
    val = Predictions(
        logits, labels, names[labels], names.tolist(), {"mahalanobis": features[:, 0]}
    )
    for path in calibrators:
        checked_calibrator(path)(val, [Outputs(val, val, val)] * 2)(val.select(np.arange(500)))
    for path in scores:
        if is_of_outputs(path):
            score_outputs(path, val, val.select(np.arange(500)))
            continue
        rows = features.astype(np.float32)
        compute_score(path, {"train": rows, "train_labels": labels, "seen_val": rows[:500]})
