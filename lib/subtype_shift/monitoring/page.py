"""A monitor's results in words, as text for a terminal and as a page."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from subtype_shift.auditing.sections import Section
from subtype_shift.auditing.wording import paragraph
from subtype_shift.monitoring.logs import Batching
from subtype_shift.monitoring.monitor import POOL, TOO_SMALL, Monitor
from subtype_shift.report.tables import table
from subtype_shift.report.text import label, listed, number, points, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_TICKS, MOST_MARKERS = 8, 60
DIGITS = {"Temperature": 2, "Unseen share": 0}
TOO_WIDE = 0.5  # an estimate whose interval is wider is no headline
BATCHES = (
    "In percent, except the temperature. The estimate is of accuracy, with every row counting "
    "equally, and is made without labels; low and high are the ends of its 95% interval. An alarm "
    "means a change that neither chance nor the mix of classes explains."
)
LABELS = (
    "The rows that have a label, their accuracy, and the estimate for rows as confident as they "
    "are, in percent. The two agree if their intervals overlap."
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
        "Confidence": "The highest probability that the model gives to a class. In "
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
        f"The reference has {baseline.rows:,} rows, an accuracy of {points(monitor.accuracy)}% "
        f"(every row counting equally) and a temperature of {number(baseline.temperature, 2)}. On "
        f"{response.subtypes:,} held-out subtypes, accuracy falls {number(response.slope, 1)} "
        f"times as far as confidence. {monitor.caveat}"
    )


def as_text(monitor: Monitor, batches: pd.DataFrame) -> str:
    parts = [paragraph(" ".join(_verdict(monitor, batches)))]
    for introduction, frame in ((BATCHES, _estimates(batches)), (LABELS, _label_checks(batches))):
        if len(frame):
            rows = table(frame, digits={name: DIGITS.get(name, 1) for name in frame.columns})
            parts += [paragraph(introduction), rows.to_text()]
    return "\n\n".join([*parts, *map(paragraph, _notes(monitor, batches))])


def as_html(monitor: Monitor, batches: pd.DataFrame, log: Sequence[Path], how: Batching) -> str:
    from subtype_shift.auditing.figures import draw_figure
    from subtype_shift.auditing.page import render

    judged = batches.dropna(subset="alarm").set_index("batch")
    worst = str((judged["expected_accuracy"] - judged["accuracy"].fillna(0)).idxmax())
    classes, rows = monitor.worth_labelling(log, worst, **how._asdict())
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
            f"The batch “{worst}” is furthest below its expected accuracy, or has no estimate. "
            "Here its rows are grouped by top class, with their mean confidence in percent. "
            "The classes are sorted by their fall in confidence times their number of rows.",
            _in_percent(classes, ["confidence", "reference"]).rename(
                columns={"Class": "Top class", "Reference": "Reference confidence"}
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
            _in_percent(rows, ["confidence", "fall"]).rename(columns={"Class": "Top class"}),
            "",
            worst_first=True,
        ),
    }
    figure = draw_figure(lambda panel: _over_time(panel, batches), "the log", percent="y")
    count = batches["rows"][batches["batch"] != POOL].sum()
    return render(
        title="Accuracy monitor",
        purpose=PURPOSE,
        source=listed([path.name for path in log], 4),
        sizes=f"{count:,} rows. The reference has {monitor.baseline.rows:,}.",
        verdict=_verdict(monitor, batches),
        terms=_terms(monitor),
        sections={name: section for name, section in sections.items() if len(section.frame)},
        figures={"batches": figure},
        remarks=_notes(monitor, batches),
        next_steps=NEXT_STEPS,
    )


def _verdict(monitor: Monitor, batches: pd.DataFrame) -> list[str]:
    """The strongest evidence comes first: labels, then a withheld estimate, then the alarms."""
    judged, sentences = batches.dropna(subset="alarm"), []

    def where(some: pd.DataFrame) -> str:
        return f" in {listed((f'“{name}”' for name in some['batch']), 3)}" * (len(batches) > 1)

    withheld, agree = judged["accuracy"].isna(), judged["labels_agree"].fillna(True)
    if len(wrong := judged[~agree]):
        counts = wrong["labelled"]
        found, estimated = counts @ wrong[["labelled_accuracy", "labelled_estimate"]] / counts.sum()
        sentences.append(
            f"The labels contradict the estimate{where(wrong)}: {points(found)}% of "
            f"{counts.sum():,} labelled rows are right, against an estimated {points(estimated)}%."
        )
    for cause, some in list(judged[withheld].groupby("note", sort=False))[:3]:
        sentences.append(f"There is no estimate{where(some)}. {cause}")
        if count := some["labelled"].sum():
            found = (some["labelled"] * some["labelled_accuracy"]).sum() / count
            sentences.append(f"Of {count:,} labelled rows there, {points(found)}% are right.")
    alarms = int(judged["alarm"][~withheld].sum())
    if alarms:
        which = f" in {alarms:,} of {len(judged):,} judged batches" * (len(judged) > 1)
        meaning = ", so accuracy has probably fallen too" * (monitor.response.slope > 0)
        sentences.append(f"Confidence has clearly fallen{which or where(judged)}{meaning}.")
    elif not sentences:
        sentences.append("There is no clear sign of a fall.")
    for _, lowest in judged[agree & ~withheld].nsmallest(1, "accuracy").iterrows():
        subject = "The estimated accuracy"
        if len(batches) > 1:
            subject = f"The lowest estimated accuracy, in “{lowest['batch']}”,"
        interval = f"95% interval {points(lowest['low'])} to {points(lowest['high'])}"
        value = "too uncertain to state"
        if lowest["high"] - lowest["low"] <= TOO_WIDE:
            value = f"{points(lowest['accuracy'])}%"
        sentences.append(f"{subject} is {value} ({interval}).")
    sentences.append(
        f"On the labelled reference data, accuracy is {points(monitor.accuracy)}%. Every row "
        "counts equally, whatever its class."
    )
    if left_out := batches["left_out"].iloc[0]:
        rows = (
            "1 row has no time and is"
            if left_out == 1
            else f"{left_out:,} rows have no time and are"
        )
        sentences.append(f"{rows} left out.")
    return list(map(printable, sentences))


def _notes(monitor: Monitor, batches: pd.DataFrame) -> list[str]:
    by_note = batches[batches["note"] != ""].groupby("note", sort=False)["batch"]
    pooled = f" They are judged together, as {POOL}." * (POOL in set(batches["batch"]))
    notes = [
        f"In {listed(names, 5)}: {note}{pooled * (note == TOO_SMALL)}" for note, names in by_note
    ]
    if (copies := (batches["rows"] / batches["effective_rows"]).median()) > 1.5:
        notes.append(
            f"Rows of one group may be alike, so every {copies:.1f} rows count as one in the "
            "intervals and alarms."
        )
    return [*notes, f"The reference's temperature: {monitor.caveat}"] if monitor.caveat else notes


def _estimates(batches: pd.DataFrame) -> pd.DataFrame:
    names = ["batch", "accuracy", "low", "high", "alarm", "unseen_share", "temperature", "rows"]
    frame = _in_percent(batches[names], ["accuracy", "low", "high", "unseen_share"])
    return frame.rename(columns={"Accuracy": "Estimate"})


def _label_checks(batches: pd.DataFrame) -> pd.DataFrame:
    checked = batches.dropna(subset="labelled_accuracy")
    names = ["batch", "labelled", "labelled_accuracy", "labelled_estimate", "labels_agree"]
    return _in_percent(checked[names], ["labelled_accuracy", "labelled_estimate"])


def _in_percent(frame: pd.DataFrame, shares: list[str]) -> pd.DataFrame:
    return frame.assign(**100 * frame.filter(shares)).rename(columns=label)


def _over_time(panel: "Axes", batches: pd.DataFrame) -> str:
    places, marker = batches.index, "o" if len(batches) <= MOST_MARKERS else ""
    panel.vlines(places, batches["low"], batches["high"], color="C0", alpha=0.5)
    panel.plot(batches["accuracy"], marker=marker, color="C0", label="Estimate")
    panel.plot(batches["expected_accuracy"], "_:", color="grey", label="Expected")
    if (alarms := batches["accuracy"][batches["alarm"].fillna(False)]).size:
        panel.plot(alarms, "s", color="C1", label="Alarm")
    for count, place in enumerate(places[batches["alarm"].notna() & batches["accuracy"].isna()]):
        name = None if count else "No estimate"
        panel.axvspan(place - 0.5, place + 0.5, color="C1", alpha=0.2, linewidth=0, label=name)
    if batches["labelled"].any():
        panel.plot(batches["labelled_accuracy"], "x", color="black", label="Labelled rows")
    ticks = places[:: -1 - (len(places) - 1) // MOST_TICKS]  # the last may be the pool
    names = [printable(name)[:20] for name in batches["batch"][ticks]]
    panel.set_xticks(ticks, names, rotation=40, ha="right", rotation_mode="anchor")
    panel.set(xlim=(-0.5, len(places) - 0.5), ylabel="Accuracy (%)")
    return (
        "Each batch's estimated accuracy, with its 95% interval. The dotted line is its expected "
        "accuracy: what its mix of classes would score on seen subtypes."
    )
