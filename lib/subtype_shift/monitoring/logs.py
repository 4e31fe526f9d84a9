"""Reading a log of unlabelled outputs a block at a time, and naming each row's batch."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.tables import CheckedRows, Source, read_chunks
from subtype_shift.tables.cells import is_blank
from subtype_shift.tables.columns import Columns, named_features, other_columns
from subtype_shift.tables.delimited import folded
from subtype_shift.tables.mistakes import FEWEST_ROWS
from subtype_shift.tables.times import BLANK, parse_times

if TYPE_CHECKING:
    from subtype_shift.monitoring.monitor import Monitor

Log = Source | np.ndarray
# pandas' name for each period, and how its start is written.
PERIODS = {
    "hour": ("h", "%Y-%m-%d %H:00"),
    "day": ("D", "%Y-%m-%d"),
    "week": ("W", "%Y-%m-%d"),
    "month": ("M", "%Y-%m"),
}
TIME_COLUMNS = ("time", "timestamp", "datetime", "date")
CLOCK = BLANK + r"|^\d{1,6}(\.0+)?$|^\d\d?:\d\d"  # a time of day alone, or a blank
WHOLE_LOG, BLOCK_CELLS = "all", 500_000


class Batching(NamedTuple):
    """How to split a log into batches: the arguments of `Monitor.check`."""

    by: str | None = None
    time: str | None = None
    time_format: str | None = None


class Block(NamedTuple):
    """Some consecutive rows of a log."""

    rows: pd.DataFrame  # `batch` (missing without a time) and the columns asked for, by position
    logits: np.ndarray  # with the monitor's classes, in its order
    labels: np.ndarray  # -1 where there is none
    answers: np.ndarray | None
    features: np.ndarray | None = None  # if the reference had them too
    rounding: float = 0  # of the probabilities

    @property
    def predicted(self) -> np.ndarray:
        return self.logits.argmax(axis=1) if self.answers is None else self.answers


def read_blocks(
    log: Log, monitor: "Monitor", batching: Batching, keep: Sequence[str]
) -> Iterator[Block]:
    by, time, time_format = batching
    if (time or time_format) and folded(by) not in PERIODS:
        raise SubtypeShiftError(f"A time column needs a period to split by: {', '.join(PERIODS)}.")
    if hasattr(log, "shape") and not isinstance(log, pd.DataFrame):  # an array or a tensor
        log = {"logits": log}
    times = TIME_COLUMNS if folded(by) in PERIODS else ()
    done, wanted = 0, [*keep, *times, *filter(None, [by, time])]
    for chunk in read_chunks(log, monitor.classes, keep=wanted, labels_are_names=True):
        _check_outputs(chunk, monitor)
        chunk, text = chunk.in_order(monitor.classes), chunk.columns.text
        rows = pd.DataFrame(
            {"batch": _batch_names(chunk.columns, batching)}
            | {name: text[name] for name in keep if name in text},
            range(done, done := done + len(chunk.logits)),
        )
        features = _features(chunk.columns, monitor.feature_names)
        size, rounding = 1 + BLOCK_CELLS // len(monitor.classes), chunk.rounding
        for part in (slice(start, start + size) for start in range(0, len(rows), size)):
            arrays = chunk.logits, chunk.labels, chunk.answers, features
            own = [None if each is None else each[part] for each in arrays]
            yield Block._make([rows.iloc[part], *own, rounding])


def _features(columns: Columns, wanted: list[str]) -> np.ndarray | None:
    if columns.features is None or not wanted:
        return None
    names = named_features(columns.feature_names, columns.features)
    if odd := sorted(set(names) ^ set(wanted)):
        raise SubtypeShiftError(
            f"The log's {len(names)} features are not the reference's {len(wanted)}: only one of "
            f"them has feature_{odd[0]}. Log the same features, or none."
        )
    order = np.argsort(names)[np.argsort(np.argsort(wanted))]
    return columns.features if names == wanted else columns.features[:, order]


def _check_outputs(chunk: CheckedRows, monitor: "Monitor") -> None:
    if len(chunk.logits) >= FEWEST_ROWS and chunk.rounding > monitor.coarsest_rounding:
        raise SubtypeShiftError(
            f"The log's probabilities are rounded to {chunk.rounding:g}, and the reference's are "
            "not. The model's temperature would magnify that into a false fall in confidence. Log "
            "the logits, or more decimals."
        )
    unnamed = chunk.one_column and chunk.columns.numbered and not chunk.classes[0].isdigit()
    if unnamed and not monitor.second_is_positive:
        names = " or ".join(repr(f"{chunk.columns.kind}_{name}") for name in monitor.classes)
        raise SubtypeShiftError(
            f"The log's one {chunk.columns.kind} column is ambiguous: it could be of either class, "
            f"and the reference does not say which. Name it {names}."
        )


def _batch_names(columns: Columns, batching: Batching) -> pd.Categorical:
    """`by` names a column if the log has such a column, and otherwise a period."""
    by, time, time_format = batching
    if not by:
        zeros = np.zeros(len(columns.values), np.int8)
        return pd.Categorical.from_codes(zeros, pd.Index([WHOLE_LOG]))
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
    if period is None:
        if (blank := is_blank(column)).any():
            raise SubtypeShiftError(f"{columns.where(int(blank.argmax()))} has no {name}.")
        return column
    if name == folded(by) and not (time or time_format):
        return column.set_categories(column.categories.drop("", errors="ignore"))
    moments = _times(columns, name, time_format, hours=folded(by) == "hour")
    codes, periods = pd.factorize(moments.to_period(period[0]))
    return pd.Categorical.from_codes(codes, pd.PeriodIndex(periods).start_time.strftime(period[1]))


def _times(columns: Columns, name: str, time_format: str | None, hours: bool) -> pd.DatetimeIndex:
    """Each row's time. A column of clock times takes its days from the column `date`."""

    def parsed(column: pd.Categorical, texts: pd.Index, format: str | None) -> pd.DatetimeIndex:
        times = parse_times(texts, format, lambda n: columns.where(column.codes.tolist().index(n)))
        return pd.DatetimeIndex(times.array.take(column.codes, allow_fill=True))

    column = columns.text[name].remove_unused_categories()
    texts = column.categories.astype("string")
    if name == "date" or "date" not in columns.text or not texts.str.match(CLOCK).all():
        return parsed(column, texts, time_format)
    days = _times(columns, "date", time_format, hours)
    if not hours and not texts.str.contains("[+-]").any():  # only an offset can change the day
        return days
    texts = texts.str.replace(r"\.0+$", "", regex=True)  # 930 is 09:30, and 93000 is 09:30:00
    digits = texts.str.zfill(6 if texts.str.fullmatch(r"\d{5,6}").any() else 4)
    clocks = texts.where(~texts.str.isdigit(), digits.str[:2] + ":" + digits.str[2:4])
    day = "2000-01-02"
    past = parsed(
        column, texts.where(texts.str.match(BLANK), f"{day} " + clocks), None
    ) - pd.Timestamp(day)
    return days.normalize() + past
