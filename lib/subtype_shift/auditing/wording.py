"""The verdict and the advice, in sentences."""

import textwrap

import pandas as pd

from subtype_shift.auditing.findings import Findings
from subtype_shift.auditing.verdict import FEWEST_ROWS, TOLERANCE
from subtype_shift.report.text import number, points, printable
from subtype_shift.tables.cells import some

TEXT_WIDTH, MOST_NAMED = 96, 50
FINDINGS = {
    "silent_overconfidence": "this is silent overconfidence: accuracy falls more than confidence",
    "worse_calibration": "calibration is worse: confidence is a poorer guide to accuracy",
    "none": "there is no clear sign that calibration is worse",
}
WEIGHTS = {
    "seen": "Classes are weighted as they occur among the seen test rows.",
    "balanced": "Every class counts equally.",
}
PURPOSE = (
    "Can this classifier's confidence be trusted on unseen subtypes: kinds of a known class that "
    "were not in its training data?"
)
TERMS = {
    "Class (supertype) and subtype": "The model sorts inputs into classes, such as “fish”. A "
    "subtype is a finer kind within a class, such as “trout” or “shark”.",
    "Seen and unseen": "Seen subtypes were in the training data, and unseen ones were not. A model "
    "trained on trout should still call a shark a fish, or else be unsure. New subtypes are "
    "unseen ones that this audit did not test.",
    "Accuracy and confidence": "Accuracy is how often the model is right. Confidence is how sure "
    "it is: the probability that it gives to its own answer.",
    "Calibration, and calibration error (ECE)": "A model is calibrated if its answers at 80% "
    "confidence are right 80% of the time, and so on. The expected calibration error, ECE, is the "
    "average distance between the two, in percentage points (“points”).",
    "Overconfidence": "How many points too sure the model is: mean confidence minus accuracy. ECE "
    "can be larger, since it also counts being too unsure. Overconfidence is silent when accuracy "
    "falls on unseen subtypes, and confidence falls too little to warn of it.",
    "Rows and splits": "A row is one input, with its true class and the model's outputs. The test "
    "rows form two splits, seen and unseen. Validation rows are seen ones kept for tuning.",
}
FOLD_TERMS = {
    "Folds and held-out subtypes": "A fold is one round of cross-validation: a model is trained "
    "without some subtypes, and is then tested on them. These held-out subtypes are this report's "
    "unseen ones. The deployed model is trained on all the subtypes.",
}


def percent(fraction: float) -> str:
    return f"{number(100 * fraction, 0)}%"


def paragraph(text: str) -> str:
    """Wrap text for a terminal."""
    return textwrap.fill(printable(text), TEXT_WIDTH)


def answer(found: Findings) -> str:
    """Answer the question of `PURPOSE`."""
    verdict, limit = found.verdict, f"{100 * TOLERANCE:g} points"
    if verdict.withheld:
        why = "There is too little data" if verdict.finding else "The model is at chance"
        return f"This audit cannot tell. {why}."
    if verdict.trusted is None:
        return f"This audit cannot tell. Confidence may or may not be within {limit} of accuracy."
    if verdict.trusted:
        return f"Yes, on the subtypes tested. Confidence is within {limit} of accuracy."
    if verdict.finding == "none":
        return (
            f"No. Confidence is more than {limit} from accuracy, though that is not clearly worse "
            "than on seen subtypes."
        )
    no = "No" if verdict.scope == "new_subtypes" else "No, not on the subtypes tested"
    if verdict.finding == "silent_overconfidence":
        return f"{no}. The model is wrong more often, and too sure of itself."
    return f"{no}. Confidence is further from accuracy than on seen subtypes."


def verdict_sentences(found: Findings) -> list[str]:
    """Say what the rows show, what that amounts to, and whether to expect it of new subtypes."""
    verdict, value = found.verdict, found.verdict.these["value"]
    rates = {
        side: f"right {percent(value['accuracy', side])} of the time while "
        f"{percent(value['confidence', side])} sure"
        for side in ("seen", "unseen")
    }
    opening = (
        f"On unseen subtypes the model is {rates['unseen']}. On seen ones it is {rates['seen']}. "
        f"{WEIGHTS[found.weights]}"
    )
    if count := len(found.folds):
        opening += f" This pools {count} cross-validation folds, which hold out different subtypes."
    if left_out := found.left_out:
        what = "forecast" if found.folds else "verdict"
        why = "no subtype to hold out" if found.folds else "no seen and unseen rows to compare"
        opening = (
            f"This {what} leaves out {len(left_out):,} of the {len(found.seen.classes):,} classes, "
            f"which have {why}: {some(left_out, MOST_NAMED)}. It cannot tell how their new "
            f"subtypes will fare. {opening}"
        )
    if verdict.finding == "too_little_data":
        return [
            opening,
            f"That is too little data for a verdict: each test split needs {FEWEST_ROWS} rows or "
            "more, and more still if its rows are mostly of classes with little weight.",
        ]
    if verdict.finding is None:
        return [
            opening,
            "There is no verdict, because the model does no better than chance on seen subtypes. "
            "The labels may be misaligned with the rows, or with the order of the columns.",
        ]
    finding = FINDINGS[verdict.finding]
    if verdict.scope == "these_subtypes":
        finding = f"for these subtypes, {finding}"
    accuracy = _describe(
        verdict.these.T["accuracy", "gap"],
        positive="loses {} points of accuracy",
        negative="does better, by {} points of accuracy",
        unclear="shows no clear change in accuracy",
    )
    overconfidence = _describe(
        verdict.these.T["overconfidence", "unseen"],
        positive="is {} points too sure",
        negative="is {} points less sure than it should be",
        unclear="is not clearly too sure on average",
    )
    details = f"On the unseen subtypes the model {accuracy}, and {overconfidence}."
    return [opening, f"{finding.capitalize()}. {details}", _scope_sentence(found)]


def _describe(estimate: pd.Series, positive: str, negative: str, unclear: str) -> str:
    """Choose a phrase by the side of zero that the interval lies on, and fill in the size."""
    value, margin = estimate
    if abs(value) <= margin:
        return unclear
    return (positive if value > 0 else negative).format(points(abs(value)))


def _scope_sentence(found: Findings) -> str:
    verdict, more = found.verdict, found.verdict.more_subtypes_needed
    if not found.table.subtype_names:
        return (
            "To say what to expect of new subtypes would take a subtype column, and two or more "
            "unseen subtypes in each class."
        )
    if verdict.new is None:
        return (
            "One unseen subtype in a class is too few to generalise to new subtypes. That would "
            f"take at least {more} more, spread over the classes."
        )
    excess, margin = verdict.new.T["overconfidence", "unseen"]
    low, high = points(max(excess - margin, -1)), points(min(excess + margin, 1))
    expected = f"confidence minus accuracy should average {low} to {high} points (95% interval)"
    if verdict.scope == "new_subtypes" and verdict.finding == "none":
        return f"On new subtypes like these, {expected}."
    if verdict.scope == "new_subtypes" and excess > margin:
        return (
            f"On new subtypes like these, expect it to be {low} to {high} points too sure on "
            "average (95% interval)."
        )
    if verdict.scope == "new_subtypes":
        return f"Expect the same of new subtypes like these, where {expected}."
    if more is None:
        return (
            "It may be the luck of which subtypes were tested. The effect is small beside the "
            "uncertainty on seen subtypes, so more unseen ones are unlikely to settle that."
        )
    return (
        f"These {len(found.subtypes):,} subtypes are too few to show that the finding on "
        f"calibration holds for new ones. That would take about {more} more unseen subtypes."
    )


def rule_sentences(found: Findings) -> str:
    """Say what the threshold for deferring will do, or that there is none."""
    if (rule := found.rule) is None:
        return ""
    goal = (
        f"an error of at most {100 * rule.max_error:g}% among the answers kept, if "
        f"{100 * found.unseen_share:g}% of inputs are of unseen subtypes"
    )
    outcome = f"about {points(rule.kept)}% of answers, with an error of {points(rule.error)}%"
    if rule.threshold is None:
        return (
            f"No threshold can be relied on for {goal}. The nearest keeps {outcome}, before the "
            "margin for chance. Allow more error, test more subtypes, or improve the model."
        )
    action = f"defer those below a calibrated confidence of {rule.threshold:.4g}"
    text = f"For {goal}, {action if rule.threshold else 'defer none'}. That keeps {outcome}."
    if found.left_out:
        text += " New subtypes of the classes that are left out may take the error well above that."
    return text


def next_steps(found: Findings) -> list[str]:
    """Say what to do about the verdict."""
    verdict = found.verdict
    if verdict.finding is None:
        return [
            "Check that each label belongs to its row, and that the classes are named in the order "
            "of the model's outputs. Then run the audit again."
        ]
    if verdict.finding == "too_little_data":
        return ["Label more examples, ideally a few hundred in each test split, and audit again."]
    steps = []
    if verdict.finding != "none":
        steps += [
            "Do not let a confidence threshold that was tuned on seen subtypes decide which "
            "answers skip review. Choose it on unseen or held-out subtypes, with --max-error.",
            *_remedy_steps(found),
        ]
    elif verdict.trusted is None:
        steps.append("Label more examples of the unseen subtypes, and audit again.")
    elif not verdict.trusted:
        steps.append("Recalibrate: audit again with seen_val rows and --calibrator FILE.json.")
    if found.folds:
        steps.append(
            "To follow the deployed model's accuracy without labels, give these folds to the "
            "command “subtype-shift monitor fit”."
        )
    if not found.table.subtype_names:
        steps.append("Add a subtype column, to learn which subtypes fail and how far that extends.")
    elif verdict.more_subtypes_needed:
        steps.append("Test more unseen subtypes before drawing conclusions about new ones.")
    return [*steps, "Label a sample of real inputs from time to time, and repeat this audit."]


def _remedy_steps(found: Findings) -> list[str]:
    """Say what to train on and how to recalibrate."""
    worst, more = f"the class “{found.supertypes.index[0]}”", "subtypes"
    if found.table.subtype_names and not found.folds:  # held-out ones are trained on already
        worst, more = f"the subtype “{found.subtypes.index[0]}”", "examples"
    steps = [
        f"Add training {more} where the model is most overconfident, starting with {worst}. Then "
        "audit on subtypes that are still unseen."
    ]
    if found.recommendation and found.recommendation.name != "none":
        steps.append(
            "To save the recommended calibrator, audit again with --calibrator FILE.json, and "
            "with the share of unseen inputs that you expect as --unseen-share."
        )
    return steps
