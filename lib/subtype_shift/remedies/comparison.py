"""Every remedy on the real unseen subtypes, which are opened only after the choice is made."""

import shlex
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from subtype_shift.analysis import conformal
from subtype_shift.analysis.calibrators import Calibrator, Temperature
from subtype_shift.analysis.detection import novelty_auroc, novelty_scores
from subtype_shift.analysis.gaps import HEADLINE, measurer
from subtype_shift.analysis.ranking import auroc
from subtype_shift.analysis.resampling import MOST_RESAMPLES, with_intervals
from subtype_shift.data.folds import TOO_FEW_SEEN_SUBTYPES, fold_of_subtypes, held_out_split
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import SPLITS, Outputs, Predictions, pooled
from subtype_shift.remedies.calibrators import StandInTemperature, stand_in_threshold
from subtype_shift.remedies.choosing import Recommendation, candidates, recommend
from subtype_shift.remedies.methods import (
    BACKBONE,
    BASELINE,
    FROM_FOLDS,
    ISOTONIC,
    MAX_LOGIT,
    ORACLE,
    PLAIN,
    SECOND_OPINION,
    Method,
)
from subtype_shift.remedies.signals import CombinedDetector, signal_names
from subtype_shift.remedies.trainings import outputs, seen_side
from subtype_shift.runs.record import CHECKPOINT_FILE
from subtype_shift.study import Study, controls, own_methods
from subtype_shift.tables import Checked

IMPORTED = (
    "An imported run cannot be trained in other ways, and its temperatures need cross-validation "
    "models: import a table with a `fold` column."
)
IMPORTED_OPINION = (
    "A second opinion on an imported run needs a frozen backbone's features: give your tables to "
    "SecondOpinion.fit, as docs/calibrators.md shows."
)
SIDES = ("seen", "unseen")
Pair = tuple[np.ndarray, np.ndarray]  # a score on the seen and on the unseen images
Values = dict[tuple[str, str], Any]  # by metric and split
COMPARED = ("accuracy", "ece", "failure_auroc", "nll", "brier", "worse_ece", "novelty_auroc")
TRAINING_COSTS = {"outlier_exposure": 1.5}


def _against_baseline(own: Values, baseline: Values) -> Values:
    """Each metric's difference from the baseline's, and the ratio of their worse ECEs."""
    changes = {key: own[key] - baseline[key] for key in own if key[0] in COMPARED}
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.divide(own["worse_ece", "both"], baseline["worse_ece", "both"])
    return {(f"{m}_change", s): v for (m, s), v in changes.items()} | {("ece_ratio", "both"): ratio}


def _with_seen_mix(models: list[Outputs]) -> list[Outputs]:
    splits = dict(zip(SPLITS[1:], map(pooled, zip(*models, strict=True)), strict=False))
    return Checked("logit", splits, folds=models).with_seen_mix().folds if models else []


class Comparison:
    """Compare the remedies on a study's runs, with the classes weighted equally; or, for an
    imported run, as they occur among its seen rows.

    `methods` lists them. Each is a way of `training` with a `calibration`, and has a `name`. They
    include the study's own `calibrators` and `scores`, and `further` ways of training, by name.
    Every fit and choice rests on seen subtypes alone. `Leaderboard` repeats this over splits.
    """

    def __init__(self, study: Study, further: Mapping[str, Study] | None = None) -> None:
        if not controls.remedy_base(study).finished():
            study = study.varied(cheap_model=study.models[-1])
        self.study, self.planned = study, controls.remedy_trainings(study) | dict(further or {})
        (self.run,) = self.planned[PLAIN].runs()
        if not self.run.imported:
            self.planned[BACKBONE] = controls.opinion_study(study)
        digest = {self.run.record.manifest_digest}
        self.trainings = {
            name: each
            for name, each in self.planned.items()
            if not each.missing() and {r.record.manifest_digest for r in each.runs()} == digest
        }
        self.vals, self.folds = dict[str, Predictions](), dict[str, list[Outputs]]()
        for name, each in self.trainings.items():
            backbone = self.trainings.get(BACKBONE) if name == PLAIN else None
            self.vals[name], self.folds[name] = seen_side(each, backbone)
        if self.run.imported:
            self.vals[PLAIN] = self.vals[PLAIN].with_own_mix()
            self.folds[PLAIN] = _with_seen_mix(self.folds[PLAIN])
        self.own = {PLAIN: study.own_calibrators()}
        self.fits = {k: candidates(folds, self.own.get(k, {})) for k, folds in self.folds.items()}
        self.fits[PLAIN].setdefault(ISOTONIC, own_methods.checked_calibrator(ISOTONIC))
        self._reasons = dict[Method, str | None]()
        self.scores = tuple(dict.fromkeys((MAX_LOGIT, *study.scores)))
        self.methods = [
            Method(training, each)
            for training in self.planned
            for each in ("none", "temperature", *FROM_FOLDS)
            if each in self.fits.get(training, ())
            or each not in FROM_FOLDS
            or training in (PLAIN, BACKBONE)
        ]
        self.methods.remove(Method("another_seed", "none"))
        own = dict.fromkeys((ISOTONIC, *study.calibrators, *self.scores))
        self.methods += [SECOND_OPINION, *(Method(PLAIN, path) for path in own), ORACLE]

    @property
    def _judged(self) -> dict[str, list[Outputs]]:
        """The folds of the plain model, which may have none, and of each training that has any."""
        return {name: folds for name, folds in self.folds.items() if name == PLAIN or folds}

    @cached_property
    def choices(self) -> dict[str, Recommendation]:
        """The rule's result for the plain model, which may have only `seen_val`, and for each
        other way of training that has folds."""
        study = self.study
        return {
            name: recommend(
                self.folds[name] if len(self.folds[name]) > 1 else [Outputs(val, val, val)],
                study.unseen_share if len(self.folds[name]) > 1 else 0,
                study.bins,
                self.own.get(name),
                val,
            )
            for name, val in self.vals.items()
            if name in self._judged
        }

    @property
    def recommended(self) -> Method:
        """The method that `recommend` chooses for the plain model."""
        return Method(PLAIN, self.choices[PLAIN].name)

    def calibrator(self, method: Method) -> Calibrator:
        """Fit a method's calibrator, to `save` or `apply`."""
        if reason := self.lacking(method):
            raise SubtypeShiftError(reason)
        if method.calibration in self.scores:
            raise SubtypeShiftError(f"{method.name} is a score, and has no calibrator.")
        (training, calibration), share = method, self.study.unseen_share
        val, folds = self.vals[training], self.folds[training]
        if method == ORACLE:
            tested = [self.tested[PLAIN]]
            return StandInTemperature.fit(val, folds=tested, unseen_share=share, corrected=False)
        return self.fits[training][calibration](val, folds=folds, unseen_share=share)

    def cross_validation(self) -> pd.DataFrame:
        """Give each `method`'s ECE in the folds, for the `split`s of `Recommendation.table`."""
        found = pd.concat({name: choice.table for name, choice in self.choices.items()})
        methods = pd.Series(map(Method, found.index.get_level_values(0), found["calibrator"]))
        kept = [m in self.methods and len(self.folds[m.training]) > 1 for m in methods]
        found = found.assign(method=[method.name for method in methods])[kept]
        return found[["method", "split", "value"]].reset_index(drop=True)

    def lacking(self, method: Method) -> str | None:
        """Why a method has no result."""
        if method not in self._reasons:
            self._reasons[method] = self._reason(method)
        return self._reasons[method]

    def _reason(self, method: Method) -> str | None:
        if method == ORACLE or method.calibration in self.fits.get(method.training, ()):
            return None
        if method.calibration in self.scores:
            needs_features = own_methods.scores_lacking(self.run, (method.calibration,))
            if (
                self.run.imported
                or not needs_features
                or (self.run.folder / CHECKPOINT_FILE).exists()
            ):
                return None
            return f"A score of features needs a checkpoint. Train it with: {self._command()}"
        if self.run.imported:
            return IMPORTED_OPINION if method == SECOND_OPINION else IMPORTED
        if method.uses_folds and not fold_of_subtypes(self.run.manifest):
            return TOO_FEW_SEEN_SUBTYPES
        if method == SECOND_OPINION or method.training == BACKBONE:
            command = self._command("second_opinion")
            if self.study.opinion_backbone != Study().opinion_backbone:
                command += f" -p opinion_backbone {shlex.quote(self.study.opinion_backbone)}"
            if self.study.backbone_size:
                command += f" -p backbone_size {self.study.backbone_size}"
            return f"The frozen backbone's runs are not trained yet. Train them with: {command}"
        if method.training == "outlier_exposure":
            command = f"TINY_IMAGENET=FOLDER {self._command(training=method.training)}"
        elif method.training in controls.remedy_trainings(self.study):
            command = self._command("remedies")
        else:
            command = self._command(training=method.training)
        return f"The runs are not trained yet. Train them with: {command}"

    def _command(self, control: str | None = None, training: str = PLAIN) -> str:
        base = self.planned[training]
        command = base.command("train", base.specs[0])
        if not control:
            return command
        command += f" -p cheap_model {shlex.quote(base.models[0])} -p controls {control}"
        unnamed = controls.leaderboard_bases(base)[0].split != base.split and control == "remedies"
        return command + (f" -p split_seeds {base.split_seed}" if unnamed else "")

    @cached_property
    def tested(self) -> dict[str, Outputs]:
        if self.run.imported:
            return {PLAIN: _with_seen_mix([outputs([self.run])])[0]}
        runs = {name: each.runs() for name, each in self.trainings.items()}
        opinion = runs[BACKBONE][0] if BACKBONE in runs else None
        return {
            name: outputs(each, opinion if name == PLAIN else None) for name, each in runs.items()
        }

    def calibrated(self, method: Method) -> tuple[Predictions, Predictions]:
        """The method's answers on test_seen and test_unseen."""
        calibrate, (_, seen, unseen) = self.calibrator(method), self.tested[method.training]
        return calibrate(seen), calibrate(unseen)

    def estimates(self, resamples: int = MOST_RESAMPLES, choice: bool = False) -> pd.DataFrame:
        """Estimate each method's metrics. The intervals share their bootstrap resamples, and leave
        out the uncertainty of fitting. `choice` adds `recommended` (0 or 1), and the ECE in the
        folds that it rests on: `stand_in_expected_ece` and `stand_in_worse_ece`.

        Returns:
            The columns `method`, `metric`, `split`, `value`, `low` and `high`. The split is "seen"
            or "unseen", or "both" for `worse_ece`, `ece_ratio`, `novelty_auroc` and the costs.
            `ece_ratio` and each `METRIC_change` are relative to the plain model's temperature.
        """
        measures = {m: self._measurer(m) for m in self.methods if not self.lacking(m)}

        def statistics(*weights: np.ndarray) -> dict[tuple[str, str, str], np.ndarray]:
            found = {method: measure(*weights) for method, measure in measures.items()}
            return {
                (method.name, *key): value
                for method, own in found.items()
                for key, value in (own | _against_baseline(own, found[BASELINE])).items()
            }

        table = with_intervals(statistics, *self.tested[PLAIN][1:], resamples=resamples)
        unsigned = ~table.index.get_level_values(1).str.endswith("_change")
        table[unsigned] = table[unsigned].clip(lower=0)
        facts = [
            (method.name, metric, value)
            for method in measures
            for metric, value in zip(
                ("training_cost", "inference_cost"), self._cost(method), strict=True
            )
        ]
        if choice:
            facts += [(m.name, "recommended", float(m == self.recommended)) for m in measures]
            for name, rows in self.cross_validation().groupby("method"):
                errors = rows.set_index("split")["value"]
                facts += [(str(name), "stand_in_worse_ece", errors.max())]
                facts += [(str(name), "stand_in_expected_ece", errors["expected"])]
        plain = pd.DataFrame(facts, columns=["method", "metric", "value"]).assign(split="both")
        table = table.reset_index(names=["method", "metric", "split"])
        return pd.concat([table, plain], ignore_index=True)

    def _measurer(self, method: Method) -> Callable[..., Values]:
        """A score gives no probabilities, so it has only the plain model's accuracy and AUROCs."""
        is_score = method.calibration in self.scores
        answers = self.tested[PLAIN][1:] if is_score else self.calibrated(method)
        names = ("accuracy",) if is_score else (*HEADLINE, "nll", "brier")
        measures = [measurer(split, names, self.study.bins) for split in answers]
        doubt = novelty = self._score(method) if is_score else [-s.log_odds for s in answers]
        if method.calibration == "novelty_temperature":  # it rests on the combination of its scores
            training = method.training
            novelty = [*self._detectors(self.tested[training], self.folds[training])["combined"]]

        def measure(*weights: np.ndarray) -> Values:
            values: Values = {}
            for place, (side, w) in enumerate(zip(SIDES, weights, strict=True)):
                values |= {(name, side): value for name, value in measures[place](w).items()}
                values["failure_auroc", side] = auroc(-doubt[place], answers[place].correct, w)
            unknown = np.nan * values["accuracy", "seen"]
            errors = (values.get(("ece", side), unknown) for side in SIDES)
            values["worse_ece", "both"] = np.maximum(*errors)
            return values | {("novelty_auroc", "both"): novelty_auroc(*novelty, *weights)}

        return measure

    def _score(self, method: Method) -> list[np.ndarray]:
        study = self.study.varied(scores=[path := method.calibration])
        return [study.predictions(self.run, split).scores[path] for split in SPLITS[2:]]

    def _cost(self, method: Method) -> tuple[float, float]:
        """The images trained on, and the networks run for an answer, relative to the plain model's.
        A frozen backbone sees each image once. Its pretraining and its size are not counted. What
        a user's own calibrator, score or mixing needs is unknown."""
        training, study = self.trainings[method.training], self.study
        if method.calibration in (*study.calibrators, *study.scores):
            return np.nan, np.nan
        folds = self.folds[method.training] if method.uses_folds else []
        networks = len(training.repeats)
        if self.run.imported:  # nothing is known of its training, so count the models
            return networks + len(folds), networks
        one_pass = 1 / self.run.record.spec.recipe.epochs
        if method.training == BACKBONE:
            return one_pass, 1
        if training.mixing != study.mixing and method.training not in controls.REMEDY_TRAININGS:
            return np.nan, 1
        cost = networks * TRAINING_COSTS.get(method.training, 1) + (self._fold_cost if folds else 0)
        return (cost + one_pass, 2) if method == SECOND_OPINION else (cost, networks)

    @cached_property
    def _fold_cost(self) -> float:
        whole = self.run.manifest
        folds = (held_out_split(whole, fold) for fold in set(fold_of_subtypes(whole).values()))
        return sum(len(fold.rows("train")) for fold in folds) / len(whole.rows("train"))

    @staticmethod
    def _detectors(model: Outputs, folds: list[Outputs]) -> dict[str, Pair]:
        names = signal_names([model.val, *(fold.val for fold in folds)])
        seen, unseen = novelty_scores(model.seen), novelty_scores(model.unseen)
        pairs = {name: (seen[name], unseen[name]) for name in names}
        if folds:
            combined = CombinedDetector.fit(folds, names)
            pairs["combined"] = combined(model.seen, model.val), combined(model.unseen, model.val)
        return pairs

    def detection(self, resamples: int = MOST_RESAMPLES) -> pd.DataFrame:
        """Estimate the novelty AUROC of each `training`'s every `score`. The `split` is "unseen",
        or "held_out" for the mean over the folds, which has no interval."""
        pairs, on_folds = dict[tuple[str, str, str], Pair](), []
        for training, folds in self._judged.items():
            scores = self._detectors(self.tested[training], folds)
            pairs |= {(training, score, "unseen"): pair for score, pair in scores.items()}
            for place, fold in enumerate(map(Outputs.paired, folds)):
                weights = fold.seen.weights, fold.unseen.weights
                for score, pair in self._detectors(
                    fold, folds[:place] + folds[place + 1 :]
                ).items():
                    on_folds.append((training, score, "held_out", novelty_auroc(*pair, *weights)))
        labels = ["training", "score", "split"]
        table = with_intervals(
            lambda *weights: {key: novelty_auroc(*pair, *weights) for key, pair in pairs.items()},
            *self.tested[PLAIN][1:],
            resamples=resamples,
        ).reset_index(names=labels)
        held_out = pd.DataFrame(on_folds, columns=[*labels, "value"]).astype({"value": float})
        means = held_out.groupby(labels, sort=False, as_index=False).mean()
        return pd.concat([table, means], ignore_index=True)

    def coverage(self, resamples: int = MOST_RESAMPLES) -> pd.DataFrame:
        """Estimate the coverage and size of the plain model's conformal sets, as
        `estimate_coverage` does. `held_out_share` is the held-out subtypes' weight in the
        threshold, and 0 gives the usual one, from validation rows."""
        val, folds, alpha = self.vals[PLAIN], self.folds[PLAIN], self.study.alpha
        usual = conformal.threshold(conformal.calibration_scores(Temperature.fit(val)(val)), alpha)
        shares = sorted({self.study.unseen_share, 1.0} - {0}) if folds else []
        cuts = {0.0: usual} | {share: stand_in_threshold(folds, alpha, share) for share in shares}
        splits = self.calibrated(BASELINE)
        return conformal.estimate_coverage(*splits, cuts, resamples, name="held_out_share")
