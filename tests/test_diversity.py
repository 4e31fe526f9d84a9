import numpy as np
import pandas as pd
from pytest import approx
from scipy import stats

from helpers import predictions
from subtype_shift.analysis import diversity
from subtype_shift.analysis.gaps import split_metrics
from subtype_shift.study.tidy import supertypes_of


def supertypes(counts, seed=0):
    generator = np.random.default_rng(seed)
    noise = generator.random((4, len(counts)))
    table = pd.DataFrame(
        noise.T, columns=["overconfidence", "seen_accuracy", "dispersion", "margin"]
    )
    return table.assign(seen_subtypes=counts, overconfidence=noise[0] / 4 + np.power(counts, -0.5))


def test_regression_against_partialling_out():
    table = supertypes([1, 2, 3, 4] * 5)

    def residual(values):
        return values - np.polyval(
            np.polyfit(table["seen_accuracy"], values, 1), table["seen_accuracy"]
        )

    line = stats.linregress(
        residual(table["seen_subtypes"] ** -0.5), residual(table["overconfidence"])
    )
    expected = [line.slope, line.slope / line.stderr * np.sqrt(17 / 18)]
    assert diversity.regression(table).loc["inverse_root"].tolist() == approx(expected)


def test_triage_shares_ties_at_the_cut():
    table = pd.DataFrame({"seen_subtypes": [9, 2, 2, 1], "overconfidence": [0.0, 0.2, 0.6, 1.0]})
    assert diversity.triage(table) == approx((0 + 0.4) / 2)


def test_a_constant_count_leaves_the_statistics_undefined():
    table = supertypes([3] * 20)
    assert diversity.regression(table).isna().all(axis=None) and np.isnan(diversity.triage(table))
    assert np.isnan(diversity.spearman(table, "seen_subtypes")).all()


def test_correcting_the_prior_removes_exactly_the_prior():
    knows_only_the_prior = predictions(np.log([[0.8, 0.2]]), [0])
    assert diversity.prior_corrected(knows_only_the_prior, [400, 100]).confidence == approx([0.5])


def test_paired_change_is_a_paired_t_interval():
    before, after = supertypes([1] * 12), supertypes([4] * 12, seed=1)
    test = stats.ttest_rel(after["overconfidence"], before["overconfidence"])
    change = diversity.paired_change(before, after[::-1])
    assert change[["low", "high"]].tolist() == approx(list(test.confidence_interval()))


def test_supertypes_average_to_the_balanced_metrics(shared_study):
    (run,) = shared_study.runs()
    table, whole = supertypes_of(run), split_metrics(run.unseen)
    assert table["overconfidence"].mean() == approx(whole["confidence"] - whole["accuracy"])
    assert (table["seen_subtypes"] == 3).all()
