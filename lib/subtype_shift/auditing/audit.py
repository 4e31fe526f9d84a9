"""`audit`, and the result that it returns."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from subtype_shift import files
from subtype_shift.analysis import BINS
from subtype_shift.analysis.calibrators import UNSEEN_SHARE, Calibrator, check_share
from subtype_shift.analysis.gaps import GAP_NAMES, PARTS, nested
from subtype_shift.auditing.findings import NEEDS_REFERENCE, Findings, wide
from subtype_shift.auditing.sections import NOVELTY_SCORES, Section, sections_of
from subtype_shift.auditing.verdict import Finding, Scope
from subtype_shift.auditing.wording import WEIGHTS, paragraph, rule_sentences, verdict_sentences
from subtype_shift.errors import SubtypeShiftError, unknown
from subtype_shift.predictions import Predictions
from subtype_shift.report.output_folder import write_folder
from subtype_shift.report.text import listed, printable
from subtype_shift.tables import Source, read_reference, read_table, source_paths

if TYPE_CHECKING:
    from subtype_shift.runs import Run
    from subtype_shift.study import Study

JSON_VERSION, WORST_SHOWN, FEWEST_REFERENCE_ROWS = 1, 5, 50


class Audit:
    """How a model's calibration holds up on unseen subtypes. Print it, or show it in a notebook."""

    def __init__(self, findings: Findings, classes: Sequence[str] | None) -> None:
        self.findings, self._given_classes = findings, classes

    @property
    def verdict(self) -> str:
        """The finding, and whether it extends to new subtypes, as a paragraph of text."""
        return " ".join(verdict_sentences(self.findings))

    @property
    def finding(self) -> Finding | None:
        """One of "silent_overconfidence", "worse_calibration", "none" and "too_little_data", or
        None if the model does no better than chance on seen subtypes."""
        return self.findings.verdict.finding

    @property
    def scope(self) -> Scope:
        """Whether the finding extends to "new_subtypes", or holds for "these_subtypes" only."""
        return self.findings.verdict.scope

    @property
    def gaps(self) -> dict[str, float | None]:
        """A dict of the "accuracy", "confidence" and "calibration" gaps. Positive is a fall in the
        first two, and a rise in ECE."""
        return _by_part(self.findings.metrics["value"])["gaps"]

    @property
    def skipped(self) -> dict[str, str]:
        """A dict of the analyses that the input cannot support, with the reasons."""
        return self.findings.skipped

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """A dict of the report's tables, as DataFrames in the units that it shows."""
        return {name: section.frame for name, section in self.sections.items()}

    @cached_property
    def sections(self) -> dict[str, Section]:
        return sections_of(self.findings)

    @property
    def sizes(self) -> str:
        found = self.findings
        validation = "" if found.val is None else f", and {len(found.val):,} validation rows"
        return (
            f"{len(found.seen.classes):,} classes; {len(found.seen):,} seen and "
            f"{len(found.unseen):,} unseen test rows{validation}."
        )

    @property
    def remarks(self) -> list[str]:
        scores = {name: f"the novelty score “{name}”" for name in NOVELTY_SCORES}
        skipped = [
            f"Skipped {scores.get(name, name.replace('_', ' '))}: {why}."
            for name, why in self.skipped.items()
        ]
        return [*self.findings.notes, *skipped]

    def to_dict(self) -> dict[str, Any]:
        """What `subtype-shift audit --json` prints: fractions, with None for what is undefined."""
        found, metrics = self.findings, self.findings.metrics
        novelty = dict.fromkeys(["msp", "energy", "mahalanobis"]) | dict(
            found.novelty["novelty_auroc"]
        )
        groups = {"supertypes": found.supertypes.reset_index(names="supertype")}
        if "subtypes" not in self.skipped:
            groups["subtypes"] = found.subtypes.reset_index(names="subtype")
        more_subtypes = found.verdict.more_subtypes_needed
        caveat = found.temperature.caveat if found.temperature else ""
        return {
            "format_version": JSON_VERSION,
            "verdict": self.verdict,
            "finding": self.finding,
            "scope": self.scope,
            "more_subtypes_needed": None if "subtypes" in self.skipped else more_subtypes,
            "weights": found.weights,
            "classes_left_out": found.left_out,
            **_by_part(metrics["value"]),
            "corrected_calibration_gap": found.verdict.corrected_gap,
            "intervals": {end: _by_part(metrics[end].dropna()) for end in ("low", "high")},
            "interval_scope": found.interval_scope,
            "temperature": found.temperature and found.temperature.value,
            "temperature_caveat": caveat or None,
            "novelty": {name: files.finite(auroc) for name, auroc in novelty.items()},
            **{name: frame.to_dict("records") for name, frame in groups.items()},
            **({"forecast": found.forecast.to_dict("index")} if found.folds else {}),
            **_advice(found),
            "skipped": self.skipped,
            "notes": [*found.notes, *([f"Temperature: {caveat}"] if caveat else [])],
        }

    def calibrator(self, reference: Source | Predictions | None = None) -> Calibrator:
        """Return the recommended calibrator, to `save` or `apply`. If none helps, it is a
        `Temperature` of 1. With `max_error`, it has the `threshold` by which to `decide`.

        It is fitted on the audited "seen_val" rows. A table with a `fold` column has none of the
        deployed model's, so give those as `reference`, here or to `audit`.
        """
        found = self.findings
        if reference is not None:
            found = replace(found, deployed=_reference(reference, self._given_classes))
        if found.recommendation is None:
            raise SubtypeShiftError("A calibrator needs seen_val rows to be fitted on.")
        if (val := found.deployed if found.folds else found.val) is None:
            raise SubtypeShiftError(NEEDS_REFERENCE)
        if found.rule is None:
            return found.recommendation.fit(val)
        if (threshold := found.rule.threshold) is None:
            raise SubtypeShiftError(rule_sentences(found))
        return replace(found.recommendation.fit(val), threshold=threshold, class_names=val.classes)

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page, with figures."""
        from subtype_shift.auditing.page import page

        files.write_text(Path(path), page(self))

    def save_tables(self, folder: str | os.PathLike[str]) -> None:
        """Write every table as NAME.csv, NAME.md and NAME.tex. Files in the folder that an audit
        did not write, or that were changed since, are never replaced."""
        texts = {}
        for name, section in self.sections.items():
            table = section.table()
            texts[f"{name}.csv"] = table.to_csv()
            texts[f"{name}.md"] = table.to_markdown() + "\n"
            texts[f"{name}.tex"] = table.to_latex()
        write_folder(Path(folder), {name: text.encode() for name, text in texts.items()}, "audit")

    def __repr__(self) -> str:
        parts = [paragraph(f"{self.findings.source}: {self.sizes}"), paragraph(self.verdict)]
        for section in self.sections.values():
            rows = section.shown(0, WORST_SHOWN if section.worst_first else None).to_text()
            introduction, conclusion = map(paragraph, (section.introduction, section.conclusion))
            parts.append("\n".join([section.title.upper(), introduction, "", rows, "", conclusion]))
        return "\n\n\n".join([*parts, "\n".join(map(printable, self.remarks))]).rstrip()

    def _repr_html_(self) -> str:
        from subtype_shift.auditing.page import fragment

        return fragment(self)


def _reference(source: Source | Predictions, classes: Sequence[str] | None) -> Predictions:
    if len(val := read_reference(source, classes).val) < FEWEST_REFERENCE_ROWS:
        raise SubtypeShiftError(
            f"The reference has {len(val)} rows. A calibrator needs {FEWEST_REFERENCE_ROWS} or "
            "more, and ideally several hundred."
        )
    return val


def _advice(found: Findings) -> dict[str, object]:
    """The JSON's comparison of calibrators, and its choice."""
    if found.recommendation is None:
        return {}
    errors = wide(found.recommendation.table, "calibrator", "split")
    errors = errors.rename(columns={"unseen": "held_out"}).add_suffix("_ece")
    return {
        "unseen_share": found.unseen_share,
        "calibrators": errors.to_dict("index"),
        "recommended": found.recommendation.name,
        **({"deferral": found.rule._asdict()} if found.rule else {}),
    }


def _by_part(values: pd.Series) -> dict[str, dict[str, float | None]]:
    """Arrange values by (metric, split) as the JSON has them."""
    keys = [
        (PARTS[split], GAP_NAMES.get(metric, metric) if split == "gap" else metric)
        for metric, split in values.index
    ]
    parts = values.set_axis(pd.MultiIndex.from_tuples(keys))
    return nested(parts.drop(index="overconfidence", level=1))


def audit(
    table: "Source | Run | Study | None" = None,
    *,
    logits: ArrayLike | None = None,
    probs: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    split: ArrayLike | None = None,
    subtypes: ArrayLike | None = None,
    classes: Sequence[str] | None = None,
    features: ArrayLike | None = None,
    predictions: ArrayLike | None = None,
    bins: int | None = None,
    weights: Literal["seen", "balanced"] | None = None,
    unseen_share: float | None = None,
    max_error: float | None = None,
    reference: Source | Predictions | None = None,
) -> Audit:
    """Audit a model from its outputs on seen and unseen subtypes. It never loads torch.

    Give either `table`, or arrays with a row for each example. Tensors count as arrays.

    Args:
        table: a DataFrame or a file's path, with the columns `split`, `label`, `logit_<class>` or
            `prob_<class>`, and optionally `subtype`, `feature_<name>` and `score_<name>`. It can
            also be a dict with a table for each split. With a `fold` column, as from
            `cross_predict`, the audit adds a forecast. Or a `Run`; or a `Study` of one model, which
            is audited by its folds if they are trained.
        logits: examples × classes. Give these or `probs`.
        probs: examples × classes, with rows that sum to one.
        labels: each example's true class, as a name or as a position in `classes`.
        split: each example's "seen_val", "test_seen" or "test_unseen". Rows of "train" are used
            only to fit the Mahalanobis score.
        subtypes: each example's subtype.
        classes: the classes' names, in the order of the model's outputs.
        features: examples × dimensions, for the Mahalanobis novelty score.
        predictions: the class that the model gave, like `labels`, if not always its top class.
        bins: the number of confidence bins for ECE and the reliability diagrams, from 1 to 1,000.
            By default 15, or the study's.
        weights: "seen" weighs the classes of every split as they occur in "test_seen". "balanced"
            counts every class equally, and is the default only for runs that this project trained.
        unseen_share: the share of inputs that you expect from unseen subtypes, for which a
            calibrator is recommended. By default 0.5, or the study's.
        max_error: the share of kept answers that may be wrong, such as 0.1. The calibrator then has
            a threshold, below which answers are deferred to a person.
        reference: with a fold table, the deployed model's "seen_val" rows, on which the calibrator
            is fitted and checked.

    Raises:
        SubtypeShiftError: a `ValueError` that names the row or the column at fault.
    """
    named = {"logits": logits, "probs": probs, "label": labels, "split": split}
    named |= {"subtype": subtypes, "features": features, "prediction": predictions}
    arrays = {name: values for name, values in named.items() if values is not None}
    if (table is None) == (not arrays):
        raise SubtypeShiftError("Give audit either a table, or logits=, labels= and split=.")
    stored = hasattr(type(table), "command")  # a run or a study; a table need not import those
    defaults: dict[str, Any] = vars(table) if stored else {}
    bins = defaults.get("bins", BINS) if bins is None else bins
    share = defaults.get("unseen_share", UNSEEN_SHARE) if unseen_share is None else unseen_share
    if not isinstance(bins, int | np.integer) or not 1 <= bins <= 1000:
        raise SubtypeShiftError(f"bins is {bins!r}, but must be a whole number from 1 to 1,000.")
    check_share(share)
    if max_error is not None and not 0 < max_error < 1:
        raise SubtypeShiftError(f"The maximum error is {max_error}, but must be a share, like 0.1.")
    if weights and weights not in WEIGHTS:
        raise SubtypeShiftError(unknown("weights", str(weights), WEIGHTS))
    if stored:
        from subtype_shift.auditing.export import read_runs

        subject = cast("Run | Study", table)
        checked, source, deployed, weighting = read_runs(subject, weights, bool(max_error))
    else:
        given, deployed, weighting = arrays or cast(Source, table), None, weights or "seen"
        checked = read_table(given, classes, keep=["fold"], features=True)
        names = [path.name for path in source_paths(given)]
        source = listed(names) if names else "Your predictions"
    deployed = deployed if reference is None else _reference(reference, classes)
    found = Findings(checked, source, int(bins), weighting, float(share), max_error, deployed)
    return Audit(found, classes)
