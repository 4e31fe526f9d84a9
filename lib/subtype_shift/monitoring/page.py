"""A monitor's results in words, as text for a terminal and as a page."""

import base64
import io
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from subtype_shift.auditing.sections import Section
from subtype_shift.auditing.wording import paragraph
from subtype_shift.monitoring.logs import Batching, read_blocks
from subtype_shift.monitoring.monitor import POOL, TOO_SMALL, Monitor
from subtype_shift.report.tables import table
from subtype_shift.report.text import label, listed, number, points, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_TICKS, MOST_MARKERS, MOST_GROUPS, EXAMPLES = 8, 60, 12, 8
THUMBNAIL, LONGEST_TEXT = 128, 300
DIGITS = {"Temperature": 2, "Unseen share": 0}
TOO_WIDE = 0.5  # an estimate whose interval is wider is no headline
BATCHES = (
    "In percent, except the temperature. The estimate is of accuracy, with every row counting "
    "equally; low and high are the ends of its 95% interval. An alarm means a change that neither "
    "chance nor the mix of classes explains."
)
LABELS = (
    "The rows that have a label, their accuracy, and the estimate for rows as confident as they "
    "are, in percent. The two agree if their intervals overlap."
)


def _terms(monitor: Monitor) -> dict[str, str]:
    return {
        "Seen and unseen subtypes": "A subtype is a finer kind within a class, such as trout "
        "within fish. Seen subtypes were in the training data, and unseen ones were not. The "
        "unseen share is a rough estimate of how many of a batch's inputs are of unseen subtypes.",
        "New group": "Rows that are alike, in a place where the reference has far fewer than the "
        "mix of classes explains. It may be a new subtype, damaged inputs, or a seen subtype that "
        "has become much commoner.",
        "Confidence": f"The highest probability that the model gives to a class. {_slope(monitor)}",
        "Reference": "The model's outputs on labelled inputs of seen subtypes. Each batch is "
        "compared with it.",
        "Temperature": "A number by which the model's raw scores (logits) are divided; above 1, it "
        "lowers confidence. Every confidence here uses the temperature that fits the reference, "
        f"{number(monitor.baseline.temperature, 2)}. A batch's own temperature makes its mean "
        "confidence equal its estimated accuracy. That corrects the average, not each input.",
    }


def _slope(monitor: Monitor) -> str:
    response = monitor.response
    ratio = f"{number(response.slope, 1)} times as far as confidence"
    if response.source == "folds":
        return f"On the folds' {response.subtypes:,} held-out subtypes, accuracy falls {ratio}."
    return (
        "There are no folds, so the reference's right and wrong answers give the slope: accuracy "
        f"is taken to fall {ratio}."
    )


def describe(monitor: Monitor) -> str:
    """Say what a monitor was fitted to, and what it stores."""
    baseline, stored = monitor.baseline, ""
    if atlas := monitor.feature_atlas or monitor.logit_atlas:
        what = "features" if monitor.feature_atlas else "logits"
        stored = (
            f"To find new groups, the monitor stores the {what} and labels of "
            f"{len(atlas.labels):,} of these rows, so keep it as private as they are."
        )
    return paragraph(
        f"The reference has {baseline.rows:,} rows, an accuracy of {points(monitor.accuracy)}% "
        f"(every row counting equally) and a temperature of {number(baseline.temperature, 2)}. "
        f"{_slope(monitor)} {stored} {monitor.caveat}"
    )


def as_text(monitor: Monitor, batches: pd.DataFrame, command: str = "") -> str:
    """`command` is the check that was run, without its options for output."""
    parts = [paragraph(" ".join(_verdict(monitor, batches)))]
    for introduction, frame in ((BATCHES, _estimates(batches)), (LABELS, _label_checks(batches))):
        if len(frame):
            rows = table(frame, digits={name: DIGITS.get(name, 1) for name in frame.columns})
            parts += [paragraph(introduction), rows.to_text()]
    parts += [paragraph("{title}. {summary}".format_map(group)) for group in _groups(batches)]
    parts += map(paragraph, _notes(monitor, batches))
    if batches["alarm"].any():
        words, line = _next_steps(batches, command)[0]
        parts.append(f"{paragraph(words)}\n  {printable(line)}".strip())
    return "\n\n".join(parts)


def as_html(
    monitor: Monitor, batches: pd.DataFrame, log: Sequence[Path], how: Batching, command: str = ""
) -> str:
    from subtype_shift.auditing.figures import draw_figure
    from subtype_shift.auditing.page import render

    estimates, checks = _estimates(batches)[::-1], _label_checks(batches)[::-1]
    sections = {
        "batches": Section("Each batch, last first", BATCHES, estimates, "", DIGITS, True),
        "labels": Section("Checks by labels", LABELS, checks, "", {}, True),
    }
    groups, examples = _groups(batches), dict[object, dict[str, str]]()
    wanted = [row for group in groups for row in group["rows"]]
    for block in read_blocks(log, monitor, how, ["id", "path", "text"]) if groups else ():
        rows = block.rows[block.rows.index.isin(wanted)].astype("string").fillna("")
        examples |= {row: _example(row, cells, log) for row, cells in rows.iterrows()}
    count = batches["rows"][batches["batch"] != POOL].sum()
    return render(
        title="Accuracy monitor",
        source=listed([path.name for path in log], 4),
        sizes=f"{count:,} rows. The reference has {monitor.baseline.rows:,}.",
        verdict=_verdict(monitor, batches),
        chart=draw_figure(lambda panel: _over_time(panel, batches), "the log", percent="y"),
        groups=groups,
        examples=examples,
        commands=_next_steps(batches, command),
        terms=_terms(monitor),
        sections={name: section for name, section in sections.items() if len(section.frame)},
        figures={},
        remarks=_notes(monitor, batches),
        next_steps=[],
    )


def _groups(batches: pd.DataFrame) -> list[dict[str, Any]]:
    """The latest batches' groups in words, each with its most typical `rows`."""
    found = [
        {
            "title": f"New group {place}" + f" of “{batch}”" * (len(batches) > 1),
            "summary": f"It has {group['size']:,} rows, where the reference explains about "
            f"{group['expected']:,.0f}. The model calls {group['called_share']:.0%} of them "
            f"“{group['called']}”.",
            "rows": group["rows"][:EXAMPLES],
        }
        for batch, groups in batches[["batch", "new_groups"]].to_numpy()[::-1]
        for place, group in enumerate(groups, 1)
    ]
    return found[:MOST_GROUPS]


def _example(row: object, cells: pd.Series, log: Sequence[Path]) -> dict[str, str]:
    """A row's `text`, and a `jpeg` in base 64 if its path names an image. A relative path starts
    from the log's folder, or else from the current one."""
    from PIL import Image

    from subtype_shift.data.decoding import UnreadableImageError, decode

    path, jpeg = cells.get("path", ""), io.BytesIO()
    if places := [*filter(os.path.isfile, (log[0].parent / path, path))]:
        with suppress(UnreadableImageError):
            Image.fromarray(decode(str(places[0]), THUMBNAIL)).save(jpeg, "JPEG", quality=85)
    text = cells.get("text") or path or cells.get("id") or f"Row {row}, counting from 0"
    return {
        "text": text[:LONGEST_TEXT] + "…" * (len(text) > LONGEST_TEXT),
        "jpeg": base64.b64encode(jpeg.getvalue()).decode(),
    }


def _next_steps(batches: pd.DataFrame, command: str) -> list[tuple[str, str]]:
    """Each step's words, and its command."""
    mend = (
        "If the cause is a new subtype, add labelled examples of it to the training data and to "
        "the reference. Then retrain, fit a new monitor, and check the new model on a later log."
    )
    if batches["alarm"].any() and batches["from_labels"][batches["alarm"].fillna(False)].iloc[-1]:
        return [(mend, "")]
    why = "Labels will settle it." if batches["alarm"].any() else "Only labels can confirm this."
    return [
        (f"{why} Choose 100 rows to label:", f"{command} --to-label 100 to_label.csv"),
        ("Fill in that file's label column, and give it back:", f"{command} --labels to_label.csv"),
        *[(mend, "")] * bool(batches["alarm"].any()),
    ]


def _course(judged: pd.DataFrame) -> str:
    """Say when the alarms began, and whether they continue."""
    in_order = judged[judged["batch"] != POOL]
    if len(in_order) < 2 or (names := in_order["batch"][in_order["alarm"]]).empty:
        return ""
    since, ongoing = len(in_order.loc[names.index[0] :]), in_order["alarm"].iloc[-1]
    if len(names) == 1 and ongoing:
        return f"The alarms began in the last batch, “{names.iloc[0]}”."
    if len(names) == 1:
        return f"There was an alarm in “{names.iloc[0]}”, and none since."
    end = f"{'continue in the last batch,' if ongoing else 'stopped after'} “{names.iloc[-1]}”"
    return (
        f"The alarms began in “{names.iloc[0]}” and {end}: {len(names):,} of the {since:,} "
        "batches from then on have one."
    )


def _verdict(monitor: Monitor, batches: pd.DataFrame) -> list[str]:
    """When the alarms began, and then the evidence, strongest first."""
    judged = batches.dropna(subset="alarm")
    sentences = [*filter(None, [_course(judged)])]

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
    counts = judged["new_groups"].map(len)
    if total := counts.sum():
        sentences.append(
            f"There {'is a group' if total == 1 else f'are {total:,} groups'} of inputs that the "
            f"reference does not explain{',' * (len(batches) > 1)}{where(judged[counts > 0])}."
        )
    if len(fallen := judged[judged["alarm"] & ~withheld & (counts == 0)]):
        meaning = ", so accuracy has probably fallen too" * (monitor.response.slope > 0)
        sentences.append(f"Confidence has clearly fallen{where(fallen)}{meaning}.")
    elif not sentences:
        sentences.append("There is no clear sign of a fall. That does not rule one out.")
    for _, lowest in (
        judged[(agree | judged["from_labels"]) & ~withheld].nsmallest(1, "accuracy").iterrows()
    ):
        subject = "The estimated accuracy"
        if len(batches) > 1:
            subject = f"The lowest estimated accuracy, in “{lowest['batch']}”,"
        interval = f"95% interval {points(lowest['low'])} to {points(lowest['high'])}"
        interval += ", from labels" * lowest["from_labels"]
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
    if (unshown := batches["new_groups"].map(len).sum() - MOST_GROUPS) > 0:
        notes.append(f"The earliest groups ({unshown:,}) are not shown. --json lists them all.")
    if (source := batches["groups_from"].iloc[0]) != "features":
        how = (
            "were sought in the logits, which miss most"
            if source == "logits"
            else "were not sought"
        )
        notes.append(f"New groups {how}. Give the reference and the log feature_ columns.")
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
