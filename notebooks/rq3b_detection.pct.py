# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-all
#     notebook_metadata_filter: kernelspec,-jupytext.text_representation.jupytext_version
#     text_representation:
#       extension: .py
#       format_name: percent
#       format_version: '1.3'
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # RQ3b: can inputs of unseen subtypes be flagged?
#
# A model predicts **supertypes**, such as *fish*, and trains on only some of their **subtypes**:
# trout may be *seen* in training, and shark *unseen*. On unseen subtypes [its accuracy falls much
# further than its confidence](rq1_calibration.ipynb), the probability that it gives to its answer.
#
# If we could tell which inputs are of unseen subtypes, we could pass them to a person, or [lower
# their confidence](rq3a_recalibration.ipynb). A **novelty score** is a number for each input that
# should be higher when the input is unlike the training data. [The paper that we
# reproduce](../site/introduction.qmd) tries three standard ones, in the second part of its third
# research question (RQ3b).
#
# | Score | An input looks novel when |
# |---|---|
# | Maximum softmax probability, MSP (Hendrycks and Gimpel 2017) | Its largest probability is low |
# | Energy (Liu et al. 2020) | All of its logits (the class scores before the softmax) are low |
# | Mahalanobis distance (Lee et al. 2018) | Its features (the inputs to the model's last layer) are far from every supertype's mean in training |
#
# The paper reports that they separate unseen from seen subtypes only weakly, and that Mahalanobis
# does slightly *worse* than chance. It tests that on four large benchmarks, made from ImageNet and
# iNaturalist. So **on CIFAR-100 this page is an extension**: it tests the idea, but cannot confirm
# the paper's result. Tables carry [the paper's numbering](../site/map.qmd).

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset
models = ["alexnet", "resnet18"]  # the networks to compare
split_seed = 0  # draws the seen and the unseen subtypes
seed = 0  # the training seed
scores = []  # your own novelty scores, as import paths such as "mine:fit"; see docs/extending.md
calibrators = []  # your own calibrators, for Table 10
bins = 15  # how many confidence bins ECE uses
resamples = 1000  # bootstrap resamples behind each 95% interval

# %%
import numpy as np
import pandas as pd
import seaborn as sns

from subtype_shift.analysis.calibrators import Temperature, VectorScaling
from subtype_shift.analysis.detection import estimate_detection, novelty_scores
from subtype_shift.analysis.gaps import change_in_gaps, estimate_metrics
from subtype_shift.analysis.ranking import auroc
from subtype_shift.analysis.recalibration import estimate_recalibration
from subtype_shift.predictions import Predictions
from subtype_shift.report.display import banner, by_model, say, table
from subtype_shift.report.figures import THEME, finish
from subtype_shift.report.text import escape, estimate, label, listed, points
from subtype_shift.runs import Run
from subtype_shift.scorecard import beside_paper
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.shipped import shipped_runs
from subtype_shift.study.tidy import RUN, collect

sns.set_theme(**THEME)
study = notebook_study(globals())
runs = study.runs_to_show()
# Each run's predictions on seen and on unseen subtypes, with any novelty scores of your own.
test_splits = {
    run: (study.predictions(run, "test_seen"), study.predictions(run, "test_unseen"))
    for run in runs
}
banner(runs)

# %% [markdown]
# ## Novelty AUROC: a worked example
#
# **Novelty AUROC** (area under the ROC curve) is the chance that an unseen image scores higher than
# a seen one, with a tie counted as half. At 0.5 the score knows nothing, and at 1 it is perfect. It
# is not [failure AUROC](rq1_calibration.ipynb), which compares right and wrong answers within one
# test set. Here it is by hand, from the made-up scores of three seen and three unseen images.

# %%
# | code-fold: show
on_seen, on_unseen = np.array([1, 2, 4]), np.array([2, 3, 5])

wins = (on_unseen[:, None] > on_seen) + 0.5 * (on_unseen[:, None] == on_seen)
assert np.isclose(wins.mean(), auroc(np.r_[on_seen, on_unseen], positive=np.arange(6) >= 3))
say(f"The unseen image wins {wins.sum()} of the {wins.size} pairs: an AUROC of {wins.mean():.3f}.")

# %% [markdown]
# ## Table 3: MSP, energy and Mahalanobis on real models
#
# An alarm needs a threshold. We set it where 5% of seen images would be flagged, which is a **false
# positive rate** (FPR) of 5%. The share of unseen images that it flags is the **true positive
# rate** (TPR). Every supertype counts equally, and the brackets hold [95%
# intervals](intervals.ipynb).
#
# A score could also look useful merely by noticing mistakes, since the model makes more of them on
# unseen subtypes. So we also measure the AUROC on *right answers only*, the seen and unseen images
# that the model classifies correctly.
#
# In the [shipped runs](../site/introduction.qmd#the-benchmarks), MSP and energy are weak, and
# Mahalanobis is near chance. MSP and energy do about as well or better on
# right answers, so their signal does not come from mistakes alone.


# %%
def available_scores(run: Run, rows: pd.DataFrame) -> pd.DataFrame:
    """Drop energy for a run imported as probabilities: it needs the original logits."""
    has_logits = not (run.imported and run.record.imported.probabilities)
    return rows if has_logits else rows.query("score != 'energy'")


table_3 = collect(
    runs,
    lambda run: available_scores(
        run, estimate_detection(*test_splits[run], study.resamples_for(run))
    ),
)
caption = "Table 3. Telling unseen subtypes from seen ones, with 95% intervals. TPR is in percent."
table(table_3, caption, columns="metric", points=True)


# %%
# | label: score-distributions
# | fig-alt: "For each model and score, a histogram for seen subtypes and one for unseen subtypes,
# |   with the alarm's threshold. Table 3 measures their overlap."
def histograms(run: Run) -> pd.DataFrame:
    sides = dict(zip(["seen", "unseen"], test_splits[run], strict=True))
    values = {side: novelty_scores(split) for side, split in sides.items()}
    frames = []
    for name, seen_values in values["seen"].items():
        # MSP's score is minus infinity where the largest probability is exactly 1.
        pooled = np.nan_to_num(np.r_[seen_values, values["unseen"][name]], neginf=-1e3)
        edges = np.histogram_bin_edges(pooled, 30, tuple(np.quantile(pooled, [0.005, 0.995])))
        alarm = np.quantile(seen_values, 0.95, weights=sides["seen"].weights, method="inverted_cdf")
        for side, split in sides.items():
            share, _ = np.histogram(values[side][name], edges, weights=split.weights)
            # The outline starts and ends at zero, so that the outer bins are drawn in full.
            frame = pd.DataFrame({"edge": np.r_[edges[0], edges], "share": np.r_[0, share, 0]})
            frames.append(frame.assign(score=name, split=side, alarm=alarm))
    return available_scores(run, pd.concat(frames))


distributions = collect(study.runs(), histograms)
grid = sns.relplot(
    distributions,
    kind="line",
    x="edge",
    y="share",
    hue="split",
    style="split",
    units="repeat",  # a line for each split seed and training seed
    estimator=None,
    sort=False,
    drawstyle="steps-post",
    row="model",
    col="score",
    height=2.4,
    aspect=1,
    facet_kws={"sharex": False},
)
for row in distributions.drop_duplicates(["model", "score", "repeat"]).itertuples():
    grid.axes_dict[row.model, row.score].axvline(row.alarm, color="grey", ls=":", label="5% FPR")
grid.set_axis_labels("Novelty score", "Images (%)")
finish(grid, distributions["benchmark"], percent="y")

# %% [markdown]
# Each panel shows how one score is distributed on the first split, without the outer 0.5% at each end. MSP is plotted
# as log((1 − *p*)/*p*), where *p* is the largest probability, so that further right is more novel.
# An alarm flags the images to the right of the dotted line. In the shipped runs the two histograms
# mostly overlap, so no threshold separates them.
#
# ## Table 10: recalibration and detection across architectures
#
# This table puts each score's AUROC beside the results of
# [recalibration](rq3a_recalibration.ipynb). The expected calibration error (ECE) is the average
# mismatch between confidence and accuracy, and the **calibration gap** is its rise from seen to
# unseen subtypes. A **calibrator**, such as temperature or vector scaling, adjusts a trained
# model's probabilities, and is fitted on seen subtypes.
#
# For the shipped runs, the Tiny-ImageNet rows are [the paper's five architectures](training.ipynb),
# at 224 px. Each keeps a gap after recalibration, and none detects unseen subtypes well.
# Mahalanobis is a little below chance for AlexNet and both ResNets, as for the paper's ResNet-50,
# and a little above for ViT-B/16 and ConvNeXt-T.


# %%
fits = {
    "none": lambda validation: Temperature(1.0),
    "temperature": Temperature.fit,
    "vector": VectorScaling.fit,
    **study.own_calibrators(),
}


def gaps_after_recalibration(run: Run) -> pd.DataFrame:
    fitted = {name: fit(run.predictions("seen_val")) for name, fit in fits.items()}
    found = estimate_recalibration(fitted, run.seen, run.unseen, study.bins, resamples=0)
    found = found.query("metric == 'ece' and split == 'gap'")
    return found.assign(metric="gap", method=found["calibrator"])


aurocs = table_3.query("metric == 'novelty_auroc'").rename(columns={"score": "method"})
gaps = collect([run for run in runs if run.has_split("seen_val")], gaps_after_recalibration)
# RUN lists the columns that name a run: its benchmark, model and seeds.
table_10 = pd.concat([aurocs, gaps])[[*RUN, "metric", "method", "value"]]
table_10["method"] = table_10["method"].map(label)
caption = (
    "Table 10. Novelty AUROC, and the calibration gap under each calibrator in percentage points."
)
table(table_10, caption, columns=["metric", "method"], points=True)

# %% [markdown]
# ## Is the vision transformer's gap the largest?
#
# The paper's Appendix H says that its vision transformer, ViT-B/16, has the largest calibration gap
# of the five on its three ImageNet benchmarks, before and after temperature scaling. We test that
# on the five shipped Tiny-ImageNet runs, whichever models the parameters name. We subtract
# ViT's gap from each other model's, so the claim needs every difference to be negative. The
# intervals compare the models on the same random redraws of the test images.


# %%
five = shipped_runs("architectures")
vit = next(run for run in five if run.title == "ViT-B/16")
calibrator_of = {  # for each column of differences
    "calibration gap minus ViT's": "none",
    "that difference after temperature scaling": "temperature",
}


def calibrated(run: Run, calibrator: str) -> tuple[Predictions, Predictions]:
    calibrate = fits[calibrator](run.predictions("seen_val"))
    return calibrate(run.seen), calibrate(run.unseen)


def beside_vit(run: Run) -> pd.DataFrame:
    """Estimate the columns of one run's row in the table."""
    found = {}
    if run != vit:
        for name, calibrator in calibrator_of.items():
            pair = calibrated(vit, calibrator), calibrated(run, calibrator)
            change = change_in_gaps(*pair, study.bins, study.resamples)
            found[name] = change.query("metric == 'ece'")
    own = estimate_metrics(run.seen, run.unseen, ["accuracy", "ece"], study.bins, study.resamples)
    found["calibration gap"] = own.query("metric == 'ece' and split == 'gap'")
    found["accuracy gap"] = own.query("metric == 'accuracy' and split == 'gap'")
    found["seen accuracy"] = own.query("metric == 'accuracy' and split == 'seen'")
    columns = ["value", "low", "high"]
    return pd.concat(rows[columns].assign(metric=name) for name, rows in found.items())


architectures = collect(five, beside_vit)

# %%
caption = "The five architectures on Tiny-ImageNet, in percentage points, with 95% intervals."
table(architectures, caption, columns="metric", points=True)

# %%
lines = []
for name, when in zip(calibrator_of, ["As trained", "After temperature scaling"], strict=True):
    rows = architectures[architectures["metric"] == name].set_index("model")
    larger, smaller = rows.query("low > 0").index, rows.query("high < 0").index
    verdict = "ViT's gap is not the largest" if len(larger) else "we cannot tell"
    verdict = "ViT's gap is the largest" if len(smaller) == len(rows) else verdict
    lines.append(
        f"- **{when}, {verdict}.** It is larger than {(rows['value'] < 0).sum()} of the other "
        f"{len(rows)}. Models with a clearly larger gap: {listed(larger)}. With a clearly smaller "
        f"one: {listed(smaller)}."
    )
say("\n".join(lines))

# %% [markdown]
# "Clearly" means that the interval excludes zero. It covers the random choice of test images and
# subtypes, but not the randomness of training: each architecture was trained once. Our ViT has the
# smallest gap, but it learnt least from so few images, and so has the least accuracy to lose. These
# runs cannot settle the paper's claim. [The paper's own
# numbers](second_look.ipynb#is-vit-always-the-worst) have one exception: on its Nonliving-26
# benchmark, ConvNeXt-T's gap is slightly larger.
#
# ## Beside the paper's ranges
#
# [The paper's four large benchmarks](../site/introduction.qmd#the-benchmarks) are IN-25, Living-17
# and Nonliving-26, which group ImageNet's classes into supertypes, and iNat-25, which groups
# iNaturalist's species. The paper's 0.70 is approximate. Keeping only the right answers lowers
# MSP's AUROC a little in the paper. In the shipped runs it raises it, so our last row is negative.

# %%
quantities = ["msp_auroc", "energy_auroc", "mahalanobis_auroc", "msp_tpr", "msp_correct_only_fall"]
ranges = beside_paper(runs, quantities)
caption = "The paper's ranges, and our values. TPR is in percent."
table(ranges, caption, columns="model", points=True)

# %% [markdown]
# ## Answer

# %%
lines, most_flagged = [], 0
for title, found in by_model(table_3, "metric", "score"):
    best = found["value"]["novelty_auroc"].idxmax()
    most_flagged = max(most_flagged, found["value"]["tpr"].max())
    line = (
        f"- {title}: the best score is {escape(label(best))}, with an AUROC of "
        f"{estimate(found.loc['novelty_auroc', best], 2)}, and of "
        f"{estimate(found.loc['correct_only_auroc', best], 2)} on right answers alone."
    )
    if ("novelty_auroc", "mahalanobis") in found.index and best != "mahalanobis":
        line += f" Mahalanobis has {estimate(found.loc['novelty_auroc', 'mahalanobis'], 2)}."
    lines.append(line)
verdict = "mostly cannot" if most_flagged < 0.5 else "can partly"
say(
    f"**Inputs of unseen subtypes {verdict} be flagged by these scores.** "
    "At a false positive rate of 5%, the best one in "
    f"Table 3 flags {points(most_flagged)}% of the unseen images.",
    "\n".join(lines),
)
