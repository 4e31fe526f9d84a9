"""`audit`, and the result that it returns."""

import os
import textwrap
from collections.abc import Mapping, Sequence
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from subtype_shift import files
from subtype_shift.analysis.calibration import BINS
from subtype_shift.auditing import formats
from subtype_shift.auditing.findings import Findings
from subtype_shift.auditing.reading.checking import Checked, check
from subtype_shift.auditing.reading.from_files import read_file
from subtype_shift.auditing.reading.from_memory import from_arrays, from_frame
from subtype_shift.auditing.tables import Table, tables
from subtype_shift.cli.listing import finite, nested
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.report.gap_tables import verdict

JSON_VERSION, WORST_SHOWN = 1, 5
Source = pd.DataFrame | Mapping[str, ArrayLike] | str | os.PathLike[str]


class Audit:
    """How a model's calibration holds up on unseen subtypes. Print it, or show it in a notebook."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings

    @property
    def verdict(self) -> str:
        """What the three gaps say, in plain words."""
        return verdict("the model", self.findings.comparison)

    @property
    def gaps(self) -> dict[str, float | None]:
        """The fall in `accuracy` and `confidence`, and the rise in `calibration` error."""
        return nested(self.findings.comparison["value"])["gaps"]

    @property
    def skipped(self) -> dict[str, str]:
        """Each analysis that the input cannot support, with the reason."""
        return self.findings.skipped

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The report's tables, by name, in the units that it shows."""
        return {name: table.frame for name, table in self.sections.items()}

    @cached_property
    def sections(self) -> dict[str, Table]:
        return tables(self.findings)

    @property
    def sizes(self) -> str:
        rows = ", ".join(f"{len(p):,} {name}" for name, p in self.findings.table.splits.items())
        return f"{len(self.findings.seen.classes):,} classes; {rows} rows."

    @property
    def remarks(self) -> list[str]:
        found = self.findings
        skipped = [f"Skipped {k.replace('_', ' ')}: {why}." for k, why in self.skipped.items()]
        caveats = [f"The {k} fit: {c.caveat}" for k, c in found.calibrators.items() if c.caveat]
        return [*found.table.notes, *caveats, *skipped]

    def to_dict(self) -> dict[str, Any]:
        """What `subtype-shift audit --json` prints: fractions, with None for what is undefined."""
        found, comparison = self.findings, self.findings.comparison
        scores = dict.fromkeys(["msp", "energy", "mahalanobis", *found.score_names])
        groups = {"supertypes": found.supertypes.reset_index(names="supertype")}
        if "subtypes" not in self.skipped:
            groups["subtypes"] = found.subtypes.reset_index(names="subtype")
        return {
            "format_version": JSON_VERSION,
            **nested(comparison["value"]),
            "intervals": {end: nested(comparison[end].dropna()) for end in ("low", "high")},
            "temperature": found.temperature and found.temperature.value,
            "novelty": {name: finite(found.novelty.get(f"{name} auroc")) for name in scores},
            "verdict": self.verdict,
            **{name: frame.to_dict("records") for name, frame in groups.items()},
            "skipped": self.skipped,
            "notes": found.table.notes,
        }

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page, with figures."""
        from subtype_shift.auditing.page import page

        files.write_text(Path(path), page(self))

    def save_tables(self, folder: str | os.PathLike[str]) -> None:
        """Write every table as NAME.csv, NAME.md and NAME.tex."""
        for name, table in self.sections.items():
            for suffix, write in formats.EXPORTS.items():
                files.write_text(Path(folder, f"{name}.{suffix}"), write(table))

    def __repr__(self) -> str:
        parts = [self.sizes, textwrap.fill(self.verdict, 96)]
        for table in self.sections.values():
            most = WORST_SHOWN if table.title.endswith("worst first") else None
            rows = formats.as_text(table._replace(frame=table.frame[:most]))
            parts.append(f"{table.title.upper()}\n{table.note}\n{rows}")
        remarks = "\n".join(map(formats.printable, self.remarks))
        return "\n\n".join([*parts, remarks]).rstrip()

    def _repr_html_(self) -> str:
        from subtype_shift.auditing.page import fragment

        return fragment(self)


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
    bins: int = BINS,
) -> Audit:
    """Audit a model from its outputs on seen and unseen subtypes. It never loads torch.

    Give either `table`, or arrays with a row for each example. Tensors count as arrays.

    Args:
        table: a DataFrame, or the path of a CSV, TSV, Parquet or NPZ file, with the columns
            `split`, `label`, `logit_<class>` or `prob_<class>`, and optionally `subtype`,
            `feature_<name>` and `score_<name>`.
        logits: examples × classes. Give these or `probs`.
        probs: examples × classes, with rows that sum to one.
        labels: each example's true class, as a name or as a position in `classes`.
        split: each example's "seen_val", "test_seen" or "test_unseen". Rows of "train" are used
            only to fit the Mahalanobis score.
        subtypes: each example's subtype.
        classes: the name of each column of `logits` or `probs`.
        features: examples × dimensions, for the Mahalanobis score.
        bins: of ECE and the reliability diagrams, from 1 to 1,000.

    Raises:
        SubtypeShiftError: a `ValueError` that names the row or the column at fault.
    """
    named = {"logits": logits, "probs": probs, "label": labels, "split": split}
    named |= {"subtype": subtypes, "classes": classes, "features": features}
    arrays = {name: values for name, values in named.items() if values is not None}
    if (table is None) == (not arrays):
        raise SubtypeShiftError("Give audit either a table, or logits=, labels= and split=.")
    if not isinstance(bins, Integral) or not 1 <= bins <= 1000:
        raise SubtypeShiftError(f"bins is {bins!r}, but must be a whole number from 1 to 1,000.")
    source = Path(table).name if isinstance(table, str | os.PathLike) else "Your predictions"
    return Audit(Findings(_checked(arrays if table is None else table), source, bins))


def _checked(table: Source) -> Checked:
    if isinstance(table, pd.DataFrame):
        return check(from_frame(table))
    if isinstance(table, Mapping):
        return check(from_arrays(table))
    if not isinstance(table, str | os.PathLike):
        raise SubtypeShiftError(
            f"A table is a DataFrame or a path, not {type(table).__name__}. Pass arrays by name: "
            "audit(logits=..., labels=..., split=...)."
        )
    try:
        return check(read_file(Path(table).expanduser()))
    except SubtypeShiftError as error:
        raise SubtypeShiftError(f"{table}: {error}") from None
