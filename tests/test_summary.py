"""What the first page says was reproduced, and the shipped runs that it draws."""

import pandas as pd
import pytest

from subtype_shift.scorecard import paper, summary
from subtype_shift.scorecard.findings import FAILS, FINDINGS, HOLDS, UNCLEAR
from subtype_shift.study import Study, shipped


@pytest.mark.parametrize(
    ("tests", "standing", "least"),
    [
        ([("reproduction", HOLDS), ("extension", FAILS)], summary.REPRODUCED, 0),
        ([("extension", HOLDS), ("reproduction", UNCLEAR)], summary.MIXED, 1),
        ([("reproduction", HOLDS), ("reproduction", FAILS)], summary.CONTRADICTED, 0),
        ([("extension", HOLDS), ("synthetic", HOLDS)], summary.EXTENSION_ONLY, 0),
        ([("scaled down", HOLDS)], summary.EXTENSION_ONLY, 0),
    ],
)
def test_only_a_reproduction_reproduces_a_finding(tests, standing, least):
    judged = pd.DataFrame(tests, columns=["evidence", "verdict"])
    judged = judged.assign(
        finding=FINDINGS[0].statement, value=judged.index, digits=None, baseline=1
    )
    first, *others = summary.summarise(judged).itertuples()
    assert (first.standing, first.least) == (standing, least)
    assert [each.standing for each in others] == [summary.NOT_RUN] * 9


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{confidence_gap}", "2 to 16"),
        ("{confidence_gap on cifar100} and {diversity_rho}", "7.2 to 12.4 and −0.82"),
        ("{binning_difference}", "at most 0.7"),
        ("{pretrained_calibration_gap minus calibration_gap on imagenet25}", "−6.4"),
    ],
)
def test_the_papers_numbers_are_filled_in(template, expected):
    assert paper.with_numbers(template) == expected


def test_the_papers_points_are_its_table_6():
    values = paper.single_values("accuracy_gap", "confidence_gap")
    assert values.loc["cifar100", "alexnet"].tolist() == [34.8, 7.2]
    assert len(values) == 12


def test_a_baseline_is_ranged_over_the_same_runs_as_the_estimate():
    judged = pd.DataFrame(
        {"evidence": ["reproduction", "reproduction", "extension"], "baseline": [0.4, 0.3, 0.1]}
    ).assign(finding=FINDINGS[0].statement, verdict=HOLDS, value=0.1, digits=None)
    first = summary.summarise(judged).iloc[0]
    assert (first["least baseline"], first["most baseline"]) == (0.3, 0.4)


def test_each_of_the_five_architectures_learnt():
    runs = shipped.five_architectures().runs()
    assert len(runs) == 5 and not any(run.scaled_down for run in runs)
    assert min(run.seen.weights @ run.seen.correct for run in runs) >= 0.45


def test_the_other_architectures_join_only_the_shipped_ones():
    cifar, five = Study().runs(), shipped.five_architectures().runs()
    assert shipped.with_five_architectures(cifar) == cifar
    assert shipped.with_five_architectures([*cifar, five[1]]) == [
        *cifar,
        five[1],
        five[0],
        *five[2:],
    ]


def test_every_model_is_listed_once():
    names = [(run.source, run.title) for run in shipped.every_model()]
    assert len(set(names)) == len(names) == 6 + 6 + 3
