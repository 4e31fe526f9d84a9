"""Whether a checked log can be vouched to have a minimum accuracy."""

from typing import NamedTuple

import pandas as pd

from subtype_shift.monitoring.monitor import POOL, TAIL
from subtype_shift.monitoring.rule import FEWEST_ROWS
from subtype_shift.monitoring.totals import proportion_interval
from subtype_shift.report.text import listed, points, printable

PASSED, BELOW, CANNOT_VOUCH = 0, 3, 4  # exit statuses; 1 is an error and 2 a wrong option


class Decision(NamedTuple):
    status: int
    reasons: list[str]


def gate(batches: pd.DataFrame, minimum: float) -> Decision:
    """Pass the result of `Monitor.check` only if every batch's interval starts at `minimum` or
    above, and neither labels nor unjudged rows put that in doubt."""
    batches, limit = batches.set_index("batch"), f"{100 * minimum:g}%"
    rows, labelled = batches["rows"], batches["labelled"]
    observed, agree = batches["labelled_accuracy"].fillna(0), batches["labels_agree"]
    # Whichever rows were labelled, accuracy lies between these two.
    least, most = observed * labelled / rows, 1 - (1 - observed) * labelled / rows
    # Labels that gave the estimate are weighted in it, and are not counted again.
    labelled, agree = labelled.mask(used := batches["from_labels"], 0), agree.mask(used)
    tail = TAIL / max(1, (labelled > 0).sum())
    highs = [proportion_interval(*each, tail)[1] for each in zip(observed, labelled, strict=True)]
    labels_below = (labelled > 0) & (pd.Series(highs, batches.index) < minimum)
    contradicted, judged = ~agree.fillna(True).astype(bool), rows >= FEWEST_ROWS
    too_high = contradicted & (observed < batches["labelled_estimate"])
    checks = [
        (
            BELOW,
            f"The labelled rows' accuracy is below {limit}",
            (judged & (most < minimum - 1e-9)) | (labels_below & ~agree.fillna(False).astype(bool)),
        ),
        (
            BELOW,
            f"The estimated accuracy is below {limit}",
            (batches["accuracy"] < minimum) & (too_high | ~contradicted),
        ),
        (CANNOT_VOUCH, "The labelled rows contradict the estimate", too_high),
        (CANNOT_VOUCH, "There is no estimate", judged & batches["accuracy"].isna()),
        (CANNOT_VOUCH, f"The 95% interval reaches below {limit}", batches["low"] < minimum),
    ]
    failures, is_open = [], least < minimum - 1e-9
    for status, reason, fails in checks:
        if names := list(batches.index[fails & is_open]):
            failures.append((status, f"{reason} in: {printable(listed(names, 6))}."))
        is_open &= ~fails

    if not failures:
        left_out = batches["left_out"].iloc[0]
        counted = judged | (POOL not in batches.index)  # a pooled row counts once
        lows = least.where(~(batches["low"] > least), batches["low"])[counted]
        if lows @ rows[counted] < (minimum - 1e-9) * (rows[counted].sum() + left_out):
            unjudged = left_out + rows[counted & ~judged].sum()
            reason = f"{unjudged:,} rows were not judged, and could take the log below {limit}."
            failures.append((CANNOT_VOUCH, reason))
        # Labels within chance of the estimate may still be under the minimum.
        adjusted = (observed - batches["labelled_estimate"] + batches["accuracy"])[is_open & ~used]
        adjusted = adjusted.dropna()
        weights = labelled[adjusted.index]
        if weights.sum() >= FEWEST_ROWS and (found := adjusted @ weights / weights.sum()) < minimum:
            failures.append((CANNOT_VOUCH, f"The labelled rows suggest {points(found)}%."))
    if not failures:
        return Decision(PASSED, [f"Passed: accuracy is at least {limit}."])
    status = failures[0][0]
    headline = "Failed the minimum of" if status == BELOW else "Cannot vouch for an accuracy of"
    return Decision(status, [f"{headline} {limit}.", *(reason for _, reason in failures)])
