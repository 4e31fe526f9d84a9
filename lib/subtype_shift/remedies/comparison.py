"""Every remedy on the real unseen subtypes, which are opened only after the choice is made."""

import shlex
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from subtype_shift.analysis import conformal
from subtype_shift.analysis.calibrators import Calibrator, Temperature
from subtype_shift.analysis.detection import novelty_auroc, novelty_scores
from subtype_shift.analysis.gaps import HEADLINE, measurer
from subtype_shift.analysis.resampling import MOST_RESAMPLES, with_intervals
from subtype_shift.data.folds import TOO_FEW_SEEN_SUBTYPES, fold_of_subtypes
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import SPLITS, Outputs, Predictions, pooled
from subtype_shift.remedies.calibrators import StandInTemperature, stand_in_threshold
from subtype_shift.remedies.choosing import Recommendation, candidates, recommend
from subtype_shift.remedies.signals import CombinedDetector, signal_names
from subtype_shift.remedies.trainings import outputs, seen_side
from subtype_shift.study import Study, controls
from subtype_shift.tables import Checked

PLAIN, BACKBONE = "plain", "backbone"
TEMPERATURES = ("temperature", "stand_in_temperature", "novelty_temperature")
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


class Method(NamedTuple):
    training: str
    calibration: str

    @property
    def name(self) -> str:
        return self.calibration if self.training == PLAIN else "+".join(self)


UNCALIBRATED, BASELINE = Method(PLAIN, "none"), Method(PLAIN, "temperature")
SECOND_OPINION, ORACLE = Method(PLAIN, "second_opinion"), Method(PLAIN, "oracle_temperature")


def _with_seen_mix(models: list[Outputs]) -> list[Outputs]:
    splits = dict(zip(SPLITS[1:], map(pooled, zip(*models, strict=True)), strict=False))
    return Checked("logit", splits, folds=models).with_seen_mix().folds if models else []


class Comparison:
    """Compare the remedies on a study's runs, with the classes weighted equally; or, for an
    imported run, as they occur among its seen rows.

    `methods` lists them. Each is a way of `training` with a `calibration`, and has a `name`. They
    include the study's own `calibrators`. Every fit and choice rests on seen subtypes alone.
    """

    def __init__(self, study: Study) -> None:
        if not controls.remedy_base(study).finished():
            study = study.varied(cheap_model=study.models[-1])
        self.study, planned = study, controls.remedy_trainings(study)
        (self.run,) = planned[PLAIN].runs()
        if not self.run.imported:
            planned[BACKBONE] = controls.opinion_study(study)
        self.trainings = {
            name: each
            for name, each in planned.items()
            for run in each.finished()
            if run.record.manifest_digest == self.run.record.manifest_digest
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
        every = (Method(training, each) for training in planned for each in TEMPERATURES)
        own = (Method(PLAIN, path) for path in study.calibrators)
        self.methods = [UNCALIBRATED, *every, SECOND_OPINION, *own, ORACLE]

    @cached_property
    def choices(self) -> dict[str, Recommendation]:
        """The rule's result for each way of training. Without folds it has only `seen_val`."""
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
        }

    @property
    def recommended(self) -> Method:
        """The method that `recommend` chooses for the plain model."""
        return Method(PLAIN, self.choices[PLAIN].name)

    def calibrator(self, method: Method) -> Calibrator:
        """Fit a method's calibrator, to `save` or `apply`."""
        if reason := self.lacking(method):
            raise SubtypeShiftError(reason)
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
        if method == ORACLE or method.calibration in self.fits.get(method.training, ()):
            return None
        if self.run.imported:
            return IMPORTED_OPINION if method == SECOND_OPINION else IMPORTED
        if method.calibration != BASELINE.calibration and not fold_of_subtypes(self.run.manifest):
            return TOO_FEW_SEEN_SUBTYPES
        if method == SECOND_OPINION or method.training == BACKBONE:
            command = self._command("second_opinion")
            if self.study.opinion_backbone != Study().opinion_backbone:
                command += f" -p opinion_backbone {shlex.quote(self.study.opinion_backbone)}"
            if self.study.backbone_size:
                command += f" -p backbone_size {self.study.backbone_size}"
            return f"The frozen backbone's runs are not trained yet. Train them with: {command}"
        return f"The runs are not trained yet. Train them with: {self._command('remedies')}"

    def _command(self, control: str) -> str:
        base = controls.remedy_base(self.study)
        options = f"-p cheap_model {shlex.quote(base.models[0])} -p controls {control}"
        return f"{base.command('train', base.specs[0])} {options}"

    @cached_property
    def tested(self) -> dict[str, Outputs]:
        if self.run.imported:
            return {PLAIN: _with_seen_mix([outputs([self.run])])[0]}
        runs = {name: each.runs()[0] for name, each in self.trainings.items()}
        return {
            name: outputs([run], runs.get(BACKBONE) if name == PLAIN else None)
            for name, run in runs.items()
        }

    def calibrated(self, method: Method) -> tuple[Predictions, Predictions]:
        """The method's answers on test_seen and test_unseen."""
        calibrate, (_, seen, unseen) = self.calibrator(method), self.tested[method.training]
        return calibrate(seen), calibrate(unseen)

    def estimates(self, resamples: int = MOST_RESAMPLES) -> pd.DataFrame:
        """Estimate each method's metrics. The intervals share their bootstrap resamples, and leave
        out the uncertainty of fitting.

        Returns:
            The columns `method`, `metric`, `split`, `value`, `low` and `high`. The split is "seen"
            or "unseen", or "both" for `worse_ece`, `ece_ratio`, `novelty_auroc` and the costs.
            `ece_ratio` and `accuracy_change` are relative to the plain model's temperature.
        """
        answers = {m: self.calibrated(m) for m in self.methods if not self.lacking(m)}
        novelty = {method: self._novelty(method, *pair) for method, pair in answers.items()}
        names = (*HEADLINE, "nll", "brier", "auroc")
        measures = {m: [measurer(s, names, self.study.bins) for s in answers[m]] for m in answers}

        def statistics(*weights: np.ndarray) -> dict[tuple[str, str, str], np.ndarray]:
            found = {
                m: [one(w) for one, w in zip(measures[m], weights, strict=True)] for m in answers
            }
            worse = {
                m: np.maximum(seen["ece"], unseen["ece"]) for m, (seen, unseen) in found.items()
            }
            values: dict[tuple[str, str, str], np.ndarray] = {}
            for method, name in ((method, method.name) for method in answers):
                for side, own, usual in zip(SIDES, found[method], found[BASELINE], strict=True):
                    own["failure_auroc"] = own.pop("auroc")
                    own["accuracy_change"] = own["accuracy"] - usual["accuracy"]
                    values |= {(name, metric, side): value for metric, value in own.items()}
                values[name, "worse_ece", "both"] = worse[method]
                with np.errstate(divide="ignore", invalid="ignore"):
                    values[name, "ece_ratio", "both"] = worse[method] / worse[BASELINE]
                values[name, "novelty_auroc", "both"] = novelty_auroc(*novelty[method], *weights)
            return values

        table = with_intervals(statistics, *answers[UNCALIBRATED], resamples=resamples)
        unsigned = table.index.get_level_values(1) != "accuracy_change"
        table[unsigned] = table[unsigned].clip(lower=0)
        costs = pd.DataFrame(
            {"method": method.name, "metric": metric, "split": "both", "value": value}
            for method in answers
            for metric, value in zip(
                ("training_cost", "inference_cost"), self._cost(method), strict=True
            )
        )
        table = table.reset_index(names=["method", "metric", "split"])
        return pd.concat([table, costs], ignore_index=True)

    def _novelty(self, method: Method, seen: Predictions, unseen: Predictions) -> Pair:
        """A per-input temperature is judged by the combination of its novelty scores; any other
        method, by its confidence."""
        if method.calibration == "novelty_temperature":
            training = method.training
            return self._detectors(self.tested[training], self.folds[training])["combined"]
        return -seen.log_odds, -unseen.log_odds

    def _cost(self, method: Method) -> tuple[float, float]:
        """The images trained on, and the networks run for an answer, relative to the plain model's.
        A frozen backbone sees each image once. Its pretraining and its size are not counted. What
        a user's own calibrator needs is unknown."""
        if method.calibration in self.study.calibrators:
            return np.nan, np.nan
        uses_folds = method == SECOND_OPINION or method.calibration in TEMPERATURES[1:]
        folds = self.trainings[method.training].folds() if uses_folds else []
        if self.run.imported:  # nothing is known of its training, so count the models
            return 1.0 + len(folds), 1
        one_pass = 1 / self.run.record.spec.recipe.epochs
        if method.training == BACKBONE:
            return one_pass, 1
        images = [len(run.manifest.rows("train")) for run in (self.run, *folds)]
        cost = sum(images) / images[0]
        return (cost + one_pass, 2) if method == SECOND_OPINION else (cost, 1)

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
        for training, folds in self.folds.items():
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
