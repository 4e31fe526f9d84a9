"""A monitor's results in words, as text for a terminal and as a page."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from subtype_shift.auditing.sections import Section
from subtype_shift.auditing.wording import paragraph
from subtype_shift.monitoring.monitor import Monitor
from subtype_shift.report.tables import table
from subtype_shift.report.text import label, listed, number, points, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_TICKS, MOST_MARKERS = 8, 60
DIGITS = {"Temperature": 2, "Unseen share": 0}
BATCHES = (
    "In percent, except the temperature. The estimate is of accuracy, made without labels; low "
    "and high are the ends of its 95% interval. An alarm means that confidence has clearly fallen: "
    "by more than chance or a change in the mix of classes explains."
)
LABELS = (
    "The rows that have a label, and their accuracy in percent. They agree with the estimate if "
    "the two 95% intervals overlap, after allowing for how confident those rows are."
)
PURPOSE = (
    "Has this classifier become less accurate in use? The monitor reads a log of its outputs. For "
    "each batch of rows, such as one day's, it estimates accuracy without labels, from how far the "
    "model's confidence has fallen."
)
NEXT_STEPS = [
    "To confirm a batch's estimate, label a random sample of it: 100 rows give its accuracy to "
    "within about 10 points. Put the labels in the log's label column, and run “subtype-shift "
    "monitor check” again.",
    "To find the cause of an alarm, inspect the classes and rows listed above. If they are new "
    "subtypes, label them, retrain the model and fit a new monitor. If they are damaged inputs, "
    "as by blur or noise, the true accuracy is probably above the estimate.",
]


def _terms(monitor: Monitor) -> dict[str, str]:
    baseline, response = monitor.baseline, monitor.response
    return {
        "Seen and unseen subtypes": "A subtype is a finer kind within a class, such as trout "
        "within fish. Seen subtypes were in the training data, and unseen ones were not. The "
        "unseen share is a rough estimate of how many of a batch's inputs are of unseen subtypes.",
        "Confidence": "The probability that the model gives to its own answer. In "
        f"cross-validation, on {response.subtypes:,} subtypes that were left out of training, "
        f"accuracy fell {number(response.slope, 1)} times as far as confidence. The estimates rest "
        "on that ratio.",
        "Reference": "The model's outputs on labelled inputs of seen subtypes. Each batch is "
        "compared with it.",
        "Temperature": "A number by which the model's raw scores (logits) are divided; above 1, it "
        "lowers confidence. Every confidence here uses the temperature that fits the reference, "
        f"{number(baseline.temperature, 2)}. Use a batch's own temperature to make its mean "
        "confidence equal its estimated accuracy. That corrects the batch's average, not each "
        "input.",
    }


def describe(monitor: Monitor) -> str:
    """Say what a monitor was fitted to."""
    baseline, response = monitor.baseline, monitor.response
    return paragraph(
        f"The reference has {baseline.rows:,} rows, an accuracy of {points(monitor.accuracy)}% and "
        f"a temperature of {number(baseline.temperature, 2)}. On {response.subtypes:,} held-out "
        f"subtypes, accuracy falls {number(response.slope, 1)} times as far as confidence. "
        f"{monitor.caveat}"
    )


def as_text(monitor: Monitor, batches: pd.DataFrame) -> str:
    parts = [paragraph(" ".join(_verdict(monitor, batches)))]
    for introduction, frame in ((BATCHES, _estimates(batches)), (LABELS, _label_checks(batches))):
        if len(frame):
            rows = table(frame, digits={name: DIGITS.get(name, 1) for name in frame.columns})
            parts += [paragraph(introduction), rows.to_text()]
    return "\n\n".join([*parts, *map(paragraph, _notes(monitor, batches))])


def as_html(
    monitor: Monitor, batches: pd.DataFrame, log: Sequence[Path], by: str | None, time: str | None
) -> str:
    from subtype_shift.auditing.figures import draw_figure
    from subtype_shift.auditing.page import render

    worst = batches["batch"][(batches["expected_accuracy"] - batches["accuracy"]).idxmax()]
    classes, rows = monitor.worth_labelling(log, worst, by, time)
    sections = {
        "batches": Section(
            "Estimated accuracy, last batch first",
            BATCHES,
            _estimates(batches)[::-1],
            "",
            DIGITS,
            True,
        ),
        "labels": Section("Checks by labels", LABELS, _label_checks(batches)[::-1], "", {}, True),
        "classes": Section(
            "Classes most worth labelling",
            f"The batch “{worst}” is furthest below its expected accuracy. Here its rows are "
            "grouped by predicted class, with their mean confidence in percent. "
            "The classes are sorted by their fall in confidence times their number of rows.",
            _in_percent(classes, ["confidence", "reference"]).rename(
                columns={"Class": "Predicted class", "Reference": "Reference confidence"}
            ),
            "",
            worst_first=True,
        ),
        "rows": Section(
            "Rows most worth labelling",
            "These rows of the same batch have the largest fall: their expected confidence minus "
            "their actual one, in percentage points. The expected confidence is an average over "
            "the classes, weighted by the row's probabilities. Row 1 is the log's first row after "
            "the header.",
            _in_percent(rows, ["confidence", "fall"]).rename(columns={"Class": "Predicted class"}),
            "",
            worst_first=True,
        ),
    }
    figure = draw_figure(lambda panel: _over_time(panel, batches), "the log", percent="y")
    return render(
        title="Accuracy monitor",
        purpose=PURPOSE,
        source=listed([path.name for path in log], 4),
        sizes=f"{batches['rows'].sum():,} rows. The reference has {monitor.baseline.rows:,}.",
        verdict=_verdict(monitor, batches),
        terms=_terms(monitor),
        sections={name: section for name, section in sections.items() if len(section.frame)},
        figures={"batches": figure},
        remarks=_notes(monitor, batches),
        next_steps=NEXT_STEPS,
    )


def _verdict(monitor: Monitor, batches: pd.DataFrame) -> list[str]:
    judged = batches.dropna(subset="accuracy")
    alarms, lowest = int(judged["alarm"].sum()), judged.nsmallest(1, "accuracy").iloc[0]
    meaning = ""
    if alarms and monitor.response.slope > 0:
        meaning = ", so accuracy has probably fallen too"
    if len(batches) == 1:
        finding = "There is no clear sign of a fall."
        if alarms:
            finding = f"Confidence has clearly fallen{meaning}."
        subject = "The estimated accuracy"
    else:
        which = "batches" if len(judged) == len(batches) else "batches with enough rows to judge"
        finding = (
            f"Confidence has clearly fallen in {alarms:,} of {len(judged):,} {which}{meaning}."
        )
        subject = f"The lowest estimated accuracy, in “{printable(lowest['batch'])}”,"
    return [
        finding,
        f"{subject} is {points(lowest['accuracy'])}% (95% interval {points(lowest['low'])} to "
        f"{points(lowest['high'])}). On the labelled reference data, accuracy is "
        f"{points(monitor.accuracy)}%.",
    ]


def _notes(monitor: Monitor, batches: pd.DataFrame) -> list[str]:
    by_note = batches[batches["note"] != ""].groupby("note", sort=False)["batch"]
    notes = [f"In {listed(names, 5)}: {note}" for note, names in by_note]
    return [*notes, f"The reference's temperature: {monitor.caveat}"] if monitor.caveat else notes


def _estimates(batches: pd.DataFrame) -> pd.DataFrame:
    names = ["batch", "accuracy", "low", "high", "alarm", "unseen_share", "temperature", "rows"]
    frame = _in_percent(batches[names], ["accuracy", "low", "high", "unseen_share"])
    return frame.rename(columns={"Accuracy": "Estimate"})


def _label_checks(batches: pd.DataFrame) -> pd.DataFrame:
    checked = batches.dropna(subset="labelled_accuracy")
    names = ["batch", "labelled", "labelled_accuracy", "labels_agree"]
    return _in_percent(checked[names], ["labelled_accuracy"])


def _in_percent(frame: pd.DataFrame, shares: list[str]) -> pd.DataFrame:
    return frame.assign(**100 * frame.filter(shares)).rename(columns=label)


def _over_time(panel: "Axes", batches: pd.DataFrame) -> str:
    places, marker = batches.index, "o" if len(batches) <= MOST_MARKERS else ""
    panel.vlines(places, batches["low"], batches["high"], color="C0", alpha=0.5)
    panel.plot(batches["accuracy"], marker=marker, color="C0", label="Estimate")
    panel.plot(batches["expected_accuracy"], "_:", color="grey", label="Expected")
    if (alarms := batches["accuracy"][batches["alarm"].fillna(False)]).size:
        panel.plot(alarms, "s", color="C1", label="Alarm")
    if batches["labelled"].any():
        panel.plot(batches["labelled_accuracy"], "x", color="black", label="Labelled rows")
    ticks = places[:: 1 + (len(places) - 1) // MOST_TICKS]
    names = [printable(name)[:20] for name in batches["batch"][ticks]]
    panel.set_xticks(ticks, names, rotation=40, ha="right", rotation_mode="anchor")
    panel.set(xlim=(-0.5, len(places) - 0.5), ylabel="Accuracy (%)")
    return (
        "Each batch's estimated accuracy, with its 95% interval. The dotted line is its expected "
        "accuracy: what its mix of classes would score on seen subtypes."
    )
