"""What the first page and the README say we found, and the shipped runs behind it."""

import pytest
from scipy import stats

from subtype_shift.analysis.gaps import HEADLINE, HEADLINE_GAPS, estimate_metrics
from subtype_shift.locations import PROJECT
from subtype_shift.report.text import points
from subtype_shift.scorecard import claims, findings, judge_findings
from subtype_shift.scorecard.findings import FAILS, FINDINGS, HOLDS, UNCLEAR
from subtype_shift.study import Study
from subtype_shift.study.shipped import shipped_runs
from subtype_shift.study.tidy import collect


@pytest.mark.parametrize(
    ("tests", "standing"),
    [
        ([("reproduction", HOLDS), ("extension", FAILS)], findings.REPRODUCED),
        ([("extension", HOLDS), ("reproduction", UNCLEAR)], findings.MIXED),
        ([("reproduction", HOLDS), ("reproduction", FAILS)], findings.CONTRADICTED),
        ([("extension", HOLDS), ("synthetic", HOLDS)], findings.EXTENSION_ONLY),
        ([("scaled down", HOLDS)], findings.EXTENSION_ONLY),
        ([], findings.NOT_RUN),
    ],
)
def test_only_a_reproduction_reproduces_a_finding(tests, standing):
    assert findings.standing([{"evidence": e, "verdict": v} for e, v in tests]) == standing


def test_every_shipped_experiment_is_judged_once_over_its_splits(monkeypatch):
    monkeypatch.setattr(findings, "FINDINGS", [FINDINGS[0], FINDINGS[3]])
    judged = judge_findings(Study(resamples=20)).set_index(["finding", "benchmark", "model"])
    gaps, excess = (judged.loc[finding.statement] for finding in findings.FINDINGS)
    assert gaps.index.is_unique
    summarised = 2 * 9  # each text model has nine more splits, of which only the metrics are kept
    assert gaps["splits"].sum() == summarised + sum(r.spec.seed == 0 for r in shipped_runs("all"))
    splits = gaps.loc["CIFAR-100", "splits"]
    assert splits[["AlexNet", "AlexNet (epochs = 160)", "DINOv2"]].tolist() == [10, 3, 3]
    on_cifar = excess.loc["CIFAR-100"]
    assert {"DINOv2", "Pretrained ResNet-18", "Pretrained ResNet-50"} < set(on_cifar.index)
    for model in ("AlexNet", "ResNet-18"):
        assert on_cifar.loc[model, ["splits", "verdict"]].tolist() == [8, HOLDS]


def test_each_of_the_five_architectures_learnt():
    runs = shipped_runs("architectures")
    assert len(runs) == 5 and all(run.comparable and run.spec.recipe.size == 224 for run in runs)
    assert min(run.seen.weights @ run.seen.correct for run in runs) >= 0.45
    found = collect(runs, lambda run: estimate_metrics(run.seen, run.unseen, ["ece"], resamples=0))
    gaps = found.query("split == 'gap'").set_index("model")["value"]
    assert gaps.idxmin() == "ViT-B/16" and gaps.min() > 0.15


def test_chapters_show_ten_splits_and_the_five_architectures():
    ten = Study(split_seeds=range(10)).runs()
    assert Study().runs_to_show() == [*ten, *shipped_runs("architectures")]
    assert Study(split_seeds=[1]).runs_to_show()[:-5] == ten[2:4]
    tiny = Study(benchmark="tiny-imagenet")
    assert tiny.runs_to_show() == [*tiny.runs(), *ten]


@pytest.mark.parametrize("model", ["alexnet", "resnet18"])
def test_the_readmes_headline_is_what_the_shipped_runs_give(model):
    runs, readme = Study(models=[model], split_seeds=range(10)).runs(), PROJECT / "README.md"
    found = collect(runs, lambda run: estimate_metrics(run.seen, run.unseen, resamples=0))
    values = found.pivot(index="split_seed", columns=["split", "metric"], values="value")
    cells = [points(values["seen", "accuracy"].mean())]
    for gaps in (values["gap", name] for name in HEADLINE):
        ends = stats.ttest_1samp(gaps, 0).confidence_interval()
        cells.append("{} [{}, {}]".format(*map(points, [gaps.mean(), *ends])))
    printed = claims().set_index(["benchmark", "model", "quantity"])["paper"]
    theirs = [printed["CIFAR-100", runs[0].title, f"{gap}_gap"] for gap in HEADLINE_GAPS]
    assert f"| {runs[0].title}, ours | {' | '.join(cells)} |" in readme.read_text()
    assert f"| {runs[0].title}, the paper | | {' | '.join(theirs)} |" in readme.read_text()
