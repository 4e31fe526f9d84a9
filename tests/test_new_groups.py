"""Groups of new inputs, on clusters whose members are known, and the report that shows them."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pytest import approx

from subtype_shift import Monitor
from subtype_shift.monitoring.logs import Batching
from subtype_shift.monitoring.page import as_html, as_text

CLASSES, NEW = np.array(["<b>a", "b", "c", "d"]), 4  # the fifth cluster looks like the first class


def rows(clusters, seed=1, width=16, **columns):
    clusters, generator = np.asarray(clusters), np.random.default_rng(seed)
    centres = np.random.default_rng(0).normal(size=(5, width)) * 8 / width**0.5
    logits = 3 * np.eye(4)[clusters % 4] + 1.5 * generator.normal(size=(len(clusters), 4))
    features = centres[clusters] + generator.normal(size=(len(clusters), width))
    parts = [pd.DataFrame(logits, columns="logit_" + CLASSES)]
    return pd.concat([*parts, pd.DataFrame(features).add_prefix("feature_")], axis=1).assign(
        **columns
    )


def seen(count):
    return np.arange(count) % 4


def fitted(clusters, width=16):
    return Monitor.fit(reference=rows(clusters, 0, width, label=CLASSES[clusters]))


@pytest.fixture(scope="module")
def monitor():
    return fitted(seen(800))


@pytest.mark.parametrize("others, new, width", [(470, 30, 16), (9000, 1000, 16), (450, 50, 500)])
def test_a_new_cluster_is_one_group_with_its_rows(others, new, width):
    log = rows(np.r_[seen(others), [NEW] * new], width=width)
    ((group,),) = fitted(seen(800), width).check(log)["new_groups"]
    assert np.mean(np.array(group["rows"]) >= others) > 0.9
    assert group["size"] == approx(new, rel=0.15) and group["called"] == "<b>a"


@pytest.mark.parametrize(
    "reference, batch, width",
    [
        (seen(800), [2] * 300, 16),
        (np.r_[seen(40), [0] * 700], [3] * 300, 16),
        (seen(200), seen(300), 384),
    ],
    ids=["one class", "a rare class takes over", "more features than reference rows"],
)
def test_seen_inputs_make_no_group_in_any_mix(reference, batch, width):
    log = rows(np.tile(batch, 10), width=width, day=np.arange(3000) // 300)
    assert not fitted(reference, width).check(log, "day")["new_groups"].any()


def test_near_copies_are_a_group_only_if_the_log_does_not_tie_them(monitor):
    log = rows(seen(300), group=range(300)).iloc[np.r_[:300, [7] * 60]]
    assert not monitor.check(log)["new_groups"][0]
    (group,) = monitor.check(log.drop(columns="group"))["new_groups"][0]
    assert {*group["rows"][:61]} == {7, *range(300, 360)}


def test_outputs_that_repeat_in_the_reference_too_make_no_group():
    def coarse(table):
        return 3.0 * (table.filter(like="logit_") > 2) - 1

    reference = coarse(rows(seen(1000), 0)).assign(label=CLASSES[seen(1000)])
    found = Monitor.fit(reference=reference).check(coarse(rows(seen(1000))))
    assert found["groups_from"][0] == "logits" and not found["new_groups"][0]


@pytest.mark.parametrize(
    "bad_days, opening",
    [
        ([1, 3], "The alarms began in “1” and continue in the last batch, “3”: 2 of the 3"),
        ([1, 2], "The alarms began in “1” and stopped after “2”"),
        ([3], "The alarms began in the last batch, “3”."),
        ([2], "There was an alarm in “2”, and none since."),
        ([], "There is no clear sign"),
    ],
)
def test_the_verdict_opens_with_the_course_of_the_alarms(monitor, bad_days, opening):
    days = [np.r_[seen(160), [NEW] * 40 if day in bad_days else seen(40)] for day in range(4)]
    log = rows(np.concatenate(days), day=np.arange(800) // 200)
    assert " ".join(as_text(monitor, monitor.check(log, "day")).split()).startswith(opening)


@pytest.mark.parametrize(
    "column, value, shown",
    [
        ("path", "photo.png", "data:image/jpeg"),
        ("path", "log.csv", "<li>log.csv</li>"),
        ("text", "<script>hello", "<li>&lt;script&gt;hello</li>"),
    ],
)
def test_the_report_shows_a_groups_own_rows_and_then_the_command(
    monitor, tmp_path, column, value, shown
):
    Image.new("RGB", (9, 9)).save(tmp_path / "photo.png")
    log = rows(np.r_[seen(260), [NEW] * 40], **{column: ["other"] * 260 + [value] * 40})
    log.to_csv(path := tmp_path / "log.csv", index=False)
    page = as_html(monitor, monitor.check(path), [path], Batching(), "check 'a&b'")
    parts = ["data:image/png", "“&lt;b&gt;a”", shown, "check &#39;a&amp;b&#39; --to-label 100"]
    assert sorted(parts, key=page.index) == parts and page.count(shown) == 8
    assert "<script>" not in page and "<li>other" not in page
