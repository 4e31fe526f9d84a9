"""Choosing rows to label, reading their labels back, and the accuracy that they show.

The sample is stratified: each new group of a batch is a stratum, and so is the rest of the batch.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from subtype_shift.errors import SubtypeShiftError, unknown
from subtype_shift.monitoring.confidence import softmax_by_class
from subtype_shift.monitoring.logs import Block
from subtype_shift.monitoring.rule import Baseline
from subtype_shift.monitoring.totals import Totals, proportion_interval, total_by_batch
from subtype_shift.tables.cells import as_names
from subtype_shift.tables.delimited import folded, naming_errors
from subtype_shift.tables.from_text import read_cells

Labels = str | os.PathLike[str] | pd.DataFrame
FEWEST_LABELS, MOST_LABELS, SHORTLIST = 30, 100_000, 5000
SHEET = ["row", "prediction", "label"]


def _members(new_groups: pd.Series) -> pd.DataFrame:
    """By position in the log, each group's `number` in its batch (from 1), and its `first` row."""
    groups = [(n, group["rows"]) for each in new_groups for n, group in enumerate(each, 1)]
    members = [(row, number, rows[0]) for number, rows in groups for row in rows]
    return pd.DataFrame(members, columns=["row", "number", "first"], dtype=int).set_index("row")


def total_by_group(
    blocks: Iterable[Block], new_groups: pd.Series, baseline: Baseline
) -> dict[str, Totals]:
    """Sum each group, under the position of its first row. Without groups, nothing is read."""
    if (names := _members(new_groups)["first"].astype(str)).empty:
        return {}
    named = (block._replace(rows=block.rows.assign(batch=names)) for block in blocks)
    return total_by_batch(named, baseline)[0]


def choose(
    blocks: Iterable[Block], new_groups: pd.Series, count: int, temperature: float
) -> pd.DataFrame:
    """Draw `count` of the unlabelled rows that have a batch, in a random order. The batches get
    equal shares, and the rows of one stratum have the same chance."""
    generator, rows, counts = np.random.default_rng(0), pd.DataFrame(), []
    strata, numbers = ["batch", "new_group"], _members(new_groups)["number"]
    for block in blocks:
        found = block.rows.astype("string").assign(
            new_group=numbers.reindex(block.rows.index, fill_value=0),
            prediction=block.predicted,
            confidence=softmax_by_class(block.logits, temperature).max(axis=0),
            luck=generator.random(len(block.rows)),
        )[(block.labels < 0) & block.rows["batch"].notna()]
        counts.append(found.groupby(strata).size())
        rows = pd.concat([rows, found])
        rows = rows[rows.groupby(strata)["luck"].rank() <= max(count, SHORTLIST)]
    if rows.empty:
        raise SubtypeShiftError("There is nothing to label: those batches' rows all have labels.")
    # Shares follow the strata's sizes, but a group gets up to a tenth more, and a label at least.
    sizes = pd.concat(counts).groupby(strata).sum()
    is_group = pd.Series(sizes.index.get_level_values(1) > 0, sizes.index)
    extra = is_group / (4 * is_group.groupby("batch").transform("sum")).clip(10)
    shares = sizes / sizes.groupby("batch").transform("sum") + extra
    turn = rows.groupby(strata).cumcount() / rows.join(shares.rename("share"), strata)["share"]
    quotas, chosen = rows.loc[turn.nsmallest(count).index].groupby(strata).size(), []
    # Even steps from a random start spread the labels over the answers and their confidence.
    for stratum, own in rows.sort_values(["prediction", "confidence"]).groupby(strata):
        quota = quotas.get(stratum, 0)
        places = (np.arange(quota) * len(own) + generator.integers(len(own))) // max(quota, 1)
        chosen.append(own.iloc[places])
    return pd.concat(chosen).sort_values("luck").drop(columns=["confidence", "luck"])


def read_sheet(labels: Labels, classes: Sequence[str]) -> pd.DataFrame:
    """The labelled rows' `prediction`, if it is given, and `label`, as positions in `classes`."""
    with naming_errors("The labels" if isinstance(labels, pd.DataFrame) else labels):
        if isinstance(labels, pd.DataFrame):
            table = labels
        elif (path := Path(labels).expanduser()).suffix.lower() == ".parquet":
            table = pd.read_parquet(path)
        else:
            table = pd.concat(block.to_pandas() for block in read_cells(path, SHEET))
        table = table.rename(columns=folded)
        if any(list(table).count(name) != 1 for name in ("row", "label")):
            raise SubtypeShiftError("It needs the columns row and label, as --to-label wrote them.")
        text = pd.DataFrame({name: as_names(table[name], name) for name in SHEET if name in table})
        text = text.astype("string").fillna("").query("label != ''").drop_duplicates()
        if text.empty:
            raise SubtypeShiftError("Its label column is empty. Fill in each row's true class.")
        rows = pd.to_numeric(text.pop("row"), "coerce").astype(float)
        if not (rows % 1 == 0).all() or rows.duplicated().any():
            raise SubtypeShiftError("Each label needs a row number of its own.")
        # A spreadsheet turns 007 into 7.
        forms = (lambda name: name.lstrip("0") or "0", folded, str)
        known = {form(name): n for form in forms for n, name in enumerate(classes)}

        def position(name: str) -> int:
            if (found := known.get(name, known.get(folded(name)))) is None:
                raise SubtypeShiftError(unknown("class", name, classes))
            return found

        return text.map(position).set_axis(rows.astype(int))


def with_labels(blocks: Iterable[Block], sheet: pd.DataFrame | None) -> Iterator[Block]:
    """Put the labels from `read_sheet` into the log that they were drawn from."""
    if sheet is None:
        yield from blocks
        return
    matched = 0
    for block in blocks:
        own = sheet.reindex(block.rows.index, fill_value=-1)
        given = own["label"].to_numpy() >= 0
        matched += int((given & (own.get("prediction", block.predicted) == block.predicted)).sum())
        yield block._replace(labels=np.where(given, own["label"], block.labels))
    if matched < len(sheet):
        raise SubtypeShiftError(
            f"{len(sheet) - matched:,} of the labelled rows are not in the log, or have another "
            "prediction there. Give the same log as when they were chosen, and leave the columns "
            "row and prediction as they were."
        )


def looks_random(rest: Totals, batch: Totals) -> bool:
    """Whether the rows outside the groups have their part of the labels, and the labelled ones
    resemble the others in their classes, their confidence and their places in the log."""
    if (count := float(rest.labelled)) < np.floor(FEWEST_LABELS / 2 * rest.rows / batch.rows):
        return False
    if count < 2:
        return True
    mean = rest.means()
    traits, squares = mean.traits.reshape(2, 2)
    limits = 4 * np.sqrt((squares - traits**2).clip(0) / count) + 0.01
    mix = mean.probabilities
    low, high = proportion_interval(rest.labelled_probabilities / count, count, 1e-4 / len(mix))
    alike = np.all(abs(rest.labelled_traits[:2] / count - traits) < limits)
    return bool(alike and np.all((low - 0.01 <= mix) & (mix <= high + 0.01)))


def from_labels(strata: Sequence[Totals], guess: float) -> dict[str, float]:
    """A batch's `accuracy` and its 95% interval, which rests on the labels alone.

    A labelled row counts as itself, and the others by their stratum's rate. The interval is that of
    Clopper and Pearson at Kish's effective sample size. A stratum without labels may have any
    accuracy, and counts as `guess` in the estimate.
    """
    sizes, counts, right = np.array([(s.rows, s.labelled, s.labelled_correct) for s in strata]).T
    blind, others = sizes[counts == 0].sum(), (sizes - counts) * (counts > 0)
    rates, counts = np.zeros(3), counts.clip(1)
    if total := others.sum():
        rate, size = others @ (right / counts) / total, total**2 / (others @ (sizes / counts))
        hits, misses = rate * size, max(0, 1 - rate) * size
        low, high = betaincinv([hits, hits + 1], [misses + 1, misses], [0.025, 0.975])
        rates = np.array([rate, low if hits else 0, high if misses else 1])
    found = (right.sum() + total * rates + blind * np.array([guess, 0, 1])) / sizes.sum()
    return dict(zip(("accuracy", "low", "high"), found, strict=True))
