"""The sections of an audit. To add one, write a function of `Findings` and add it to `sections_of`.

Text and names here are raw. Each output format escapes them in its own way.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from subtype_shift.analysis.resampling import NORMAL_95
from subtype_shift.auditing.evidence import effective_rows
from subtype_shift.auditing.findings import Findings, wide
from subtype_shift.auditing.verdict import SMALLEST_RISE
from subtype_shift.auditing.wording import WEIGHTS, percent, rule_sentences
from subtype_shift.report.tables import PERCENT, Table, table
from subtype_shift.report.text import label, points

CALIBRATORS = {
    "temperature": "“temperature” is fitted on the validation rows.",
    "stand_in_temperature": "“stand_in_temperature” is fitted on other folds' held-out rows too.",
    "novelty_temperature": "“novelty_temperature” varies with how unfamiliar an input looks.",
    "second_opinion": "“second_opinion” consults a frozen pretrained backbone.",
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
        digits = {name: self.digits.get(name, 1) for name in frame.columns}
        return replace(table(frame, digits=digits), unit=PERCENT)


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
        f"{title}, worst first",
        "On unseen subtypes, in percent, sorted by overconfidence (confidence minus accuracy).",
        frame.rename(columns=label).reset_index(names=heading),
        f"The model is more than 10 points too sure on {counted.format(share)}. On the worst, "
        f"“{groups.index[0]}”, it is right {percent(worst['accuracy'])} of the time while "
        f"{percent(worst['confidence'])} sure.",
        worst_first=True,
    )


def _recalibration(found: Findings) -> Section:
    ece, calibrators = found.recalibration, found.calibrators
    frame = pd.DataFrame(
        {
            "Calibrator": list(map(label, calibrators)),
            "T": [getattr(each, "value", np.nan) for each in calibrators.values()],
            "Seen ECE": 100 * ece["seen"],
            "Unseen ECE": 100 * ece["unseen"],
            "Gap": 100 * ece["gap"],
        }
    ).reset_index(drop=True)
    caveats = [f"{label(name)}: {fit.caveat}" for name, fit in calibrators.items() if fit.caveat]
    if caveats:
        frame["Caveat"] = [calibrator.caveat for calibrator in calibrators.values()]
    seen, unseen = (ece[side].map(points) for side in ("seen", "unseen"))
    before, after = ece["unseen"][["none", "temperature"]]
    effect = f"removes {'most' if after < before / 2 else 'only part'} of the calibration error"
    conclusion = (
        f"A temperature {'does not help' if before - after < SMALLEST_RISE else effect} on these "
        f"unseen subtypes. It takes ECE from {seen['none']} to {seen['temperature']} on seen ones, "
        f"and from {unseen['none']} to {unseen['temperature']} on unseen ones. The oracle reaches "
        f"{unseen['oracle']} on unseen subtypes, with {seen['oracle']} on seen ones."
    )
    return Section(
        "Would recalibration help?",
        "Temperature scaling divides the logits, the model's raw scores, by one number, T; above "
        "1, it lowers confidence. Vector scaling has a scale and a bias for each class. Both are "
        f"fitted on the validation rows{', of all the folds at once' if found.folds else ''}. The "
        "oracle is a temperature fitted on the unseen test labels: a best case that cannot be "
        "deployed. ECE is in percentage points.",
        frame,
        " ".join([conclusion, *caveats]),
        digits={"T": 2},
    )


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
    frame = 100 * found.forecast[["value", "low", "high", "raw"]].rename(index=label)
    frame.columns = pd.Index(["Forecast", "Low", "High", "Measured on folds"])
    loss = found.forecast.loc["accuracy"].to_dict()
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
        f"the later sections describe. {WEIGHTS[found.weights]}",
        frame.reset_index(names="Gap"),
        conclusion,
    )


def _recommendation(found: Findings) -> Section:
    assert found.recommendation is not None
    errors = wide(found.recommendation.table, "calibrator", "split")
    frame = 100 * errors[["seen", "unseen", "expected"]]
    frame.columns = pd.Index(
        ["Seen ECE", f"{'Held-out' if found.folds else 'Unseen'} ECE", "Expected ECE"]
    )
    frame["Recommended"] = errors.index == found.recommendation.name
    fits = " ".join(text for name, text in CALIBRATORS.items() if name in errors.index)
    oracle = (
        " Without folds, the choice is an oracle's: it reads the unseen test rows, so the winner's "
        "numbers are slightly optimistic."
    )
    return Section(
        "Which calibrator to ship?",
        f"A calibrator adjusts confidence, and never changes an answer. {fits} Expected ECE is the "
        f"root mean square of the other two, with {percent(found.unseen_share)} of inputs from "
        f"unseen subtypes. ECE is in percentage points.{'' if found.folds else oracle}",
        frame.reset_index(names="Calibrator"),
        found.recommendation.reason,
    )


def _deferral(found: Findings) -> Section:
    assert found.rule is not None
    rule = found.rule
    row = {"Threshold": rule.threshold, "Kept": 100 * rule.kept, "Error": 100 * rule.error}
    return Section(
        "When to defer to a person?",
        "The threshold is on the recommended calibrator's confidence. It is chosen on "
        f"{'the folds' if found.folds else 'the test rows'}, with a margin that is wider when "
        "unseen subtypes are few. It meets the target on average over new subtypes, not for each. "
        "The share of answers kept, and the error among them, are in percent.",
        pd.DataFrame([{"Target": 100 * rule.max_error} | row], dtype=float),
        rule_sentences(found),
        digits={"Threshold": 3},
    )


def sections_of(found: Findings) -> dict[str, Section]:
    """The sections that the table supports, by name and in the order shown."""
    makers = {
        **({"deferral": _deferral} if found.rule else {}),
        **({"forecast": _forecast, "recommendation": _recommendation} if found.folds else {}),
        "gaps": _gaps,
        "supertypes": lambda _: _ranking(
            found.supertypes,
            "Classes (supertypes)",
            "Supertype",
            "the unseen subtypes of {} classes",
        ),
        "subtypes": lambda _: _ranking(
            found.subtypes, "Unseen subtypes", "Subtype", "{} unseen subtypes"
        ),
        "scores": _scores,
        "recalibration": _recalibration,
        **({"recommendation": _recommendation} if found.recommendation else {}),
        "detection": _detection,
        "conformal": _conformal,
    }
    return {name: make(found) for name, make in makers.items() if name not in found.skipped}
