"""Every remedy on the real unseen subtypes, which are opened only after the choice is made."""

import shlex
from functools import cached_property

import numpy as np
import pandas as pd

from subtype_shift.analysis import conformal
from subtype_shift.analysis.detection import novelty_auroc, novelty_scores
from subtype_shift.analysis.gaps import HEADLINE, measurer
from subtype_shift.analysis.resampling import with_intervals
from subtype_shift.data.folds import TOO_FEW_SEEN_SUBTYPES, fold_of_subtypes
from subtype_shift.predictions import Predictions
from subtype_shift.remedies import choosing
from subtype_shift.remedies.calibrators import (
    StandInTemperature,
    seen_temperature,
    stand_in_threshold,
)
from subtype_shift.remedies.choosing import (
    BACKBONE,
    BASELINE,
    CALIBRATIONS,
    PLAIN,
    SECOND_OPINION,
    Method,
)
from subtype_shift.remedies.signals import CombinedDetector
from subtype_shift.remedies.stand_ins import Outputs
from subtype_shift.remedies.trainings import Training, outputs
from subtype_shift.study import Study, controls

UNCALIBRATED, ORACLE = Method(PLAIN, "none"), Method(PLAIN, "oracle_temperature")
MOST_RESAMPLES = 200  # there are 15 methods, and a standard deviation needs no more
IMPORTED = (
    "An imported run cannot be trained in other ways, and its temperatures need cross-validation "
    "models: import a table with a `fold` column."
)
IMPORTED_OPINION = (
    "A second opinion on an imported run needs a frozen backbone's features: give your tables to "
    "subtype_shift.remedies.feature_opinion.fit_second_opinion."
)
SIDES = ("seen", "unseen")
Pair = tuple[np.ndarray, np.ndarray]  # a score on the seen and on the unseen images


class Comparison:
    """Compare the remedies on a study's runs.

    Creating one fits every method and chooses the `recommended` one, from seen subtypes alone.
    The attribute `methods` lists them. Each is a way of training, together with a calibrator.
    """

    def __init__(self, study: Study) -> None:
        if not controls.remedy_base(study).finished():
            study = study.varied(cheap_model=study.models[-1])
        self.study, self.planned = study, controls.remedy_trainings(study)
        (self.run,) = self.planned[PLAIN].runs()
        if not self.run.imported:
            self.planned[BACKBONE] = controls.opinion_study(study)
        self.trainings = {
            name: found
            for name, planned in self.planned.items()
            if (found := Training.find(planned))
            if found.run.record.manifest_digest == self.run.record.manifest_digest
        }
        self.sides = {name: training.seen_side() for name, training in self.trainings.items()}
        self.fitted = choosing.fit_methods(self.sides, study.unseen_share, study.bins)
        self.recommended = choosing.recommend(self.fitted)
        self.combined = {
            name: CombinedDetector.fit(side.folds, side.names)
            for name, side in self.sides.items()
            if side.folds
        }

    @property
    def methods(self) -> list[Method]:
        every = (Method(training, each) for training in self.planned for each in CALIBRATIONS)
        return [UNCALIBRATED, *every, SECOND_OPINION, ORACLE]

    def lacking(self, method: Method) -> str | None:
        """Why a method has no result."""
        if method in (*self.fitted, UNCALIBRATED, ORACLE):
            return None
        if self.run.imported:
            return IMPORTED_OPINION if method == SECOND_OPINION else IMPORTED
        if method.calibration != BASELINE and not fold_of_subtypes(self.run.manifest):
            return TOO_FEW_SEEN_SUBTYPES
        if method == SECOND_OPINION or method.training == BACKBONE:
            command = self.command("second_opinion")
            if self.study.opinion_backbone != Study().opinion_backbone:
                command += f" -p opinion_backbone {shlex.quote(self.study.opinion_backbone)}"
            if self.study.backbone_size:
                command += f" -p backbone_size {self.study.backbone_size}"
            return f"The frozen backbone's runs are not trained yet. Train them with: {command}"
        return f"The runs are not trained yet. Train them with: {self.command('remedies')}"

    def command(self, control: str) -> str:
        base = controls.remedy_base(self.study)
        options = f"-p cheap_model {shlex.quote(base.models[0])} -p controls {control}"
        return f"{base.command('train', base.specs[0])} {options}"

    @cached_property
    def tested(self) -> dict[str, Outputs]:
        return {name: outputs([training.run]) for name, training in self.trainings.items()}

    def calibrated(self, method: Method) -> tuple[Predictions, Predictions]:
        """The method's answers on test_seen and test_unseen."""
        val, seen, unseen = tested = self.tested[method.training]
        if method == UNCALIBRATED:
            return seen, unseen
        if method == ORACLE:
            oracle = StandInTemperature.fit([tested], self.study.unseen_share, allow=False)
            return oracle(seen, val), oracle(unseen, val)
        calibrate = self.fitted[method].calibrate
        if method == SECOND_OPINION:
            opinion = self.tested[BACKBONE]
            return calibrate(seen, opinion.seen), calibrate(unseen, opinion.unseen)
        return calibrate(seen, val), calibrate(unseen, val)

    def estimates(self, resamples: int) -> pd.DataFrame:
        """Estimate each method's metrics, indexed by method name and metric. The intervals share
        their bootstrap resamples, and leave out the uncertainty of fitting."""
        answers = {m: self.calibrated(m) for m in self.methods if not self.lacking(m)}
        novelty = {method: self._novelty(method, *pair) for method, pair in answers.items()}
        names = (*HEADLINE, "nll", "brier", "auroc")
        measure = {
            s: measurer(s, names, self.study.bins) for pair in answers.values() for s in pair
        }

        def statistics(*weights: np.ndarray) -> dict[tuple[str, str], np.ndarray]:
            values: dict[str, dict[str, np.ndarray]] = {}
            for method, pair in answers.items():
                found = {"novelty_auroc": novelty_auroc(*novelty[method], *weights)}
                for side, split, on in zip(SIDES, pair, weights, strict=True):
                    scores = measure[split](on)
                    scores["failure_auroc"] = scores.pop("auroc")
                    found |= {f"{name}_{side}": value for name, value in scores.items()}
                found["worse_ece"] = np.maximum(found["ece_seen"], found["ece_unseen"])
                values[method.name] = found
            return {
                (method, name): value
                for method, found in values.items()
                for name, value in (found | _relative_to_baseline(found, values[BASELINE])).items()
            }

        table = with_intervals(statistics, *answers[UNCALIBRATED], resamples=resamples).sort_index()
        unsigned = ~table.index.get_level_values(1).str.startswith("accuracy_change")
        table[unsigned] = table[unsigned].clip(lower=0)
        return table

    def _novelty(self, method: Method, seen: Predictions, unseen: Predictions) -> Pair:
        """A per-input temperature is judged by the combination of its novelty scores; any other
        method, by its confidence."""
        if method.calibration == "novelty_temperature":
            return self._detectors(method.training, self.tested[method.training])["combined"]
        return -seen.log_odds, -unseen.log_odds

    def cost(self, method: Method) -> dict[str, float]:
        """Return `training_cost` (images trained on) and `inference_cost` (networks run for an
        answer), relative to the plain model's. A frozen backbone sees each image once. Its
        pretraining and its size are not counted."""
        plain, folded = self.trainings[PLAIN], method.calibration in CALIBRATIONS[1:]
        if self.run.imported:  # nothing is known of its training, so count the models
            return {"training_cost": 1.0 + (len(plain.folds) if folded else 0), "inference_cost": 1}
        one_pass = 1 / self.run.record.spec.recipe.epochs
        if method.training == BACKBONE:
            return {"training_cost": one_pass, "inference_cost": 1}
        if method == SECOND_OPINION:
            training_cost = 1 + self._cross_validation_images + one_pass
            return {"training_cost": training_cost, "inference_cost": 2}
        extra = self._cross_validation_images if folded else 0
        return {"training_cost": 1.0 + extra, "inference_cost": 1}

    @cached_property
    def _cross_validation_images(self) -> float:
        folds = max((training.folds for training in self.trainings.values()), key=len)
        images = sum(len(fold.manifest.rows("train")) for fold in folds)
        return images / len(self.run.manifest.rows("train"))

    def _detectors(
        self, training: str, model: Outputs, combined: CombinedDetector | None = None
    ) -> dict[str, Pair]:
        seen, unseen = novelty_scores(model.seen), novelty_scores(model.unseen)
        pairs = {name: (seen[name], unseen[name]) for name in self.sides[training].names}
        if combined := combined or self.combined.get(training):
            pairs["combined"] = combined(model.seen, model.val), combined(model.unseen, model.val)
        return pairs

    def detection(self, resamples: int) -> pd.DataFrame:
        """Estimate each novelty detector's AUROC, indexed by way of training and detector. The
        column `stand_ins` has its AUROC on the held-out subtypes of cross-validation."""
        pairs = {
            (t, k): v
            for t, model in self.tested.items()
            for k, v in self._detectors(t, model).items()
        }
        table = with_intervals(
            lambda *weights: {key: novelty_auroc(*pair, *weights) for key, pair in pairs.items()},
            *self.tested[PLAIN][1:],
            resamples=resamples,
        )
        on_folds: dict[tuple[str, str], list[float]] = {key: [] for key in pairs}
        for training, side in self.sides.items():
            for place, fold in enumerate(map(Outputs.paired, side.folds)):
                others = CombinedDetector.fit(
                    side.folds[:place] + side.folds[place + 1 :], side.names
                )
                for name, pair in self._detectors(training, fold, others).items():
                    on_folds[training, name].append(
                        float(novelty_auroc(*pair, fold.seen.weights, fold.unseen.weights))
                    )
        return table.assign(
            stand_ins=[np.mean(found) if found else np.nan for found in on_folds.values()]
        )

    def coverage(self, resamples: int) -> pd.DataFrame:
        """Estimate the coverage and size of the plain model's conformal sets.

        The index is `share` (the held-out subtypes' weight in the threshold), `split` (0 for seen,
        1 for unseen) and `metric`. A share of 0 is the usual threshold, from validation rows.
        """
        val, folds, alpha = self.tested[PLAIN].val, self.sides[PLAIN].folds, self.study.alpha
        splits = self.calibrated(Method(PLAIN, BASELINE))
        usual = conformal.threshold(conformal.calibration_scores(seen_temperature(val, val)), alpha)
        shares = sorted({self.study.unseen_share, 1.0} - {0}) if folds else []
        cuts = {0.0: usual} | {share: stand_in_threshold(folds, alpha, share) for share in shares}
        table = conformal.estimate_coverage(*splits, cuts, resamples, name="share")
        table["split"] = table["split"].map(SIDES.index)
        return table.set_index(["share", "split", "metric"])


def _relative_to_baseline(
    found: dict[str, np.ndarray], baseline: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """The ratio of the worse ECEs, and the changes in accuracy."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = found["worse_ece"] / baseline["worse_ece"]
    return {"ece_ratio": ratio} | {
        f"accuracy_change_{side}": found[f"accuracy_{side}"] - baseline[f"accuracy_{side}"]
        for side in SIDES
    }
