"""Times as logs write them."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.tables.cells import Cells, Where

BLANK = r"(?i)^(|na[nt]?|n/a|null|none|-)$"
# Seconds to nanoseconds, from 2001 to 2033. Later ones look like dates: 2026030410.
EPOCH = r"^1\d{9}(\d{3}){0,3}(\.\d*)?$"
ISO = r"^(19|20)\d\d([-/]\d|\d{4}($|T))"
CLOCK = (
    r"^(?P<day>.*?)(?:T|:|\b)(?P<hour>\d\d?):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?(?P<zone>$|[^\d:].*)"
)
UNIT = "datetime64[us]"


def parse_times(
    texts: Cells, format: str | None = None, where: Where = lambda _: "A row"
) -> pd.DatetimeIndex:
    """Read times as UTC without a zone, and blanks as NaT. No value affects how another is read.

    Args:
        texts: each with a day, a month and a year. One without an offset is taken as UTC.
        format: in `strptime`'s codes, for what is otherwise ambiguous.
        where: names the position in `texts` of a value that is refused.
    """
    text = pc.utf8_trim_whitespace(pa.array(pd.Series(texts, dtype="string").fillna("")))
    times = np.full(len(text), "NaT", UNIT)
    left = ~np.asarray(pc.match_substring_regex(text, BLANK))

    def read(pattern: str, parse: Callable[[pa.Array], Cells]) -> None:
        if (
            left.any()
            and (rows := left & np.asarray(pc.match_substring_regex(text, pattern))).any()
        ):
            times[rows] = parse(text.filter(rows))
            left[rows] = np.isnat(times[rows])

    if format:
        if not re.search("%[YyG]", format):
            raise SubtypeShiftError(f"The time format {format!r} needs a year: %Y or %y.")
        read("", lambda part: _formatted(part, format))
    else:
        read(EPOCH, _from_epoch)
        read(r"^(19|20)\d{10}(\d\d)?$", lambda part: _formatted(_with_t(part), "ISO8601"))
        read(ISO, lambda part: _formatted(part, "ISO8601"))
        read(CLOCK, _by_hour)
        read(r"^[^:]*[^\d:.][^:]*$|^\d+\.\d+\.\d+$", _each_distinct)
    if left.any():
        row = int(left.argmax())
        fault = f"does not fit {format!r}" if format else "is not clearly one day of one year"
        raise SubtypeShiftError(
            f"{where(row)} has the time {text[row].as_py()[:60]!r}, which {fault}. Say how it is "
            "written with --time-format (time_format= in Python), such as '%d/%m/%Y %H:%M'."
        )
    return pd.DatetimeIndex(times)


def _formatted(text: pa.Array, format: str) -> pd.DatetimeIndex:
    try:
        times = pd.to_datetime(np.asarray(text), format=format, utc=True, errors="coerce")
    except (ValueError, re.error) as error:
        raise SubtypeShiftError(f"The time format {format!r} cannot be used: {error}.") from None
    return times.tz_localize(None)


def _with_t(text: pa.Array) -> pa.Array:
    return pc.utf8_replace_slice(text, 8, 8, "T")


def _from_epoch(text: pa.Array) -> np.ndarray:
    """In any unit, the first 16 digits are the microseconds."""
    digits = pc.utf8_rpad(pc.replace_substring(text, ".", ""), 16, "0")
    return np.asarray(pc.utf8_slice_codeunits(digits, 0, 16).cast(pa.int64())).astype(UNIT)


def _by_hour(text: pa.Array) -> np.ndarray:
    """dateutil takes 0.1 ms a value, so it reads each distinct hour, and the rest is added."""
    parts = pa.table(pc.extract_regex(text, CLOCK)).to_pandas()
    hours = _each_distinct(parts["day"] + " " + parts["hour"] + ":00" + parts["zone"])
    seconds = ("0" + parts["second"].str.replace(",", ".")).astype("float64[pyarrow]")
    past = 60 * parts["minute"].astype("int64[pyarrow]") + seconds
    return hours + (1e9 * past.to_numpy(float)).round().astype("timedelta64[ns]")


def _each_distinct(text: Cells) -> np.ndarray:
    codes, distinct = pd.factorize(pd.Series(text, dtype="string"))
    return np.array([_certain_time(each) for each in distinct], UNIT)[codes]


@lru_cache(2**16)
def _certain_time(text: str) -> datetime | None:
    """The time, if dateutil finds the same one whatever it is told to assume."""

    def offset(zone: str | None, seconds: int | None) -> int:
        if zone and seconds is None:  # CST and IST each name three zones
            raise ValueError(zone)
        return seconds or 0

    text = re.sub(r"(UTC|GMT)(?=[+-])", "", text)  # dateutil reads GMT+1 as an hour behind
    day_first = not re.match(r"\W*\d{4}", text)
    try:
        one = parser.parse(text, default=datetime(2000, 1, 1), tzinfos=offset)
        other = parser.parse(text, default=datetime(2004, 3, 3), tzinfos=offset, dayfirst=day_first)
        certain = one == other and one.year >= 1900 and str(one.year) in text
        return one.astimezone(UTC).replace(tzinfo=None) if certain else None
    except (ValueError, OverflowError):
        return None
