"""The sections of an audit. To add one, write a function of `Findings` and list it in `SECTIONS`.

Text and names here are raw. Each output format escapes them in its own way.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from subtype_shift.analysis.recalibration import temperature_of
from subtype_shift.analysis.resampling import NORMAL_95
from subtype_shift.auditing.evidence import effective_rows
from subtype_shift.auditing.findings import Findings
from subtype_shift.auditing.verdict import SMALLEST_RISE
from subtype_shift.auditing.wording import percent
from subtype_shift.report.tables import Table, table
from subtype_shift.report.text import label, points

WEIGHTS = {
    "seen": "In both splits, classes are weighted as they occur among the seen test rows.",
    "balanced": "Every class counts equally.",
}
CALIBRATORS = {
    "temperature": "Plain temperature",
    "stand_in_temperature": "Held-out temperature",
    "novelty_temperature": "Novelty temperature",
}
ALIKE_AUROC = 0.02  # a smaller difference is not remarked on
NOVELTY_SCORES = {
    "msp": "MSP is the maximum softmax probability, that is, the confidence.",
    "energy": "Energy uses the raw scores of all classes.",
    "mahalanobis": "Mahalanobis measures how far the model's embedding of an input is from those "
    "of seen inputs.",
}
INTERVALS = {
    "new_subtypes": "for the average over new subtypes like these",
    "these_subtypes": "for these subtypes only",
}


@dataclass(frozen=True, eq=False)
class Section:
    """`frame` is in the units shown, with one decimal unless `digits` gives a column another."""

    title: str
    introduction: str
    frame: pd.DataFrame
    conclusion: str
    digits: Mapping[str, int] = field(default_factory=dict)
    worst_first: bool = False  # a ranking, of which a reader needs only the top

    def table(self) -> Table:
        return self._formatted(self.frame)

    def shown(self, first: int = 0, last: int | None = None) -> Table:
        """Some rows, for a screen. Caveats are too long for a cell, and are in the conclusion."""
        return self._formatted(self.frame[first:last].drop(columns="Caveat", errors="ignore"))

    def _formatted(self, frame: pd.DataFrame) -> Table:
        return table(frame, digits={name: self.digits.get(name, 1) for name in frame.columns})


def _metric_rows(found: Findings, *metrics: str) -> pd.DataFrame:
    by_key = found.metrics.T
    rows = {
        label(name): [
            by_key[name, "seen"]["value"],
            by_key[name, "unseen"]["value"],
            *by_key[name, "gap"],
        ]
        for name in metrics
    }
    return pd.DataFrame(rows, ["Seen", "Unseen", "Gap", "Gap, low", "Gap, high"]).T


def _gaps(found: Findings) -> Section:
    ece = found.metrics["value"]["ece"]
    plain, corrected = points(ece["gap"]), points(found.verdict.corrected_gap)
    correction = f"still {corrected}" if corrected == plain else corrected
    return Section(
        "Accuracy, confidence and calibration",
        "In percent. The gap is the fall in accuracy or confidence, or the rise in expected "
        "calibration error (ECE), before rounding. Low and high are the ends of its 95% interval, "
        f"{INTERVALS[found.interval_scope]}. {WEIGHTS[found.weights]}",
        (100 * _metric_rows(found, "accuracy", "confidence", "ece")).reset_index(names="Metric"),
        f"ECE is {points(ece['seen'])} points on seen subtypes and {points(ece['unseen'])} on "
        f"unseen ones, a calibration gap of {plain}. Corrected for sample size, the gap is "
        f"{correction}.",
    )


def _scores(found: Findings) -> Section:
    seen, unseen, _ = found.metrics["value"]["auroc"]
    conclusion = "Failure AUROC is undefined where a split has no right or no wrong answers."
    if np.isfinite(seen + unseen):
        how = "less well" if unseen < seen else "better"
        how = "about as well" if abs(seen - unseen) < ALIKE_AUROC else how
        conclusion = (
            f"On these rows, confidence reveals the errors {how} on unseen subtypes. "
            f"A right answer is more confident than a wrong one {percent(seen)} of the time on "
            f"seen subtypes, and {percent(unseen)} on unseen ones. Chance is 50%."
        )
    frame = _metric_rows(found, "nll", "brier", "auroc", "aurc")[["Seen", "Unseen", "Gap"]]
    return Section(
        "Does confidence reveal the errors?",
        "Negative log-likelihood (NLL) and the Brier score penalise wrong probabilities. Failure "
        "AUROC (area under the ROC curve) is the chance that a right answer is more confident "
        "than a wrong one. AURC (area under the risk-coverage curve) is the mean error rate as the "
        "least confident answers are set aside. Higher is better for AUROC and lower for the rest, "
        "and a positive gap means worse on unseen subtypes.",
        frame.reset_index(names="Metric"),
        conclusion,
        digits=dict.fromkeys(frame.columns, 3),
    )


def _ranking(groups: pd.DataFrame, title: str, heading: str, counted: str) -> Section:
    # Overconfidence, the sort key, comes first so that a narrow screen shows it.
    shares = ["overconfidence", "accuracy", "confidence", "seen_accuracy"]
    frame = pd.concat([100 * groups.filter(shares), groups.filter(["supertype", "images"])], axis=1)
    frame = frame.rename(columns={"images": "rows"})
    worst = groups.iloc[0]
    share = f"{(groups['overconfidence'] > 0.1).sum():,} of {len(groups):,}"
    return Section(
        title,
        "On unseen subtypes, in percent, sorted by overconfidence (confidence minus accuracy).",
        frame.rename(columns=label).reset_index(names=heading),
        f"The model is more than 10 points too sure on {counted.format(share)}. On the worst, "
        f"“{groups.index[0]}”, it is right {percent(worst['accuracy'])} of the time while "
        f"{percent(worst['confidence'])} sure.",
        worst_first=True,
    )


def _supertypes(found: Findings) -> Section:
    counted = "the unseen subtypes of {} classes"
    return _ranking(found.supertypes, "Classes (supertypes), worst first", "Supertype", counted)


def _subtypes(found: Findings) -> Section:
    return _ranking(found.subtypes, "Unseen subtypes, worst first", "Subtype", "{} unseen subtypes")


def _recalibration(found: Findings) -> Section:
    ece, calibrators = found.recalibration, found.calibrators
    frame = pd.DataFrame(
        {
            "Calibrator": list(map(label, calibrators)),
            "T": list(map(temperature_of, calibrators.values())),
            "Seen ECE": 100 * ece["seen"],
            "Unseen ECE": 100 * ece["unseen"],
            "Gap": 100 * ece["gap"],
        }
    ).reset_index(drop=True)
    caveats = [f"{label(name)}: {fit.caveat}" for name, fit in calibrators.items() if fit.caveat]
    if caveats:
        frame["Caveat"] = [calibrator.caveat for calibrator in calibrators.values()]
    seen, unseen = (ece[side].map(points) for side in ("seen", "unseen"))
    oracle = f"The oracle reaches {unseen['oracle']} on unseen subtypes"
    if ece["seen"]["oracle"] - ece["seen"]["temperature"] > SMALLEST_RISE:
        oracle += f", but at the price of {seen['oracle']} on seen ones."
    else:
        oracle += f" and {seen['oracle']} on seen ones."
    conclusion = (
        f"{_recalibration_answer(ece['unseen']['none'], ece['unseen']['temperature'])} "
        f"Fitted on seen subtypes, it takes ECE from {seen['none']} to "
        f"{seen['temperature']} on seen ones, and from {unseen['none']} to {unseen['temperature']} "
        f"on unseen ones. {oracle}"
    )
    pooling = ""
    if found.cross_validated:
        pooling = (
            " Here all folds share one temperature, so its ECE can differ from the plain "
            "temperature's above."
        )
    return Section(
        "Would recalibration help?",
        "Recalibration adjusts the logits, the model's raw scores for each class, without "
        "retraining it. Temperature scaling divides them by one number, T; above 1, it lowers "
        "confidence. Vector scaling has a scale and a bias for each class. Both are fitted on the "
        "validation rows. The oracle is a temperature fitted on the unseen test labels, so it is a "
        f"best case that cannot be deployed. ECE is in percentage points.{pooling}",
        frame,
        " ".join([conclusion, *caveats]),
        digits={"T": 2},
    )


def _recalibration_answer(before: float, after: float) -> str:
    """From the ECE on unseen subtypes, without and with a temperature."""
    if before - after < SMALLEST_RISE:
        return "A temperature does not help on these unseen subtypes."
    share = "most" if after < before / 2 else "only part"
    return f"A temperature removes {share} of the calibration error on these unseen subtypes."


def score_label(name: str) -> str:
    """Capitalise our own novelty scores, and leave a user's as it was written."""
    return label(name) if name in NOVELTY_SCORES else name


def _detection(found: Findings) -> Section:
    novelty = found.novelty.rename(index=score_label)
    frame = novelty[["novelty_auroc", "correct_only_auroc"]].assign(tpr=100 * novelty["tpr"])
    frame.columns = pd.Index(["AUROC", "AUROC, right answers", label("tpr")])
    best, flagged = novelty["tpr"].idxmax(), novelty["tpr"].max()
    scores = " ".join(text for name, text in NOVELTY_SCORES.items() if name in found.novelty.index)
    return Section(
        "Can unseen subtypes be detected?",
        "A novelty score tries to flag unfamiliar inputs without their labels. "
        f"{scores} AUROC is the chance that an unseen input looks more novel than a seen one: 0.5 "
        "is guessing, and 1 is perfect. “AUROC, right answers” counts only inputs that the model "
        "got right. TPR at 5% FPR (true and false positive rates) is the percentage of unseen "
        "inputs flagged when 5% of seen ones are.",
        frame.reset_index(names="Score"),
        f"An alarm that flags 5% of seen inputs would {'miss' if flagged < 0.5 else 'catch'} most "
        f"unseen ones: at best it flags {percent(flagged)} of them, with {best}.",
        digits={"AUROC": 3, "AUROC, right answers": 3},
    )


def _conformal(found: Findings) -> Section:
    coverage, size = found.coverage["coverage"], found.coverage["size"]
    frame = pd.DataFrame(
        {
            "Target coverage": 100 * coverage.index,
            "Seen coverage": 100 * coverage["seen"],
            "Unseen coverage": 100 * coverage["unseen"],
            "Seen size": size["seen"],
            "Unseen size": size["unseen"],
        }
    )
    assert found.val is not None
    seen_margin, unseen_margin = (
        NORMAL_95 * np.sqrt(0.9 * 0.1 * (1 / effective_rows(found.val) + 1 / effective_rows(split)))
        for split in (found.seen, found.unseen)
    )
    by_chance = ""
    if SMALLEST_RISE < 0.9 - coverage["seen"][0.9] < seen_margin:
        by_chance = " (a shortfall that chance can explain)"
    answer = "There is no clear shortfall on these unseen subtypes."
    if 0.9 - coverage["unseen"][0.9] > max(unseen_margin, SMALLEST_RISE):
        answer = "The sets fall short of their target on these unseen subtypes."
    return Section(
        "Do prediction sets keep their promise?",
        "Conformal prediction answers with a set of classes, sized on the validation rows to "
        "hold the true class a target percentage of the time. Coverage is how often it does, and "
        "size is the mean number of classes in a set. Sets can be empty, so size can be below 1.",
        frame.reset_index(drop=True),
        f"{answer} "
        f"Sets that aim for 90% hold the true class {percent(coverage['seen'][0.9])} of the time "
        f"on seen subtypes{by_chance}, and {percent(coverage['unseen'][0.9])} on unseen ones.",
        digits={"Target coverage": 0, "Seen size": 2, "Unseen size": 2},
    )


def _forecast(found: Findings) -> Section:
    folds = found.cross_validated
    assert folds is not None
    frame = 100 * folds.forecast[["value", "low", "high", "raw"]].rename(index=label)
    frame.columns = pd.Index(["Forecast", "Low", "High", "Measured on folds"])
    loss = folds.forecast.loc["accuracy"].to_dict()
    conclusion = (
        "A model that is trained on all these subtypes is forecast to lose "
        f"{points(loss['value'])} points of accuracy on new ones (95% interval "
        f"{points(loss['low'])} to {points(loss['high'])})."
    )
    if loss["low"] < 0 < loss["high"]:
        conclusion += " The interval includes zero, so it may lose none."
    return Section(
        "Forecast for the deployed model",
        "The gaps are the fall in accuracy, the fall in confidence and the rise in calibration "
        "error on new subtypes, in percentage points. The deployed model learns all n subtypes of "
        "a class and a fold's model only m, so the forecast shrinks the measured gaps by the "
        "factor √(m/n). Low and high are the ends of a 95% interval for a model that meets just "
        "two new subtypes of each class. That is less certain than the average over many, which "
        "the later sections describe.",
        frame.reset_index(names="Gap"),
        conclusion,
    )


def _recommendation(found: Findings) -> Section:
    folds = found.cross_validated
    assert folds is not None
    errors = folds.calibrations.rename(index=CALIBRATORS)
    chosen, lowest = CALIBRATORS[folds.recommended], errors["held_out"].idxmin()
    conclusion = (
        f"Of these, we recommend the {chosen.lower()}, which leaves an ECE of "
        f"{points(errors['held_out'][chosen])} points on held-out subtypes."
    )
    uncalibrated = found.metrics["value"]["ece", "unseen"]
    if errors["held_out"][chosen] - uncalibrated > SMALLEST_RISE:
        conclusion += (
            f" That is worse than the {points(uncalibrated)} without a calibrator, so it suits "
            "only a model that will meet few new subtypes."
        )
    if lowest != chosen:
        conclusion += (
            f" The {str(lowest).lower()} does better on held-out subtypes, but takes ECE on seen "
            f"ones from {points(errors['seen'].iloc[0])} to {points(errors['seen'][lowest])}. The "
            "command “subtype-shift monitor” instead chooses a temperature for each batch of "
            "inputs."
        )
    frame = errors.assign(seen=100 * errors["seen"], held_out=100 * errors["held_out"])
    frame.columns = pd.Index(["Seen ECE", "Held-out ECE", "Recommended"])
    return Section(
        "Which calibrator to ship?",
        "A calibrator adjusts confidence by dividing the model's raw scores by a fitted number, "
        "the temperature. The plain temperature is fitted on each fold's own validation rows. The "
        "held-out temperature is fitted on the other folds' rows, half seen and half held out. "
        "The novelty temperature also varies with how unfamiliar each input looks. We recommend "
        "the one with the lowest held-out ECE, among those whose seen ECE is at most one point "
        "above the plain temperature's.",
        frame.reset_index(names="Calibrator"),
        conclusion,
    )


# Shown first, for a table of cross-validation folds.
FOLD_SECTIONS = {"forecast": _forecast, "recommendation": _recommendation}
# In the order shown. A section is left out if its name is in `Findings.skipped`.
SECTIONS: dict[str, Callable[[Findings], Section]] = {
    "gaps": _gaps,
    "supertypes": _supertypes,
    "subtypes": _subtypes,
    "scores": _scores,
    "recalibration": _recalibration,
    "detection": _detection,
    "conformal": _conformal,
}
