"""`Monitor`: fitting it, saving it, and checking a log with it."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import model_validator
from scipy.special import betaincinv

from subtype_shift import files
from subtype_shift.analysis.weighting import group_sums
from subtype_shift.auditing.evidence import at_chance
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.monitoring.confidence import confidence_at, factor_for, softmax_by_class
from subtype_shift.monitoring.labelled import read_folds, read_reference
from subtype_shift.monitoring.logs import Log, read_blocks
from subtype_shift.monitoring.rule import (
    FEWEST_ROWS,
    Baseline,
    Response,
    estimate,
    natural_temperature,
)
from subtype_shift.monitoring.totals import Totals, total_by_batch
from subtype_shift.predictions import Predictions
from subtype_shift.remedies.stand_ins import Outputs, with_own_mix
from subtype_shift.specs import Frozen
from subtype_shift.tables import Source
from subtype_shift.tables.folds import check_same_classes

COLUMNS = [
    *("batch", "rows", "accuracy", "low", "high", "temperature", "unseen_share", "alarm"),
    *("expected_accuracy", "confidence", "labelled", "labelled_accuracy", "labels_agree", "note"),
]
MOST_ROUNDED_AWAY = 0.02  # what a probability that was rounded to 0 may be, after the temperature
TOO_SMALL = f"Too few rows to judge: a batch needs at least {FEWEST_ROWS}."
BEYOND_FOLDS = (
    "Confidence fell by more than on any fold's held-out subtypes, so the estimate is rough. "
    "Look for another cause, such as damaged inputs or a changed model."
)
RISEN = (
    "Confidence is far higher than on the reference. The estimate takes that to mean easier "
    "inputs, so it is too high if the model or the scale of its logits has changed."
)
LABELS_DISAGREE = "The labelled rows contradict the estimate."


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

    @model_validator(mode="after")
    def _same_classes(self) -> Self:
        if not len(self.classes) == len(self.confidence_by_answer) == len(self.baseline.accuracy):
            raise ValueError("its lists differ in length")
        return self

    @classmethod
    def fit(
        cls,
        folds: Source | Sequence[Outputs],
        reference: Source | Predictions,
        classes: Sequence[str] | None = None,
    ) -> Self:
        """Learn from cross-validation how far accuracy falls when confidence does.

        Args:
            folds: a table with a `fold` column, as `cross_predict` returns, or each fold's
                `Outputs`.
            reference: the deployed model's outputs on labelled rows of seen subtypes that it was
                not trained on. Of a table with a `split` column, only "seen_val" is used.
            classes: the classes' names in the model's order, if the tables do not give them.
        """
        fold_outputs = read_folds(folds, classes)
        val, rounding = read_reference(reference, classes)
        for fold in fold_outputs:
            check_same_classes(fold.val, val)
        if len(val) < FEWEST_ROWS:
            raise SubtypeShiftError(f"The reference has {len(val)} rows, and needs {FEWEST_ROWS}.")
        if at_chance(with_own_mix(val)):
            raise SubtypeShiftError(
                "On the reference, the model does no better than chance. Its labels may be "
                "misaligned with the rows, or with the order of the columns."
            )
        temperature, count = natural_temperature(val), len(val.classes)
        confidence = temperature(val).confidence
        by_answer = group_sums(val.predicted, confidence, count) + confidence.mean()
        # One average row is added to each class, for a class that is never the answer.
        by_answer /= np.bincount(val.predicted, minlength=count) + 1
        return cls(
            classes=list(val.classes),
            accuracy=val.correct.mean(),
            confidence_by_answer=by_answer.tolist(),
            baseline=Baseline.fit(val, temperature.value),
            response=Response.fit(fold_outputs),
            coarsest_rounding=max(rounding, 2 * MOST_ROUNDED_AWAY**temperature.value),
            caveat=temperature.caveat,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON. It holds class names and summary statistics, and no row of data."""
        files.write_json(Path(path), {"kind": "Monitor", **self.model_dump()})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` or `subtype-shift monitor fit` wrote."""
        with files.reading(Path(path), "Make a monitor with `subtype-shift monitor fit`."):
            content = files.read_json(Path(path))
            if content.pop("kind", None) != "Monitor":
                raise SubtypeShiftError("it is not a monitor.")
            return cls(**content)

    def check(self, log: Log, by: str | None = None, time: str | None = None) -> pd.DataFrame:
        """Estimate the accuracy of each batch of a log.

        Args:
            log: an array of logits in the order of `classes`, or a table or its path, with the
                columns `logit_<class>` or `prob_<class>`. An optional `label` column is used only
                to check the estimate.
            by: a column whose values name the batches, or "hour", "day", "week" or "month". By
                default the whole log is one batch.
            time: the column of times, if it is not `time`, `timestamp`, `datetime` or `date`.

        Returns:
            A row for each `batch`, with its `rows`, estimated `accuracy`, 95% interval `low` to
            `high`, `temperature` to divide the raw logits by, and `alarm` (confidence fell by more
            than chance or the class mix explains). A batch of under 50 rows has a `note` and no
            estimate. The other columns are in docs/monitor.md.
        """
        blocks = read_blocks(log, self.classes, by, time, coarsest=self.coarsest_rounding)
        totals = total_by_batch(blocks, self.baseline)
        if (largest := int(max(each.rows for each in totals.values()))) < FEWEST_ROWS:
            raise SubtypeShiftError(f"{TOO_SMALL} The largest has {largest}.")
        rows = [{"batch": name, **self._judge(each)} for name, each in totals.items()]
        types = {"alarm": "boolean", "labels_agree": "boolean", "labelled_accuracy": "float"}
        return pd.DataFrame(rows, columns=COLUMNS).astype(types)

    def _judge(self, totals: Totals) -> dict[str, Any]:
        rows, labelled, right = int(totals.rows), int(totals.labelled), totals.labelled_correct
        counts = {"rows": rows, "labelled": labelled}
        if rows < FEWEST_ROWS:
            return counts | {"note": TOO_SMALL}
        fall, mix, curve = totals.falls / rows, totals.probabilities / rows, totals.curve / rows
        variance = totals.squared_falls / rows - fall**2
        found = estimate(self.baseline, self.response, rows, mix, float(fall), float(variance))
        factor, notes = factor_for(curve, found.accuracy), []
        result = counts | found._asdict() | {"confidence": confidence_at(curve, 1)}
        if found.beyond_folds:
            notes.append(BEYOND_FOLDS)
        if found.risen:
            notes.append(RISEN)
        if labelled:
            # The labelled rows may be the least confident ones, so the estimate is moved to them.
            offset = confidence_at(totals.labelled_curve / labelled, factor) - found.accuracy
            low, high = betaincinv(right + 0.5, labelled - right + 0.5, [0.025, 0.975])  # Jeffreys
            agree = (right == 0 or low <= found.high + offset) and (
                right == labelled or high >= found.low + offset
            )
            result |= {"labelled_accuracy": right / labelled, "labels_agree": bool(agree)}
            notes += [] if agree else [LABELS_DISAGREE]
        return result | {"temperature": factor * self.baseline.temperature, "note": " ".join(notes)}

    def calibrate(self, log: Log, by: str | None = None, time: str | None = None) -> pd.DataFrame:
        """Return each row's `batch`, any `id`, and `prob_<class>` under its batch's temperature.

        The arguments are those of `check`. A batch that is too small to judge gets the
        temperature that was fitted on `reference`. No row's top class changes, and a DataFrame
        keeps its index.
        """
        rows = pd.concat(calibrated_blocks(self, self.check(log, by, time), log, by, time))
        if isinstance(log, pd.DataFrame) and len(log) == len(rows):  # empty rows are skipped
            return rows.set_axis(log.index)
        return rows

    def worth_labelling(
        self, log: Log, batch: str, by: str | None = None, time: str | None = None, count: int = 20
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Rank one batch's predicted classes, and its rows, by how far confidence fell.

        Returns:
            Two DataFrames for the `batch`, named as in `check`. The first has each predicted
            `class`, its number of `rows`, their mean `confidence`, and that in the `reference`. The
            second has the `count` rows whose confidence is furthest below the reference's for such
            classes: the `row` (from 1), any `id`, the `class`, its `confidence` and that `fall`.
        """
        sums, worst = np.zeros((2, len(self.classes))), pd.DataFrame()
        for block in read_blocks(log, self.classes, by, time, keep=["id"]):
            mine = (block.rows["batch"] == str(batch)).to_numpy()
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


def calibrated_blocks(
    monitor: Monitor, batches: pd.DataFrame, log: Log, by: str | None, time: str | None
) -> Iterator[pd.DataFrame]:
    """Yield what `Monitor.calibrate` returns a block at a time, given the result of `check`."""
    temperatures = batches.set_index("batch")["temperature"]
    for block in read_blocks(log, monitor.classes, by, time, keep=["id"]):
        rows = block.rows.astype("string")
        each = rows["batch"].map(temperatures).fillna(monitor.baseline.temperature).to_numpy(float)
        values = pd.DataFrame(softmax_by_class(block.logits, each).T, rows.index, monitor.classes)
        yield rows.join(values.add_prefix("prob_"))
