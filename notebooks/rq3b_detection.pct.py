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
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # RQ3b: can inputs of unseen subtypes be flagged?
#
# If a [novelty score](../docs/glossary.md#novelty-score) could tell which inputs are of
# [unseen subtypes](../docs/glossary.md#seen-and-unseen), we could pass them to a person, or lower
# their confidence. On its four large benchmarks the paper finds three standard scores weak, and
# Mahalanobis distance slightly worse than chance; it does not test CIFAR-100.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset (needs training)
models = ["alexnet", "resnet18"]  # the networks to compare (needs training)
split_seed = 0  # draws the seen and the unseen subtypes (needs training)
seed = 0  # the training seed (needs training)
scores = []  # your own novelty scores, as import paths such as "mine:fit" (needs training)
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
from subtype_shift.analysis.repeats import over_repeats
from subtype_shift.predictions import Predictions
from subtype_shift.report.display import banner, say, table
from subtype_shift.report.figures import THEME, finish
from subtype_shift.report.text import escape, label, points, span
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
# Here is [novelty AUROC](../docs/glossary.md#novelty-auroc) by hand, from the made-up scores of
# three seen and three unseen images. A tie counts as half.

# %%
# | code-fold: show
on_seen, on_unseen = np.array([1, 2, 4]), np.array([2, 3, 5])

wins = (on_unseen[:, None] > on_seen) + 0.5 * (on_unseen[:, None] == on_seen)
assert np.isclose(wins.mean(), auroc(np.r_[on_seen, on_unseen], positive=np.arange(6) >= 3))
say(f"The unseen image wins {wins.sum()} of the {wins.size} pairs: an AUROC of {wins.mean():.3f}.")

# %% [markdown]
# ## Table 3: MSP, energy and Mahalanobis
#
# An input looks novel to MSP if its largest probability is low (Hendrycks and Gimpel 2017), to
# energy if all its logits are (Liu et al. 2020), and to Mahalanobis distance if its features are
# far from every [supertype](../docs/glossary.md#supertype)'s mean (Lee et al. 2018).
#
# A score could look useful merely by noticing mistakes, which are commoner on unseen subtypes, so
# we also measure it on right answers only. In the [shipped runs](../docs/glossary.md#shipped-run),
# MSP and energy do as well or better there.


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
    height=2,
    facet_kws={"sharex": False},
)
for row in distributions.drop_duplicates(["model", "score", "repeat"]).itertuples():
    grid.axes_dict[row.model, row.score].axvline(row.alarm, color="grey", ls=":", label="5% FPR")
grid.set_axis_labels("Novelty score", "Images (%)")
finish(grid, distributions["benchmark"], percent="y")

# %% [markdown]
# Each panel is one score on the first [split](../docs/glossary.md#split), without the outer 0.5% at
# each end. MSP is drawn as log((1 − *p*)/*p*), so that further right is more novel, and an alarm
# flags what lies right of the dotted line. In the shipped runs the two histograms mostly overlap,
# so no threshold separates them.
#
# ## Table 10: recalibration and detection across architectures
#
# In the shipped runs, each of [the paper's five architectures](training.ipynb) keeps a
# [calibration gap](../docs/glossary.md#gap) after [recalibration](rq3a_recalibration.ipynb), and
# none detects unseen subtypes well. Mahalanobis is a little below chance for AlexNet and both
# ResNets, as for the paper's ResNet-50, and a little above for ViT-B/16 and ConvNeXt-T.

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
# The paper's Appendix H says that ViT-B/16 has the largest calibration gap of the five, before and
# after temperature scaling. We test that on the shipped Tiny-ImageNet runs, whatever the
# parameters. The claim needs every other model's gap minus ViT's to be negative.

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
    found["seen accuracy"] = own.query("metric == 'accuracy' and split == 'seen'")
    columns = ["value", "low", "high"]
    return pd.concat(rows[columns].assign(metric=name) for name, rows in found.items())


architectures = collect(five, beside_vit)

# %%
caption = (
    "The five architectures on Tiny-ImageNet, in percentage points, with paired 95% intervals."
)
table(architectures, caption, columns="metric", points=True)

# %%
sentences = []
for name, when in zip(calibrator_of, ["As trained", "After temperature scaling"], strict=True):
    rows = architectures[architectures["metric"] == name]
    verdict = "the claim fails" if (rows["low"] > 0).any() else "we cannot tell"
    verdict = "the claim holds" if (rows["high"] < 0).all() else verdict
    exceeded = f"{(rows['value'] < 0).sum() or 'none'} of the other {len(rows)}"
    sentences.append(f"{when}, {verdict}: ViT's estimated gap is above {exceeded}.")
say(" ".join(sentences))

# %% [markdown]
# Each architecture was trained once, and our ViT learnt least from so few images, so it has the
# least accuracy to lose. These runs cannot settle the claim, to which
# [the paper's own numbers](second_look.ipynb#is-vit-always-the-worst) have one exception.
#
# ## Our values beside the paper's ranges
#
# The paper's 0.70 is approximate. Keeping only the right answers lowers MSP's AUROC a little in the
# paper. In the shipped runs it raises it, so our last row is negative.

# %%
quantities = ["msp_auroc", "energy_auroc", "mahalanobis_auroc", "msp_tpr", "msp_correct_only_fall"]
ranges = beside_paper([run for run in runs if run.source == runs[0].source], quantities)
caption = "The paper's ranges, and our values. TPR is in percent."
table(ranges, caption, columns="model", points=True)

# %% [markdown]
# ## Answer

# %% tags=["answer"]
means = over_repeats(table_3).pivot(
    index=["benchmark", "model", "score"], columns="metric", values="value"
)
best = means.loc[runs[0].source].groupby("model").max()
verdict = "Mostly not" if best["tpr"].max() < 0.5 else "In part"
say(
    f"**{verdict}.** On {escape(runs[0].source)}, a model's best score has a novelty AUROC of "
    f"{span(best['novelty_auroc'], 2)}, where 0.5 is guessing. An alarm that flags 5% of the seen "
    f"images catches at most {points(best['tpr'].max())}% of the unseen ones."
)
