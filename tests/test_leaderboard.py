"""The leaderboard: the published one, and a user's further rows."""

import json

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn.metrics import roc_auc_score

from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.analysis.gaps import split_metrics
from subtype_shift.cli import main
from subtype_shift.jobs.work import train
from subtype_shift.locations import PROJECT
from subtype_shift.remedies.leaderboard import Leaderboard
from subtype_shift.report.text import points
from subtype_shift.study import Study
from subtype_shift.study.shipped import read_result

MINE = """
from dataclasses import replace
import torch.nn.functional as F
def brier(logits, labels):
    return (logits.softmax(1) - F.one_hot(labels, logits.shape[1])).square().sum(1).mean()
def halved(val): return lambda split: replace(split, logits=split.logits / 2)
def first_logit(val): return lambda split: split.logits[:, 0]
def length(features, labels): return lambda rows: (rows ** 2).sum(1)
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rivals.py").write_text(MINE)


@pytest.fixture(scope="module")
def published():
    return Leaderboard(Study())


def test_the_published_leaderboard_is_whole_and_its_stored_metrics_are_the_runs(published):
    assert not published.lacking and [run.record.split.seed for run in published.runs] == [3, 4, 5]
    keys = ["method", "split_seed", "metric", "split"]
    both = published.estimates.merge(read_result("leaderboard", "estimates"), on=keys)
    live = both[both["method"].isin(["none", "temperature", "novelty_temperature"])]
    assert len(live) > 100
    assert live["value_x"].to_numpy() == approx(live["value_y"].to_numpy(), abs=3e-3)  # of float16


def test_a_difference_is_paired_over_the_splits(published):
    worse = published.estimates.query("metric == 'worse_ece'")
    worse = worse.pivot(index="split_seed", columns="method", values="value")
    means = published.means.query("metric == 'worse_ece_change'").set_index("method")
    for name in ("stand_in_temperature", "mixup+none"):  # measured here, and stored
        expected = stats.ttest_rel(worse[name], worse["temperature"]).confidence_interval()
        assert means.loc[name, ["low", "high"]].tolist() == approx(list(expected), abs=2e-3)


def test_the_readme_quotes_it(published):
    worse = published.means.query("metric == 'worse_ece'").set_index("method")["value"]
    before, after = map(points, worse[["temperature", "second_opinion"]])
    assert f"from {before} points to {after}" in " ".join(
        (PROJECT / "README.md").read_text().split()
    )


def test_stored_metrics_are_not_shown_under_other_settings(mine):
    one = Study(cheap_model="resnet9_fast", split_seed=3, resamples=20)
    other = Leaderboard(one.varied(unseen_share=0.2, loss="rivals:brier", scores="rivals:length"))
    assert "second_opinion" in other.lacking and "mixup+none" not in other.lacking
    assert other.lacking["rivals:brier+none"].endswith(
        "-p loss rivals:brier -p models resnet9_fast"
    )
    assert "needs a checkpoint" in other.lacking["rivals:length"]
    assert "mixup+none" in Leaderboard(one.varied(bins=10)).lacking


def test_a_users_loss_calibrator_and_scores_are_further_rows(study, mine, tmp_path, capsys):
    study = study.varied(epochs=1, split_seeds=[0, 1])
    plain, theirs = train(study), train(study.varied(loss="rivals:brier"))
    own = {"loss": "rivals:brier", "calibrators": "rivals:halved"}
    own["scores"] = "rivals:first_logit,rivals:length"
    (tmp_path / "p.yml").write_text(study.varied(**own).model_dump_json())
    assert main(["remedies", "-f", "p.yml", "--json", "--latex", "board.tex"]) == 0
    rows = {row["method"]: row for row in json.loads(capsys.readouterr().out)}

    def ece(runs):
        scaled = (Temperature.fit(run.predictions("seen_val"))(run.unseen) for run in runs)
        return np.mean([split_metrics(split)["ece"] for split in scaled])

    found = rows["rivals:brier+temperature"]["ece_change_unseen"]
    assert found == approx(ece(theirs) - ece(plain))
    ranks = [roc_auc_score(r.unseen.correct, -r.unseen.logits[:, 0]) for r in plain]
    assert rows["rivals:first_logit"]["failure_auroc_unseen"] == approx(np.mean(ranks))
    assert rows["rivals:length"]["ece_seen"] is None and not rows["rivals:length"]["unavailable"]
    latex = (tmp_path / "board.tex").read_text()
    assert all(name in latex for name in ("rivals:brier + T", "rivals:halved", "rivals:length"))
    assert main(["remedies", "-f", "p.yml", "--calibrator", "c.json"]) == 1
    assert "one run" in capsys.readouterr().err
