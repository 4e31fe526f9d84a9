"""Times as logs write them."""

import numpy as np
import pandas as pd
import pytest

from subtype_shift import SubtypeShiftError
from subtype_shift.tables.times import parse_times

READ = {
    "2026-03-04": [
        "2026-03-04",
        "20260304",
        "4 Mar 2026",
        "March 4, 2026",
        "2026/3/4",
        "2026.03.04",
    ],
    "2026-03-25": ["25/03/2026", "3/25/2026", "25.03.2026", "25-Mar-2026"],
    "2026-03-04 15:30": [
        *("2026-03-04T15:30:00Z", "2026-03-04 15:30:00 UTC", "2026-03-05T01:00+09:30"),
        *("20260304T153000Z", "20260304153000", "202603041530", " 2026-03-04 15:30 "),
        *("1772638200", "1772638200.0", "1772638200000", "1772638200000000000"),
        *("Wed, 04 Mar 2026 15:30:00 GMT", "04/Mar/2026:10:30:00 -0500", "Mar 4, 2026 3:30 PM"),
        *("Wed Mar  4 15:30:00 2026", "Wed Mar 04 2026 16:30:00 GMT+0100 (CET)"),
    ],
    "2026-03-04 00:30:07.125": [
        *("2026-03-04 00:30:07,125", "1772584207.125", "1772584207125"),
        "4 March 2026 12:30:07.125 am",
    ],
}


def test_each_form_is_read_alone_as_among_the_others():
    texts = [text for group in READ.values() for text in group]
    right = [pd.Timestamp(time) for time, group in READ.items() for _ in group]
    assert [parse_times([text])[0] for text in texts] == list(parse_times(texts)) == right


def test_blanks_have_no_time():
    times = parse_times(["", None, np.nan, " ", "NaT", "null", "2026-03-04"])
    assert list(times.isna()) == [True] * 6 + [False] and parse_times([]).empty


@pytest.mark.parametrize(
    "text",
    [
        *("1030", "2030", "2030.5", "10:30", "103000", "10300101", "46085", "2026030410", "now"),
        *("01/02/2026", "01.02.2026 10:30", "13/02/26", "4 Mar 10:30", "Mar 2026", "Monday"),
        *("2026-02-30", "2026-03-04 10:61", "2026-03-04 10:30:99", "2026-03-04 10:30 CST"),
    ],
)
def test_what_is_ambiguous_is_refused_whatever_comes_before_it(text):
    with pytest.raises(SubtypeShiftError, match=f"Line 1 has the time '{text}'.*--time-format"):
        parse_times(["25/03/2026", text], where=lambda row: f"Line {row}")


def test_a_format_settles_it():
    assert parse_times(["01/02/2026"], "%d/%m/%Y")[0] == pd.Timestamp("2026-02-01")
    assert parse_times(["01/02/26 01+0200"], "%m/%d/%y %H%z")[0] == pd.Timestamp("2026-01-01 23:00")
    for format, message in {"%Y-%m-%d": "not fit", "%d/%m": "a year", "%Y%Q": "be used"}.items():
        with pytest.raises(SubtypeShiftError, match=message):
            parse_times(["01/02/2026"], format)


@pytest.mark.parametrize("format", ["%Y-%m-%d %H:%M:%S,%f", "%d %b %Y %I:%M:%S.%f %p %z"])
def test_random_times_come_back(format):
    micros = np.random.default_rng(0).integers(1.7e15, 1.8e15, 300)
    times = pd.to_datetime(micros, unit="us")
    zoned = times.tz_localize("UTC").tz_convert("Asia/Kolkata") if "%z" in format else times
    assert (parse_times(zoned.strftime(format)) == times).all()
