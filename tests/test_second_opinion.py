"""The second opinion: on two models' outputs, on a user's tables, and on the shipped runs."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.spatial.distance import cdist
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from helpers import logits_of, predictions, random_predictions
from subtype_shift.analysis.calibration import ece
from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.data.folds import assign_folds
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.remedies import signals
from subtype_shift.remedies.comparison import Comparison
from subtype_shift.remedies.methods import SECOND_OPINION
from subtype_shift.remedies.second_opinion import SecondOpinion
from subtype_shift.remedies.stand_ins import Outputs
from subtype_shift.study import Study
from subtype_shift.tables import read_outputs


def fold_and_opinion():
    fold = Outputs(*(random_predictions(n, 600, skill=s) for n, s in enumerate((2, 2, 0.7))))
    generator = np.random.default_rng(9)

    def opinion(split):
        truth = np.eye(len(split.classes))[split.labels]
        return replace(split, logits=generator.normal(2 * truth), scores={"far": split.top_logit})

    return fold, Outputs(*map(opinion, fold))


def test_it_is_scikit_learns_logistic_regression_and_can_be_saved(tmp_path):
    fold, opinion = fold_and_opinion()
    both = Outputs(*(replace(a, opinion=b) for a, b in zip(fold, opinion, strict=True)))
    SecondOpinion.fit(both.val, folds=[both], unseen_share=0.3, corrected=False).save(
        tmp_path / "a"
    )

    def inputs(side):
        answers = np.arange(600), fold[side].predicted
        scaled = (Temperature.fit(model.val)(model[side]) for model in (fold, opinion))
        odds = [logit(np.exp(each.log_probabilities[answers])) for each in scaled]
        ranks = signals.signals(opinion[side], opinion.val, ["far"])
        return np.column_stack([*odds, ranks])

    oracle = LogisticRegression(C=1 / (2 * signals.RIDGE), fit_intercept=False, tol=1e-10)
    mass = np.r_[0.7 * fold.seen.weights, 0.3 * fold.unseen.weights]
    oracle.fit(np.r_[inputs(1), inputs(2)], np.r_[fold.seen.correct, fold.unseen.correct], mass)
    expected = oracle.predict_proba(inputs(2))[:, 1].clip(1 / len(fold.val.classes))
    found = SecondOpinion.load(tmp_path / "a")(both.unseen)
    assert found.confidence == approx(expected, abs=2e-3)
    with pytest.raises(SubtypeShiftError, match="not of the same rows"):
        SecondOpinion.load(tmp_path / "a")(fold.unseen, opinion.seen)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("classes", [2, 3, 20])
def test_no_answer_changes_and_the_ranking_survives_the_floor(classes):
    generator = np.random.default_rng(0)
    logits = generator.normal(0, 9, (300, classes))
    logits[0], logits[1, 1:] = 0, -np.inf  # a tie, and a certainty
    split = predictions(logits, np.zeros(300, int))
    opinion = replace(split, logits=generator.normal(0, 2, logits.shape))
    follows = SecondOpinion([], np.array([0.0, 1, 0]), np.ones(2), np.empty((0, 0)))
    found, support = follows(split, opinion), opinion.log_probabilities[range(300), split.predicted]
    assert (found.predicted == split.predicted).all() and np.isfinite(found.logits).all()
    assert found.confidence == approx(np.exp(support).clip(1 / classes), abs=0.01 / classes)
    assert (found.log_odds.argsort() == support.argsort()).all()


def tables(classes=("pear", "fig", "Apple")):
    """The network guesses on two rows in five, as sure as ever. The features know the class."""
    generator, count = np.random.default_rng(0), len(classes)
    labels, kinds = generator.integers(count, size=1200), generator.integers(3, size=1200)
    centres = generator.normal(0, 0.5, (count, 3, 12)) + 3 * np.eye(count, 12)[:, None]
    guess = np.where(generator.random(1200) < 0.4, generator.integers(count, size=1200), labels)
    logits = generator.normal(3 * np.eye(count)[guess], 0.3)
    rows = pd.DataFrame(generator.normal(centres[labels, kinds])).add_prefix("feature_")
    rows = rows.join(pd.DataFrame(logits, columns=list(classes)).add_prefix("logit_"))
    rows = rows.assign(
        label=np.array(classes)[labels], subtype=[f"s{n}" for n in 3 * labels + kinds]
    )
    folds = assign_folds(rows["label"][:800], rows["subtype"][:800], None, 3, 0).join(
        rows, on="row"
    )
    return folds, rows[:1000].assign(split=["train"] * 800 + ["seen_val"] * 200), rows[1000:]


@pytest.mark.parametrize("classes", [("pear", "fig", "Apple"), ("yes", "no")])
def test_a_users_features_find_the_errors_in_any_order_of_columns(tmp_path, classes):
    folds, reference, live = tables(classes)
    SecondOpinion.fit(reference.iloc[:, ::-1], folds=folds).save(tmp_path / "opinion.json")
    loaded = SecondOpinion.load(tmp_path / "opinion.json")
    found = loaded.apply(live.drop(columns=["label", "subtype"]))
    answers = logits_of(live).argmax(axis=1)
    assert (found.argmax(axis=1) == answers).all()
    assert roc_auc_score(np.array(classes)[answers] == live["label"], found.max(axis=1)) > 0.9
    assert loaded.apply(live.iloc[:, ::-1])[:, ::-1] == approx(found)
    for dropped, message in {
        "feature_3": "feature columns",
        f"logit_{classes[0]}": "each of",
    }.items():
        with pytest.raises(SubtypeShiftError, match=message):
            loaded.apply(live.rename(columns={dropped: f"{dropped}x"}).drop(columns="label"))


@pytest.mark.parametrize("cut", [0.5, 0.05])
def test_it_keeps_a_calibrated_model_of_rare_positives_calibrated(cut):
    """The model's logit is the true log-odds of 5% positives. The features say no more than it."""
    generator = np.random.default_rng(0)
    labels, kinds = generator.random(15_000) < 0.05, generator.integers(3, size=15_000)
    signal = generator.normal(1.5 * labels)
    rows = pd.DataFrame({"feature_a": signal, "feature_b": generator.normal(kinds)})
    rows = rows.assign(logit_no=0.0, logit_yes=1.5 * signal - 1.125 + logit(0.05))
    rows = rows.assign(label=np.where(labels, "yes", "no"), subtype=3 * labels + kinds)
    rows["prediction"] = np.where(rows["logit_yes"] > logit(cut), "yes", "no")
    folds = assign_folds(rows["label"][:6000], rows["subtype"][:6000], None, 3, 0).join(
        rows, on="row"
    )
    reference = rows[:8000].assign(split=["train"] * 6000 + ["seen_val"] * 2000)
    found = SecondOpinion.fit(reference, folds=folds).apply(rows[8000:])
    assert ece(found.max(axis=1), found.argmax(axis=1) == labels[8000:]) < 0.02
    assert found[:, 1].mean() == approx(0.05, abs=0.015)


def test_the_heads_novelty_is_the_relative_distance_and_test_rows_are_not_fitted_on():
    folds, reference, live = tables()
    fitted = SecondOpinion.fit(reference, folds=folds)
    names = [f"feature_{name}" for name in fitted.head.feature_names]
    train, queries = reference[:800], live[names].to_numpy()
    groups = train.groupby("subtype")[names]
    near, far = (
        cdist(queries, centres, "mahalanobis", VI=np.linalg.inv(spread.cov())).min(axis=1) ** 2
        for centres, spread in [
            (groups.mean(), train[names] - groups.transform("mean")),
            (train[names].mean().to_numpy()[None], train[names]),
        ]
    )
    opinion = fitted.head.beside(read_outputs(live).unlabelled(), queries).opinion
    assert opinion.scores["relative_subtype_mahalanobis"] == approx(near - far, abs=0.4)
    more = pd.concat([reference, live.assign(split="test_unseen", subtype="new")])
    assert (SecondOpinion.fit(more, folds=folds).apply(live) == fitted.apply(live)).all()


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda t: t.query("split != 'train'"), "train is empty"),
        (lambda t: t.query("split != 'train' or label != 'fig'"), "train rows of every class"),
        (lambda t: t.drop(columns="feature_0"), "different feature columns"),
        (lambda t: t.drop(columns=t.filter(like="feature_").columns), "feature_<name>"),
        (lambda t: t.assign(**dict.fromkeys(t.filter(like="feature_"), 1.0)), "do not vary"),
    ],
)
def test_a_table_that_cannot_give_a_second_opinion_says_why(damage, message):
    folds, reference, _ = tables()
    with pytest.raises(SubtypeShiftError, match=message):
        SecondOpinion.fit(damage(reference), folds=folds)


def test_without_the_backbones_runs_the_comparison_gives_their_command():
    comparison = Comparison(Study(split_seed=1, opinion_backbone="resnet50.a1_in1k"))
    reason = comparison.lacking(SECOND_OPINION)
    assert "-p controls second_opinion -p opinion_backbone resnet50.a1_in1k" in reason
    assert "-p split_seed 1" in reason and comparison.recommended != SECOND_OPINION
