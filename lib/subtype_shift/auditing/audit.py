"""`audit`, and the result that it returns."""

import os
from collections.abc import Sequence
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd
from numpy.typing import ArrayLike

from subtype_shift import files
from subtype_shift.analysis import BINS
from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.analysis.gaps import GAP_NAMES, PARTS, nested
from subtype_shift.auditing.findings import Findings
from subtype_shift.auditing.sections import (
    FOLD_SECTIONS,
    NOVELTY_SCORES,
    SECTIONS,
    WEIGHTS,
    Section,
)
from subtype_shift.auditing.verdict import Finding, Scope
from subtype_shift.auditing.wording import paragraph, verdict_sentences
from subtype_shift.errors import SubtypeShiftError, unknown
from subtype_shift.report.output_folder import write_folder
from subtype_shift.report.text import listed, printable
from subtype_shift.tables import Source, read_reference, read_table, source_paths

if TYPE_CHECKING:
    from subtype_shift.remedies.calibrators import NoveltyTemperature

JSON_VERSION, WORST_SHOWN = 1, 5


class Audit:
    """How a model's calibration holds up on unseen subtypes. Print it, or show it in a notebook."""

    def __init__(self, findings: Findings, classes: Sequence[str] | None = None) -> None:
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
        found, folds = self.findings, self.findings.cross_validated
        first = {name: build(found) for name, build in FOLD_SECTIONS.items()} if folds else {}
        return first | {k: build(found) for k, build in SECTIONS.items() if k not in self.skipped}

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
            **_by_part(metrics["value"]),
            "corrected_calibration_gap": found.verdict.corrected_gap,
            "intervals": {end: _by_part(metrics[end].dropna()) for end in ("low", "high")},
            "interval_scope": found.interval_scope,
            "temperature": found.temperature and found.temperature.value,
            "temperature_caveat": caveat or None,
            "novelty": {name: files.finite(auroc) for name, auroc in novelty.items()},
            **{name: frame.to_dict("records") for name, frame in groups.items()},
            **(found.cross_validated.to_dict() if found.cross_validated else {}),
            "skipped": self.skipped,
            "notes": [*found.notes, *([f"Temperature: {caveat}"] if caveat else [])],
        }

    def calibrator(self, reference: Source | None = None) -> "Temperature | NoveltyTemperature":
        """Return the recommended `Temperature` or `NoveltyTemperature`, to `save` or `apply`.

        If the audited table has a `fold` column, give the deployed model's "seen_val" rows as
        `reference`. Otherwise it is the temperature fitted on the table's "seen_val" rows.
        """
        found, folds = self.findings, self.findings.cross_validated
        if (folds is None) != (reference is None):
            raise SubtypeShiftError(
                "A table of folds, and no other, needs the deployed model's seen_val rows as "
                "--reference (reference= in Python)."
            )
        if folds is None or reference is None:
            if found.temperature is None:
                raise SubtypeShiftError("A calibrator needs seen_val rows to be fitted on.")
            return found.temperature
        table = read_reference(reference, self._given_classes)
        found.table.check_same_classes(val := table.val)
        if table.kind == "prob" and "energy" in folds.recommended_scores:
            raise SubtypeShiftError("The reference needs logits, as the folds have.")
        return folds.calibrator(val.with_class_mix(None) if found.weights == "balanced" else val)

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
        parts = [self.sizes, paragraph(self.verdict)]
        for section in self.sections.values():
            rows = section.shown(0, WORST_SHOWN if section.worst_first else None).to_text()
            introduction, conclusion = map(paragraph, (section.introduction, section.conclusion))
            parts.append("\n".join([section.title.upper(), introduction, "", rows, "", conclusion]))
        return "\n\n\n".join([*parts, "\n".join(map(printable, self.remarks))]).rstrip()

    def _repr_html_(self) -> str:
        from subtype_shift.auditing.page import fragment

        return fragment(self)


def _by_part(values: pd.Series) -> dict[str, dict[str, float | None]]:
    """Arrange values by (metric, split) as the JSON has them."""
    keys = [
        (PARTS[split], GAP_NAMES.get(metric, metric) if split == "gap" else metric)
        for metric, split in values.index
    ]
    parts = values.set_axis(pd.MultiIndex.from_tuples(keys))
    return nested(parts.drop(index="overconfidence", level=1))


def audit(
    table: Source | None = None,
    *,
    logits: ArrayLike | None = None,
    probs: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    split: ArrayLike | None = None,
    subtypes: ArrayLike | None = None,
    classes: Sequence[str] | None = None,
    features: ArrayLike | None = None,
    predictions: ArrayLike | None = None,
    bins: int = BINS,
    weights: Literal["seen", "balanced"] = "seen",
) -> Audit:
    """Audit a model from its outputs on seen and unseen subtypes. It never loads torch.

    Give either `table`, or arrays with a row for each example. Tensors count as arrays.

    Args:
        table: a DataFrame or a file's path, with the columns `split`, `label`, `logit_<class>` or
            `prob_<class>`, and optionally `subtype`, `feature_<name>` and `score_<name>`. It can
            also be a dict with a table for each split. With a `fold` column, as from
            `cross_predict`, the audit adds a forecast and recommends a calibrator.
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
        weights: "seen" weighs the classes of every split as they occur in "test_seen". "balanced"
            counts every class equally, as the paper does.

    Raises:
        SubtypeShiftError: a `ValueError` that names the row or the column at fault.
    """
    named = {"logits": logits, "probs": probs, "label": labels, "split": split}
    named |= {"subtype": subtypes, "features": features, "prediction": predictions}
    arrays = {name: values for name, values in named.items() if values is not None}
    if (table is None) == (not arrays):
        raise SubtypeShiftError("Give audit either a table, or logits=, labels= and split=.")
    if not isinstance(bins, Integral) or not 1 <= bins <= 1000:
        raise SubtypeShiftError(f"bins is {bins!r}, but must be a whole number from 1 to 1,000.")
    if weights not in WEIGHTS:
        raise SubtypeShiftError(unknown("weights", str(weights), WEIGHTS))
    checked = read_table(arrays if table is None else table, classes, keep=["fold"], features=True)
    names = [] if table is None else [path.name for path in source_paths(table)]
    source = listed(names) if names else "Your predictions"
    return Audit(Findings(checked, source, bins, weights), classes)
