"""The one rule that recommends a calibrator, and the one way to load any."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from subtype_shift import files
from subtype_shift.analysis import BINS
from subtype_shift.analysis.calibrators import (
    FORMAT_VERSION,
    REFIT,
    UNSEEN_SHARE,
    Calibrator,
    Temperature,
    VectorScaling,
    check_share,
)
from subtype_shift.analysis.gaps import split_metrics
from subtype_shift.errors import SubtypeShiftError, unknown
from subtype_shift.predictions import Outputs, Predictions, pooled
from subtype_shift.remedies.calibrators import NoveltyTemperature, StandInTemperature
from subtype_shift.remedies.deferral import Rule, choose_rule
from subtype_shift.remedies.second_opinion import SecondOpinion
from subtype_shift.remedies.signals import signal_names
from subtype_shift.tables import Checked, Source, read_reference

Fit = Callable[..., Any]  # with the arguments of `Calibrator.fit`
TOLERANCE = 0.01  # of ECE: a smaller gain is not worth a calibrator, or a more complex one
KINDS = (Temperature, VectorScaling, StandInTemperature, NoveltyTemperature, SecondOpinion)


def load_calibrator(path: str | os.PathLike[str]) -> Calibrator:
    """Read any calibrator that `save` or a command's `--calibrator` wrote."""
    kinds = {kind.__name__: kind for kind in KINDS}
    with files.reading(Path(path), REFIT):
        if (kind := files.read_json(Path(path), FORMAT_VERSION).get("kind")) is None:
            raise SubtypeShiftError("it is not a calibrator's file.")
        if (name := str(kind).removeprefix("Feature")) not in kinds:
            raise SubtypeShiftError(unknown("kind of calibrator", str(kind), kinds))
    return kinds[name].load(path)


def _unchanged(val: Predictions, **_: object) -> Temperature:
    return Temperature(1.0, zero_step=val.zero_step)


def _stand_in(val: Predictions, **options: Any) -> Calibrator:  # noqa: ANN401 (those of `fit`)
    """As a plain `Temperature`, whose one number can be deployed without this library."""
    return StandInTemperature.fit(val, **options).for_model(val)


def candidates(folds: Sequence[Outputs], own: Mapping[str, Fit]) -> dict[str, Fit]:
    """The calibrators that these folds can fit and judge, from the simplest to the most complex."""
    found: dict[str, Fit] = {"none": _unchanged, "temperature": Temperature.fit}
    if len(folds) > 1:
        found |= {"stand_in_temperature": _stand_in, "novelty_temperature": NoveltyTemperature.fit}
        if all(fold.val.opinion is not None for fold in folds):
            found["second_opinion"] = SecondOpinion.fit
    return found | dict(own)


@dataclass(frozen=True, eq=False)
class Recommendation:
    """`name` is the recommended calibrator, and `reason` says why. `table` has each `calibrator`'s
    ECE as `value`, for each `split`: "seen", "unseen" and "expected"."""

    name: str
    reason: str
    table: pd.DataFrame
    fits: dict[str, Fit]
    folds: list[Outputs]
    unseen_share: float
    judged: list[tuple[Outputs, Calibrator]]  # each model, with the recommended fit for it

    def rule(self, max_error: float) -> Rule:
        """Find the calibrated confidence above which at most `max_error` of answers are wrong.
        The seen side includes `seen_val`, which alone has the classes that nothing is held out of.
        """
        seen = pooled([fit(split) for model, fit in self.judged for split in model[:2]])
        unseen = pooled([fit(model.unseen) for model, fit in self.judged])
        return choose_rule(seen, unseen, self.unseen_share, max_error)

    def fit(self, reference: Predictions | Source | Checked, name: str | None = None) -> Calibrator:
        """Fit the recommended calibrator, or the one called `name`, for the deployed model."""
        val, name = read_reference(reference).val, name or self.name
        if name == "novelty_temperature":  # with fewer scores, it would not be what was judged
            judged = signal_names([fold.val for fold in self.folds])
            for score in sorted({*judged} - {*signal_names([val])}):
                needed = "logits" if score == "energy" else f"the column score_{score}"
                raise SubtypeShiftError(f"The reference needs {needed}, as the folds have.")
        return self.fits[name](val, folds=self.folds, unseen_share=self.unseen_share)


def recommend(
    models: Sequence[Outputs],
    unseen_share: float = UNSEEN_SHARE,
    bins: int = BINS,
    own: Mapping[str, Fit] | None = None,
    reference: Predictions | None = None,
) -> Recommendation:
    """Recommend a calibrator, or none, for inputs of which `unseen_share` are of unseen subtypes.

    A calibrator's expected ECE is the root mean square of its seen and its unseen ECE, weighted by
    that share. It qualifies if that is lower than the uncalibrated model's by a point and by two
    standard errors, it loses no accuracy, and it can be saved. The simplest within a point of the
    best is recommended.

    Args:
        models: each cross-validation fold's `Outputs`. A fold is judged under a fit on the others.
            Without folds, give the model's own, whose test rows then judge the fits on `seen_val`.
        unseen_share: from 0 to 1.
        bins: the number of ECE's bins.
        own: more candidates by name, each with the arguments of a calibrator's `fit`.
        reference: with folds, the deployed model's `seen_val`. A calibrator is passed over if it
            gains nothing once its ECE there takes the place of the folds' seen ECE.
    """
    check_share(unseen_share)
    folds = list(models) if len(models) > 1 else []
    fits, shares = candidates(folds, own or {}), np.array([1 - unseen_share, unseen_share])
    tested = [fold.paired() for fold in folds] or models
    errors, accuracy, fitted = {}, {}, {name: list[Any]() for name in fits}
    for name, fit in fits.items():
        seen, unseen = [], []
        for place, model in enumerate(tested):
            others = folds[:place] + folds[place + 1 :]  # whose models know as few subtypes
            calibrate = fit(model.val, folds=others, unseen_share=unseen_share, corrected=False)
            fitted[name].append(calibrate)
            seen.append(calibrate(model.seen))
            unseen.append(calibrate(model.unseen))
        sides = [pooled(parts) if folds else parts[0] for parts in (seen, unseen)]
        ece = np.array([_ece(side, bins) for side in sides])
        errors[name] = {"seen": ece[0], "unseen": ece[1], "expected": np.sqrt(shares @ ece**2)}
        accuracy[name] = shares @ [side.weights @ side.correct for side in sides]
        if name == "none":  # ECE is a weighted mean of these terms, with a sign for each bin
            noise = [np.linalg.norm(s.weights * (s.confidence - s.correct)) for s in sides]
            margin = max(TOLERANCE, 2 * float(np.linalg.norm(shares * noise)))
    expected = {name: found["expected"] for name, found in errors.items()}
    saveable = [name for name in fits if hasattr(fitted[name][0], "save")]
    eligible = [name for name in saveable if accuracy[name] > accuracy["none"] - 1e-9]
    better = [name for name in eligible if expected[name] < expected["none"] - margin]
    harmful = list[str]()
    while True:
        best = min((expected[name] for name in better), default=0)
        chosen = next((name for name in better if expected[name] < best + TOLERANCE), "none")
        if reference is None or not folds or chosen == "none":
            break
        calibrate = fits[chosen](reference, folds=folds, unseen_share=unseen_share)
        before = np.square([_ece(reference, bins), errors["none"]["unseen"]])
        after = np.square([_ece(calibrate(reference), bins), errors[chosen]["unseen"]])
        if shares @ after < shares @ before:
            break
        harmful.append(better.pop(better.index(chosen)))
    table = pd.DataFrame(
        {"calibrator": name, "split": split, "value": float(value)}
        for name, found in errors.items()
        for split, value in found.items()
    )
    reason = _reason(chosen, expected, margin, unseen_share)
    if harmful:
        reason += f" Passed over, for harming the deployed model's seen ECE: {', '.join(harmful)}."
    judged = list(zip(models, fitted[chosen], strict=True))
    return Recommendation(chosen, reason, table, fits, folds, unseen_share, judged)


def _ece(split: Predictions, bins: int) -> float:
    return float(split_metrics(split, bins, ["ece"])["ece"])


def _reason(chosen: str, expected: dict[str, float], margin: float, share: float) -> str:
    opening, before = f"If {100 * share:g}% of inputs are of unseen subtypes", expected["none"]
    if chosen == "none":
        return (
            f"{opening}, leave the model alone: no calibrator qualifies by lowering its expected "
            f"ECE of {100 * before:.1f} points by more than {100 * margin:.1f}."
        )
    return (
        f"{opening}, use {chosen}: it lowers the expected ECE from {100 * before:.1f} points to "
        f"{100 * expected[chosen]:.1f}, and is the simplest within a point of the best."
    )
