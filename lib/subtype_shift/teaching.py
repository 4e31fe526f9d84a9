"""Checking a learner's answers to the exercises in notebooks/learn, without showing them."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from IPython.display import Markdown

from subtype_shift.analysis.calibration import ece
from subtype_shift.analysis.conformal import threshold
from subtype_shift.analysis.ranking import auroc
from subtype_shift.errors import SubtypeShiftError, unknown
from subtype_shift.predictions import Predictions


class Exercise(NamedTuple):
    solve: Callable[..., object]
    hint: str
    # Given a way to round, the answers of the usual routes with their intermediate values rounded.
    routes: Callable[..., list[float]] = lambda *_: []


def _overconfidence(split: Predictions, step: Callable[[float], float] = float) -> float:
    return step(split.weights @ split.confidence) - step(split.weights @ split.correct)


def _accuracy_when_sure(split: Predictions) -> float:
    sure = split.confidence > 0.9
    return float(split.correct[sure].mean()) if sure.any() else math.nan


SIX_ANSWERS = [0.85] * 5 + [0.55], [1, 1, 1, 0, 0, 1]
EXERCISES = {
    "1.1": Exercise(
        lambda: ece(*SIX_ANSWERS, bins=10),
        "Take each bin's absolute error first, and weigh it by the bin's share of the answers.",
        lambda step: [
            step(5 / 6) * 0.25 + step(1 / 6) * 0.45,
            step(5 / 6 * 0.25) + step(1 / 6 * 0.45),
        ],
    ),
    "1.2": Exercise(
        lambda: ece(*SIX_ANSWERS, bins=1),
        "Compare the mean confidence of all six answers with the accuracy of all six.",
        lambda step: [0.8 - step(4 / 6), step(5 / 6) * 0.25 - step(1 / 6) * 0.45],
    ),
    "1.3": Exercise(
        lambda: 6 / np.log(9),
        "The odds exp(6 / T) should be 9 to 1.",
        lambda step: [6 / step(np.log(9)), 1 / step(np.log(9) / 6)],
    ),
    "2.1": Exercise(
        lambda: threshold([0.7, 0.1, 0.4, 0.9, 0.2, 0.5, 0.3, 0.8, 0.6], 0.25),
        "The rank is (m + 1)(1 - alpha), rounded up.",
    ),
    "2.2": Exercise(
        lambda: next(m for m in range(1, 999) if np.isfinite(threshold(range(m), 0.01))),
        "Find the least m for which the rank, (m + 1)(1 - alpha) rounded up, is at most m.",
    ),
    "2.3": Exercise(
        lambda: 1 - 0.9**3,
        "The threshold is now the largest of three scores. When is that the rare input's score?",
        lambda step: [1 - step(0.9**3)],
    ),
    "3.1": Exercise(
        _overconfidence,
        "It is mean confidence minus accuracy, as a fraction.",
        lambda step, split: [_overconfidence(split, step)],
    ),
    "3.2": Exercise(
        _accuracy_when_sure,
        "Keep the rows whose confidence is above 0.9, and then take their accuracy.",
    ),
    "3.3": Exercise(
        lambda split: auroc(split.confidence, split.correct),
        "Compare every right answer's confidence with every wrong one's. A tie counts as half.",
    ),
    "4.1": Exercise(
        lambda seen, unseen: 0.8 * _overconfidence(seen) + 0.2 * _overconfidence(unseen),
        "Find it on each side, and mix the two in the proportion 4 to 1. It may be negative.",
        lambda step, seen, unseen: [
            0.8 * _overconfidence(seen, step) + 0.2 * _overconfidence(unseen, step),
            0.8 * step(_overconfidence(seen)) + 0.2 * step(_overconfidence(unseen)),
        ],
    ),
    "4.2": Exercise(
        lambda split: split.weights @ (split.confidence > 0.9),
        "Count the answers whose confidence is above 0.9, and divide by the number of answers.",
    ),
    "5.1": Exercise(
        lambda: (0.85 - 0.50) / (0.86 - 0.73),
        "Divide the fall in accuracy by the fall in confidence.",
    ),
    "5.2": Exercise(
        lambda: 0.80 - 3 * (0.82 - 0.77),
        "Start from the reference's accuracy, and subtract the slope times the fall in confidence.",
    ),
    "5.3": Exercise(
        lambda: (100 * 5 / 20 + 900 * 72 / 80) / 1000,
        "Find each part's accuracy, and weigh it by the part's share of the batch.",
    ),
}


def _rounded(value: float, form: str, nudge: float) -> float:
    return float(f"{value + nudge:{form}}")


def _roundings(*forms: str) -> list[Callable[[float], float]]:
    """An exact half may be rounded either way."""
    return [partial(_rounded, form=form, nudge=nudge) for form in forms for nudge in (-1e-9, 1e-9)]


def _is_rounding(given: float, expected: float) -> bool:
    roundings = [rounded(expected) for rounded in _roundings(".2f", ".2g")]
    return abs(given - expected) < 6e-4 or any(r and abs(given - r) < 1e-9 for r in roundings)


def check(exercise: str, answer: object, *about: Predictions) -> Markdown:
    """Say whether an answer is right, and give a hint if it is not. It may be rounded to two
    decimals or to two significant digits, and so may the steps that lead to it.

    Args:
        exercise: its number, such as "1.2".
        answer: a number or a `Fraction`. None means that it has not been tried.
        about: the predictions that the question is about, if any.
    """
    if exercise not in EXERCISES:
        raise SubtypeShiftError(unknown("exercise", str(exercise), EXERCISES))
    if answer is None:
        return Markdown(f"Exercise {exercise} is waiting for your answer.")
    try:
        given = float(answer)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return Markdown("**Not yet.** The answer should be one number.")
    expected = float(EXERCISES[exercise].solve(*about))  # type: ignore[arg-type]
    if math.isnan(expected):
        return Markdown(
            "**This model has no answers of the kind that the question needs.** Go back to the "
            "lesson's first settings, and run it again."
        )
    steps = _roundings(".2f", ".3f", ".2g", ".3g")
    right = [expected, *(r for step in steps for r in EXERCISES[exercise].routes(step, *about))]
    if any(_is_rounding(given, value) for value in right):
        return Markdown("**Right.**")
    if abs(expected) <= 1 and any(_is_rounding(given / 100, value) for value in right):
        return Markdown("**Nearly.** Give it as a fraction, such as 0.25, and not in percent.")
    return Markdown(f"**Not yet.** {EXERCISES[exercise].hint}")
