"""`Monitor`: fitting it, saving it, and checking a log with it."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from subtype_shift import files
from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.analysis.weighting import group_sums
from subtype_shift.auditing.evidence import at_chance
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.monitoring import labelling
from subtype_shift.monitoring.confidence import (
    confidence_at,
    factor_for,
    smoothed,
    softmax_by_class,
)
from subtype_shift.monitoring.groups import FLOOR, Atlas, Group, Scan
from subtype_shift.monitoring.labelling import Labels
from subtype_shift.monitoring.logs import Batching, Block, Log, read_blocks
from subtype_shift.monitoring.rule import FEWEST_ROWS, Baseline, Response, estimate, grown_class
from subtype_shift.monitoring.totals import Totals, joined, proportion_interval, total_by_batch
from subtype_shift.predictions import Outputs, Predictions
from subtype_shift.specs import Frozen
from subtype_shift.tables import Source, read_folds, read_reference
from subtype_shift.tables.columns import named_features

FORMAT_VERSION = 2
COLUMNS = [
    *("batch", "rows", "accuracy", "low", "high", "temperature", "unseen_share", "alarm"),
    *("expected_accuracy", "confidence", "labelled", "labelled_accuracy", "labels_agree", "note"),
    *("labelled_estimate", "effective_rows", "left_out", "from_labels", "mix_changed"),
    *("slope_from", "groups_from", "new_groups"),
]
# The chance of a false alarm that a log's batches share (Bonferroni), in each of the two tests. The
# sum is under the 5% that is promised, since a mean of few rows is only roughly normal.
TAIL = 0.02
POOL, LABELS_A_BATCH = "(small batches)", 50
POSITIVE_NAMES = ("1", "true", "yes", "positive")
MOST_ROUNDED_AWAY = 0.02  # what a probability that was rounded to 0 may be, after the temperature
TOO_SMALL = f"Too few rows to judge: a batch needs at least {FEWEST_ROWS}."
NEW_MIX = "The mix of classes has changed, with more of “{}”. That is no cause for alarm."
FROM_LABELS = "The accuracy and its interval come from the labels, taken as a random sample."
NOT_RANDOM = "The labelled rows are not a random sample, so they only check the estimate."
LABELS_DISAGREE = "The labelled rows contradict the estimate from confidence."
ALL_LABELS_DISAGREE = "Taken together, the log's labelled rows contradict the estimates."


class Monitor(Frozen):
    """Estimates a deployed model's accuracy on batches of unlabelled outputs, and the temperature
    that calibrates each batch. Make one with `Monitor.fit` or `Monitor.load`."""

    classes: list[str]
    accuracy: float  # of the reference
    confidence_by_answer: list[float]  # of the reference rows that were given each class
    baseline: Baseline
    response: Response
    coarsest_rounding: float  # of a log's probabilities
    caveat: str  # of the reference's temperature
    second_is_positive: bool  # so a log's one column, named just prob or logit, is of that class
    logit_atlas: Atlas | None = None  # the reference's rows, among which new groups are sought
    feature_atlas: Atlas | None = None
    feature_names: list[str] = []  # noqa: RUF012 (pydantic copies it)

    @model_validator(mode="after")
    def _same_classes(self) -> Self:
        lists = [value for _, value in self.baseline if isinstance(value, list)]
        lists += [self.classes, self.confidence_by_answer]
        if len(set(map(len, lists))) > 1:
            raise ValueError("its lists differ in length")
        return self

    @classmethod
    def fit(
        cls,
        folds: Source | Sequence[Outputs] | None = None,
        reference: Source | Predictions | None = None,
        classes: Sequence[str] | None = None,
    ) -> Self:
        """Learn what seen inputs look like, and how far accuracy falls when confidence does.

        Args:
            folds: a table with a `fold` column, as `cross_predict` returns, or each fold's
                `Outputs`. Without folds the slope comes from the reference, and is less sure.
            reference: the deployed model's outputs on labelled rows of seen subtypes that it was
                not trained on. Of a table with a `split` column, only "seen_val" is used.
                It may have `prediction`, `group` and `feature_` columns, as a log may.
            classes: the classes' names in the model's order, if the tables do not give them.
        """
        if reference is None:
            raise SubtypeShiftError("A monitor needs a reference: Monitor.fit(reference=...).")
        found = read_reference(reference, classes, ["group"])
        if table := None if folds is None else read_folds(folds, classes):
            table.check_same_classes(found.val)
        if len(val := found.val.with_own_mix()) < FEWEST_ROWS:
            raise SubtypeShiftError(f"The reference has {len(val)} rows, and needs {FEWEST_ROWS}.")
        if at_chance(val):
            raise SubtypeShiftError(
                "On the reference, the model does no better than chance. Its labels may be "
                "misaligned with the rows, or with the order of the columns."
            )
        temperature, count = Temperature.fit(val), len(val.classes)
        probabilities = softmax_by_class(val.logits, temperature.value)
        top, confidence = val.logits.argmax(axis=1), probabilities.max(axis=0)
        # One average row is added to each class, for a class that is never the top one.
        by_answer = group_sums(top, confidence, count) + confidence.mean()
        by_answer /= np.bincount(top, minlength=count) + 1
        groups, features = (
            found.kept.get("seen_val", {}).get("group"),
            found.features.get("seen_val"),
        )
        exact = found.rounding <= FLOOR  # rounded outputs pile up, and would look like groups
        return cls(
            classes=list(val.classes),
            accuracy=val.correct.mean(),
            confidence_by_answer=by_answer.tolist(),
            baseline=Baseline.fit(val, groups),
            response=Response.fit(table.folds)
            if table
            else Response.of_reference(confidence, top == val.labels),
            coarsest_rounding=max(found.rounding, 2 * MOST_ROUNDED_AWAY**temperature.value),
            caveat=temperature.caveat,
            second_is_positive=found.one_column or val.classes[1].lower() in POSITIVE_NAMES,
            logit_atlas=Atlas.fit(val.logits, val.labels, groups, logits=True) if exact else None,
            feature_atlas=None if features is None else Atlas.fit(features, val.labels, groups),
            feature_names=[] if features is None else named_features(found.feature_names, features),
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON. It holds class names, summary statistics, and the compressed logits,
        and any features, of some reference rows."""
        content = {"format_version": FORMAT_VERSION, "kind": "Monitor", **self.model_dump()}
        files.write_json(Path(path), content)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` or `subtype-shift monitor fit` wrote."""
        with files.reading(Path(path), "Make a monitor with `subtype-shift monitor fit`."):
            content = files.read_json(Path(path), newest=FORMAT_VERSION)
            if content.pop("kind", None) != "Monitor":
                raise SubtypeShiftError("it is not a monitor.")
            return cls(**_from_version_1(content) if "leverage" in content["baseline"] else content)

    def check(
        self,
        log: Log,
        by: str | None = None,
        time: str | None = None,
        time_format: str | None = None,
        labels: Labels | None = None,
    ) -> pd.DataFrame:
        """Estimate each batch's accuracy, with every row counting equally, and find its new groups.

        Args:
            log: an array of logits in the order of `classes`, or a table or its path, with the
                columns `logit_<class>` or `prob_<class>`. It may have the reference's `feature_`
                columns; a `label` in some rows; the model's `prediction`; and a `group` of
                related rows.
            by: a column whose values name the batches, or "hour", "day", "week" or "month". By
                default the whole log is one batch.
            time: the column of times, if it is not `time`, `timestamp`, `datetime` or `date`.
            time_format: how ambiguous times are written, such as "%d/%m/%Y".
            labels: what `to_label` gave for this log and these batches, filled in, or its path.

        Returns:
            A row for each `batch`, with its `rows`, estimated `accuracy`, 95% interval `low` to
            `high`, `temperature` to divide the raw logits by, `alarm` and `new_groups`. Where there
            is no estimate, `note` says why. Batches of under 50 rows are judged together, in a last
            row named "(small batches)". The other columns are in docs/monitor.md.
        """
        read = reader(self, log, Batching(by, time, time_format), labels, ["group"])
        scan = Scan(self.logit_atlas, self.feature_atlas)
        totals, left_out = total_by_batch(scan.watch(read()), self.baseline)
        small = [each for each in totals.values() if each.rows < FEWEST_ROWS]
        if sum(each.rows for each in small) >= FEWEST_ROWS:
            totals[POOL] = joined(small)
        if not (judged := sum(int(each.rows) >= FEWEST_ROWS for each in totals.values())):
            count = int(sum(each.rows for each in small))
            untimed = f", and {left_out:,} more without a time" if left_out else ""
            raise SubtypeShiftError(f"{TOO_SMALL} The log has {count}{untimed}.")
        found = scan.groups(tail := TAIL / judged, again=read)
        rows = [self._judge(of, found.get(name, []), tail) for name, of in totals.items()]
        batches = pd.DataFrame(rows).assign(batch=list(totals)).reindex(columns=COLUMNS)
        batches = self._with_labels(_with_label_checks(batches, tail), totals, read)
        return batches.astype({"alarm": "boolean", "mix_changed": "boolean"}).assign(
            left_out=left_out, slope_from=self.response.source, groups_from=scan.used
        )

    def _judge(self, totals: Totals, groups: Sequence[Group], tail: float) -> dict[str, Any]:
        """What the batch's outputs say, without its labels."""
        rows, labelled, mean = int(totals.rows), int(totals.labelled), totals.means()
        result: dict[str, Any] = {"rows": rows, "labelled": labelled, "note": TOO_SMALL}
        result["new_groups"] = [self._described(group) for group in groups if rows >= FEWEST_ROWS]
        if labelled:
            result["labelled_accuracy"] = totals.labelled_correct / labelled
        if rows < FEWEST_ROWS:
            return result
        found = estimate(self.baseline, self.response, totals, tail)
        grouped, explained = sum(len(g.rows) for g in groups), sum(g.expected for g in groups)
        found = found.with_groups(grouped / rows, explained / rows)
        grown = grown_class(self.baseline, totals, found.effective_rows, tail)
        if grown is not None and not found.alarm:  # new subtypes also move the answers
            found = found._replace(
                note=f"{found.note} {NEW_MIX.format(self.classes[grown])}".strip()
            )
        curve, labelled_curve = smoothed(np.array([mean.curve, totals.labelled_curve]))
        result |= found._asdict() | {
            "confidence": confidence_at(curve, 1),
            "mix_changed": grown is not None,
        }
        if np.isnan(found.accuracy):
            return result
        factor = self._factor(mean, found.accuracy)
        if labelled:  # they may be the least confident rows, so the estimate is moved to them
            theirs = (confidence_at(labelled_curve, factor) - totals.labelled_regret) / labelled
            offset = theirs - confidence_at(curve, factor) + mean.regret
            result["labelled_estimate"] = np.clip(found.accuracy + offset, 0, 1)
        return result | {"temperature": factor * self.baseline.temperature}

    def _factor(self, mean: Totals, accuracy: float) -> float:
        """The multiple of the temperature that calibrates the top class, whatever is answered."""
        lead = mean.probabilities @ np.subtract(self.baseline.top_accuracy, self.baseline.accuracy)
        return factor_for(smoothed(mean.curve), accuracy + float(lead))

    def _described(self, group: Group) -> dict[str, Any]:
        (called, count), size = next(iter(group.answers.items())), len(group.rows)
        named = {"called": self.classes[called], "called_share": count / size, "size": size}
        return named | {"expected": group.expected, "p_value": group.p_value, "rows": group.rows}

    def _with_labels(
        self, batches: pd.DataFrame, totals: dict[str, Totals], read: Callable[[], Iterator[Block]]
    ) -> pd.DataFrame:
        """Let labels replace the estimate of each batch that has a random sample of them."""
        batches["from_labels"] = False
        enough = batches[batches["labelled"] >= labelling.FEWEST_LABELS].dropna(subset="alarm")
        in_groups = labelling.total_by_group(read(), enough["new_groups"], self.baseline)
        for place, batch in enough.iterrows():
            whole = totals[batch["batch"]]
            groups = [in_groups[str(group["rows"][0])] for group in batch["new_groups"]]
            rest = joined([whole, *(Totals._make(-each for each in group) for group in groups)])
            found: dict[str, Any] = {}
            if used := labelling.looks_random(rest, whole):
                found = labelling.from_labels([rest, *groups], batch["expected_accuracy"])
                factor = self._factor(whole.means(), found["accuracy"])
                found |= {"temperature": factor * self.baseline.temperature, "from_labels": True}
            found["note"] = f"{batch['note']} {FROM_LABELS if used else NOT_RANDOM}".strip()
            batches.loc[place, list(found)] = list(found.values())
        return batches

    def to_label(
        self,
        log: Log,
        count: int = 100,
        by: str | None = None,
        time: str | None = None,
        time_format: str | None = None,
    ) -> pd.DataFrame:
        """Choose `count` rows to label: some of each new group, and a random share of the rest.

        They are of the latest batches with an alarm, or else the latest of all: as many as can
        have 50 labels each. Fill in `label`, and give the table to `check` as `labels`.

        Returns:
            Each one's `row` in the log (from 0), `batch`, any `id`, `path` and `text`, `new_group`
            (from 1, or 0 for none), the model's `prediction`, and an empty `label`.
        """
        batching = Batching(by, time, time_format)
        return rows_to_label(self, self.check(log, *batching), log, batching, count)

    def calibrate(
        self,
        log: Log,
        by: str | None = None,
        time: str | None = None,
        time_format: str | None = None,
        labels: Labels | None = None,
    ) -> pd.DataFrame:
        """Return each row's `batch`, any `id`, and `prob_<class>` under its batch's temperature.

        The arguments are those of `check`. A row whose batch has no estimate gets the temperature
        that was fitted on `reference`. No row's top class changes, and a DataFrame keeps its index.
        """
        batching = Batching(by, time, time_format)
        rows = pd.concat(calibrated_blocks(self, self.check(log, *batching, labels), log, batching))
        if isinstance(log, pd.DataFrame) and len(log) == len(rows):  # empty rows are skipped
            return rows.set_axis(log.index)
        return rows

    def worth_labelling(
        self,
        log: Log,
        batch: str,
        by: str | None = None,
        time: str | None = None,
        count: int = 20,
        time_format: str | None = None,
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Rank one batch's top classes, and its rows, by how far confidence fell.

        Returns:
            Two DataFrames for the `batch`, named as in `check`. The first has each top
            `class`, its number of `rows`, their mean `confidence`, and that in the `reference`. The
            second has the `count` rows whose confidence is furthest below the reference's for such
            classes: the `row` (from 1), any `id`, the `class`, its `confidence` and that `fall`.
        """
        batching, names = Batching(by, time, time_format), [str(batch)]
        if batch == POOL:
            names = list(self.check(log, *batching).query(f"rows < {FEWEST_ROWS}")["batch"])
        sums, worst = np.zeros((2, len(self.classes))), pd.DataFrame()
        for block in read_blocks(log, self, batching, ["id"]):
            mine = block.rows["batch"].isin(names).to_numpy()
            logits, rows = block.logits[mine], block.rows[mine].drop(columns="batch")
            probabilities = softmax_by_class(logits, self.baseline.temperature)
            answer, confidence = logits.argmax(axis=1), probabilities.max(axis=0)
            sums += [np.bincount(answer, w, len(self.classes)) for w in (None, confidence)]
            found = {"class": np.array(self.classes)[answer], "confidence": confidence}
            rows = rows.astype(str).assign(**found, fall=self.baseline.falls(probabilities))
            worst = pd.concat([worst, rows]).nlargest(count, "fall") if len(rows) else worst
        if worst.empty:
            raise SubtypeShiftError(f"The log has no batch {batch!r}. `check` lists its batches.")
        shortfall = sums[0] * self.confidence_by_answer - sums[1]
        by_class = pd.DataFrame({"class": self.classes, "rows": sums[0].astype(int)}).assign(
            confidence=sums[1] / sums[0].clip(1), reference=self.confidence_by_answer
        )
        ranked = by_class.iloc[np.argsort(-shortfall, kind="stable")].query("rows > 0")
        numbered = worst.set_axis(worst.index + 1).reset_index(names="row")
        return ranked.reset_index(drop=True), numbered


def reader(
    monitor: Monitor, log: Log, batching: Batching, labels: Labels | None, keep: Sequence[str]
) -> Callable[[], Iterator[Block]]:
    sheet = None if labels is None else labelling.read_sheet(labels, monitor.classes)
    return lambda: labelling.with_labels(read_blocks(log, monitor, batching, keep), sheet)


def rows_to_label(
    monitor: Monitor,
    batches: pd.DataFrame,
    log: Log,
    batching: Batching,
    count: int,
    labels: Labels | None = None,
) -> pd.DataFrame:
    """What `Monitor.to_label` returns, given the result of `check`."""
    if not 0 < count <= labelling.MOST_LABELS:
        raise SubtypeShiftError(f"From 1 to {labelling.MOST_LABELS:,} rows can be chosen to label.")
    judged = batches.dropna(subset="alarm")
    wanted = judged[judged["alarm"] == judged["alarm"].any()].tail(max(1, count // LABELS_A_BATCH))
    names = {name: name for name in wanted["batch"]}
    if POOL in names:
        names |= dict.fromkeys(batches["batch"][batches["alarm"].isna()], POOL)
    blocks = (
        block._replace(rows=block.rows.assign(batch=block.rows["batch"].map(names)))
        for block in reader(monitor, log, batching, labels, ["id", "path", "text"])()
    )
    rows = labelling.choose(blocks, wanted["new_groups"], count, monitor.baseline.temperature)
    rows = rows.assign(prediction=np.array(monitor.classes)[rows["prediction"]], label="")
    return rows.reset_index(names="row")


def calibrated_blocks(
    monitor: Monitor, batches: pd.DataFrame, log: Log, batching: Batching
) -> Iterator[pd.DataFrame]:
    """Yield what `Monitor.calibrate` returns a block at a time, given the result of `check`."""
    temperatures = batches.set_index("batch")["temperature"]
    for block in read_blocks(log, monitor, batching, ["id"]):
        rows = block.rows.astype("string")
        each = rows["batch"].map(temperatures).fillna(monitor.baseline.temperature).to_numpy(float)
        values = pd.DataFrame(softmax_by_class(block.logits, each).T, rows.index, monitor.classes)
        yield rows.join(values.add_prefix("prob_"))


def _with_label_checks(batches: pd.DataFrame, tail: float) -> pd.DataFrame:
    """Labels agree with an estimate if the two intervals overlap: in their own batch and, since a
    few labels a day say little by themselves, over the whole log."""
    agree = pd.Series(pd.NA, batches.index, "boolean")
    if (checked := batches.dropna(subset="labelled_estimate")).empty:
        return batches.assign(labels_agree=agree)
    offset = checked["labelled_estimate"] - checked["accuracy"]
    rates = checked[["low", "high"]].add(offset, axis=0).assign(share=checked["labelled_accuracy"])
    # Of a group's rows, only the labelled ones repeat each other here.
    copies = 1 + checked["labelled"] * (1 / checked["effective_rows"] - 1 / checked["rows"])
    counts = checked["labelled"] / copies

    def overlap(rate: pd.Series, count: float, tail: float) -> bool:
        low, high = proportion_interval(rate["share"], count, tail)
        return bool(low <= rate["high"] and high >= rate["low"])

    for place in checked.index:
        agree[place] = overlap(rates.loc[place], counts[place], tail)
    note = LABELS_DISAGREE
    if agree.all() and not overlap(counts @ rates / counts.sum(), counts.sum(), TAIL):
        agree[checked.index], note = False, ALL_LABELS_DISAGREE
    notes = batches["note"].where(agree.fillna(True), (f"{note} " + batches["note"]).str.strip())
    return batches.assign(labels_agree=agree, note=notes)


def _from_version_1(content: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had no groups or predictions, and one `leverage` for both kinds of variance."""
    old, accuracy = content["baseline"], content["accuracy"]
    leverage, mix = np.array(old.pop("leverage"), float), old["mean_probabilities"]
    old |= {
        "effective_rows": old["rows"],
        "top_accuracy": old["accuracy"],
        "regret": [0.0] * len(mix),
        "confidence_variances": (leverage * old["fall_variance"]).tolist(),
        "accuracy_variances": (leverage * accuracy * (1 - accuracy)).tolist(),
        "repeats": max(mix),  # no output is much commoner than the commonest class
    }
    # It did not record a one-column reference. Positives are the rarer class, if either is.
    named = any(str(name).lower() in POSITIVE_NAMES for name in content["classes"][1:2])
    return content | {"second_is_positive": named or mix[-1] < mix[0]}
