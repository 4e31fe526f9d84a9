"""Reading a log of unlabelled outputs a block at a time, and naming each row's batch."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.tables import CheckedRows, Source, read_chunks
from subtype_shift.tables.cells import is_blank
from subtype_shift.tables.columns import Columns, other_columns
from subtype_shift.tables.delimited import folded
from subtype_shift.tables.mistakes import FEWEST_ROWS, sample_of
from subtype_shift.tables.probabilities import rounding_unit

Log = Source | np.ndarray
# pandas' name for each period, and how its start is written.
PERIODS = {
    "hour": ("h", "%Y-%m-%d %H:00"),
    "day": ("D", "%Y-%m-%d"),
    "week": ("W", "%Y-%m-%d"),
    "month": ("M", "%Y-%m"),
}
TIME_COLUMNS = ("time", "timestamp", "datetime", "date")
WHOLE_LOG, BLOCK_CELLS = "all", 500_000


class Block(NamedTuple):
    """Some consecutive rows of a log."""

    rows: pd.DataFrame  # `batch` and any columns asked for, indexed by position in the log
    logits: np.ndarray  # with the monitor's classes, in its order
    labels: np.ndarray  # -1 where there is none


def read_blocks(
    log: Log,
    classes: Sequence[str],
    by: str | None,
    time: str | None,
    keep: Sequence[str] = (),
    coarsest: float = 1,
) -> Iterator[Block]:
    """Probabilities that are rounded to a unit above `coarsest` are refused."""
    if time and folded(by) not in PERIODS:
        raise SubtypeShiftError(f"A time column needs a period to split by: {', '.join(PERIODS)}.")
    if hasattr(log, "shape") and not isinstance(log, pd.DataFrame):  # an array or a tensor
        log = {"logits": log}
    times = [time] if time else TIME_COLUMNS if folded(by) in PERIODS else []
    done, wanted = 0, [*keep, *times, *([by] if by else [])]
    for chunk in read_chunks(log, classes, keep=wanted, labels_are_names=True):
        if len(chunk.logits) >= FEWEST_ROWS and (unit := rounding_of(chunk)) > coarsest:
            raise SubtypeShiftError(
                f"The log's probabilities are rounded to {unit:g}, and the reference's are not. "
                "The model's temperature would magnify that into a false fall in confidence. Log "
                "the logits, or more decimals."
            )
        logits, labels = in_order(chunk, classes)
        text = {name: chunk.columns.text[name] for name in keep if name in chunk.columns.text}
        batch = _batch_names(chunk.columns, by, time)
        rows = pd.DataFrame({"batch": batch, **text}, range(done, done := done + len(logits)))
        size = 1 + BLOCK_CELLS // len(classes)
        for part in (slice(start, start + size) for start in range(0, len(rows), size)):
            yield Block(rows.iloc[part], logits[part], labels[part])


def rounding_of(chunk: CheckedRows) -> float:
    """The unit to which a chunk's probabilities are rounded. It is 0 for logits."""
    return rounding_unit(sample_of(chunk.columns.values)) if chunk.columns.kind == "prob" else 0


def in_order(chunk: CheckedRows, classes: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Rearrange a chunk's logits and labels to follow `classes`."""
    if chunk.classes == list(classes):
        return chunk.logits, chunk.labels
    place = {folded(name): n for n, name in enumerate(chunk.classes)}
    order = [chunk.classes.index(c) if c in chunk.classes else place[folded(c)] for c in classes]
    return chunk.logits[:, order], np.append(np.argsort(order), -1)[chunk.labels]


def _batch_names(columns: Columns, by: str | None, time: str | None) -> pd.Categorical:
    """`by` names a column if the log has such a column, and otherwise a period."""
    if not by:
        return pd.Categorical.from_codes(
            np.zeros(len(columns.values), np.int8), pd.Index([WHOLE_LOG])
        )
    period = PERIODS.get(folded(by))
    wanted = [time] if time else [by, *TIME_COLUMNS] if period else [by]
    name = next((name for name in map(folded, wanted) if name in columns.text), None)
    if name is None:
        hint = " Name the column of times with --time (time= in Python)." if period else ""
        raise SubtypeShiftError(
            f"The log has no column {' or '.join(map(repr, wanted))}."
            f"{other_columns(columns.ignored)}{hint}"
        )
    column = columns.text[name]
    if (blank := is_blank(column)).any():
        raise SubtypeShiftError(f"{columns.where(int(blank.argmax()))} has no {name}.")
    if period is None or (name == folded(by) and not time):
        return column
    moments = pd.to_datetime(column.categories, format="ISO8601", utc=True, errors="coerce")
    if (unread := np.asarray(moments.isna())[column.codes]).any():
        row = int(unread.argmax())
        raise SubtypeShiftError(
            f"{columns.where(row)} has the {name} {column[row]!r}. Write times as in ISO 8601, "
            "such as 2026-03-04 or 2026-03-04T15:30:00Z."
        )
    codes, periods = pd.factorize(moments.tz_localize(None).to_period(period[0]))
    names = pd.PeriodIndex(periods).start_time.strftime(period[1])
    return pd.Categorical.from_codes(codes[column.codes], names)
