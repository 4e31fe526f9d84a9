"""The verdict and the advice, in sentences."""

from subtype_shift.auditing.findings import Findings
from subtype_shift.auditing.verdict import FEWEST_ROWS, Verdict
from subtype_shift.report.text import number, points

FINDINGS = {
    "silent_overconfidence": (
        "This is silent overconfidence: accuracy falls, and confidence does not fall with it."
    ),
    "worse_calibration": "Calibration is worse: confidence is a poorer guide to accuracy.",
    "none": "There is no clear sign that calibration is worse.",
}


def percent(fraction: float) -> str:
    return f"{number(100 * fraction, 0)}%"


def verdict_sentences(found: Findings) -> list[str]:
    """Say what the rows show, what that amounts to, and whether to expect it of new subtypes."""
    verdict, value = found.verdict, found.verdict.these["value"]
    rates = {
        side: f"right {percent(value['accuracy', side])} of the time while "
        f"{percent(value['confidence', side])} sure"
        for side in ("seen", "unseen")
    }
    opening = (
        f"On unseen subtypes the model is {rates['unseen']}. On seen ones it is {rates['seen']}."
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
    return [opening, f"{FINDINGS[verdict.finding]} {_details(verdict)}", _scope_sentence(found)]


def _details(verdict: Verdict) -> str:
    fall, margin = verdict.these.T["accuracy", "gap"]
    excess = verdict.these["value"]["overconfidence", "unseen"]
    state = f"{points(abs(excess))} points {'too sure' if excess >= 0 else 'underconfident'}"
    if fall < -margin:
        accuracy = f"The model does better on these unseen subtypes, by {points(-fall)} points of"
        return f"{accuracy} accuracy, and is {state} there."
    if fall > margin:
        return (
            f"On these unseen subtypes it loses {points(fall)} points of accuracy and is {state}."
        )
    return f"On these unseen subtypes its accuracy does not clearly change, and it is {state}."


def _scope_sentence(found: Findings) -> str:
    verdict, more = found.verdict, found.verdict.more_subtypes_needed
    if not found.table.subtype_names:
        return (
            "This holds for these subtypes only. To say what to expect of new ones would take a "
            "subtype column, and two or more unseen subtypes in each class."
        )
    if verdict.new is None:
        return (
            "This holds for these subtypes only: one unseen subtype in a class is too few to "
            f"generalise from. That would take at least {more} more, spread over the classes."
        )
    excess, margin = verdict.new.T["overconfidence", "unseen"]
    low, high = points(max(excess - margin, -1)), points(min(excess + margin, 1))
    expected = f"confidence minus accuracy should average {low} to {high} points (95% interval)"
    if verdict.scope == "new_subtypes" and verdict.finding == "none":
        return f"On new subtypes like these, {expected}."
    if verdict.scope == "new_subtypes":
        return f"Expect the same of new subtypes like these, where {expected}."
    if more is None:
        return (
            "This holds for these subtypes only. The seen subtypes differ as much among "
            "themselves, so more unseen ones are unlikely to make it general."
        )
    return (
        "This holds for these subtypes only: they are too few to generalise from, and other "
        f"subtypes might not show it. That would take about {more} more unseen subtypes like them."
    )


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
        worst = found.subtypes if found.table.subtype_names else found.supertypes
        steps += [
            "Do not let a confidence threshold that was tuned on seen subtypes decide which "
            "answers skip review. Choose it on labelled examples of unseen subtypes.",
            "Add training examples where the model is most overconfident, starting with "
            f"“{worst.index[0]}”. Then audit on subtypes that are still unseen.",
            "If you recalibrate, fit on subtypes that were held out of training, as well as on "
            "seen ones. A fit on seen subtypes alone knows nothing of this gap.",
        ]
    if not found.table.subtype_names:
        steps.append("Add a subtype column, to learn which subtypes fail and how far that extends.")
    elif verdict.more_subtypes_needed:
        steps.append("Test more unseen subtypes before drawing conclusions about new ones.")
    return [*steps, "Label a sample of real inputs from time to time, and repeat this audit."]
