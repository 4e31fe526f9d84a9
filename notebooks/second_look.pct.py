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
# # A second look at the paper's reasoning
#
# A model predicts **supertypes**, such as *fish*, and trains on only some of their **subtypes**:
# trout may be *seen* in training, and shark *unseen*. The [paper](https://arxiv.org/abs/2608.00928)
# that this book reproduces finds that on unseen subtypes, accuracy falls much further than
# confidence does.
#
# We checked its reasoning as well as its numbers, and found six places where it claims more than
# its argument shows. For each, we test whether that matters in practice. In the
# [shipped runs](../site/introduction.qmd#the-benchmarks), none of the six overturns that finding.
# [The chapter on calibration](rq1_calibration.ipynb) defines the metrics in full.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset
models = ["alexnet", "resnet18"]  # the networks to compare
split_seed = 0  # draws the seen and the unseen subtypes
seed = 0  # the training seed
cheap_model = "resnet9"  # the model that is trained on an uneven split
backbone = "resnet18.a1_in1k"  # the pretrained network
bins = 15  # of ECE and of reliability diagrams

# %%
import numpy as np
import pandas as pd
from scipy.stats import kendalltau

from subtype_shift.analysis.breakdowns import reliability
from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.analysis.diversity import spearman
from subtype_shift.analysis.gaps import estimate_metrics, split_metrics
from subtype_shift.analysis.ranking import auroc
from subtype_shift.analysis.repeats import over_repeats
from subtype_shift.data.class_lists import class_list
from subtype_shift.predictions import Predictions
from subtype_shift.report.display import banner, by_model, say, table
from subtype_shift.report.text import escape, number, points
from subtype_shift.runs import Run
from subtype_shift.scorecard import claims
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.tidy import answers_of, collect, supertypes_of

study = notebook_study(globals())
runs = study.runs_to_show()
banner(runs, needs="seen_val")

# %% [markdown]
# ## Temperature scaling can reorder confidences
#
# [Temperature scaling](rq3a_recalibration.ipynb) divides a model's logits by one number, $T$. Two
# metrics say how well confidence ranks right answers above wrong ones. **Failure AUROC** is the
# chance that a right answer is more confident than a wrong one, so higher is better. **AURC** is
# the error rate among the most confident answers, averaged over every cut-off, so lower is better.
#
# Both get worse on unseen subtypes. The paper argues that a temperature preserves order, and so
# cannot repair them. It does preserve the order of the *classes* within an image. With three or
# more classes, it need not preserve the order of *images* by confidence, as two made-up images
# show.

# %%
# | code-fold: show
logits = np.array([[2, 0, 0], [1, 0, -10]])  # a row for each image
toy = Predictions(logits, labels=np.zeros(2), subtypes=np.zeros(2), classes=["a", "b", "c"])
before, after = toy.confidence, Temperature(3)(toy).confidence

assert before[0] > before[1] and after[0] < after[1]
say(
    f"At T = 1 the first image is the more confident: {before[0]:.3f} against {before[1]:.3f}. "
    f"At T = 3 the second is: {after[1]:.3f} against {after[0]:.3f}."
)

# %% [markdown]
# In real models, we count the pairs of unseen images that swap places. One temperature is fitted on
# validation images of seen subtypes, and the **oracle** on the unseen test images, so nobody could
# deploy it. Both are fitted for likelihood, not for ranking.


# %%
def reordering_of(run: Run) -> pd.DataFrame:
    temperatures = {
        "none": Temperature(1.0),
        "fitted on validation": Temperature.fit(run.predictions("seen_val")),
        "oracle": Temperature.fit(run.unseen),
    }
    rows = []
    for name, temperature in temperatures.items():
        scaled = temperature(run.unseen)
        # Kendall's tau is the share of pairs that keep their order, minus the share that swap.
        swapped = (1 - kendalltau(run.unseen.log_odds, scaled.log_odds).statistic) / 2
        found = {"temperature": temperature.value, "pairs reordered (%)": swapped}
        found |= split_metrics(scaled, names=["auroc", "aurc"])
        rows += [{"calibrator": name, "metric": k, "value": float(v)} for k, v in found.items()]
    return pd.DataFrame(rows)


reordering = collect(runs, reordering_of)
caption = "The ranking of unseen images by confidence, under three temperatures."
table(reordering, caption, columns="metric", points=True, digits={"auroc": 4, "aurc": 4})

# %%
aurocs = collect(runs, lambda run: estimate_metrics(run.seen, run.unseen, ["auroc"], resamples=0))
lines, small = [], 0
for (title, found), (_, ranking) in zip(
    by_model(reordering, "metric", "calibrator"), by_model(aurocs, "split"), strict=True
):
    change = found["value"]["auroc", "oracle"] - found["value"]["auroc", "none"]
    fall = ranking["value"]["gap"]
    small += abs(change) < abs(fall) / 4
    lines.append(f"- {title}: a change of {number(change)}, against a fall of {number(fall)}.")
verdict = "stands" if small == len(lines) else "is in doubt"
say(
    f"The paper's conclusion, that no temperature repairs the ranking, {verdict}. In {small} of "
    f"{len(lines)} cases, the oracle temperature changes unseen failure AUROC by less than a "
    "quarter of its fall from seen to unseen subtypes.",
    "\n".join(lines),
)

# %% [markdown]
# ## AURC mostly counts errors
#
# The paper cites AURC's rise on unseen subtypes as a sign that confidence ranks errors worse. But
# AURC also rises when errors simply become more common. To separate the two, we reweight the
# answers on *seen* subtypes until they are wrong as often as those on unseen ones. That leaves
# their ranking, and so their AUROC, untouched. In the table, the step from a model's first row to
# its second is due to the error rate, and the step to its third is due to the ranking. Two
# [variants of AURC](rq1_calibration.ipynb) also rise with the error rate in the shipped runs: AUGRC
# a lot, and excess AURC much less.


# %%
# | code-fold: show
def aurc_in_two_steps(run: Run) -> pd.DataFrame:
    seen, unseen = run.seen, run.unseen
    seen_accuracy, unseen_accuracy = seen.weights @ seen.correct, unseen.weights @ unseen.correct
    factor = np.nan  # reweighting needs both right and wrong answers
    if seen.correct.any() and not seen.correct.all():
        if_right = unseen_accuracy / seen_accuracy
        if_wrong = (1 - unseen_accuracy) / (1 - seen_accuracy)
        factor = np.where(seen.correct, if_right, if_wrong)
    steps = {
        "seen": (seen, seen.weights),
        "seen, at unseen accuracy": (seen, seen.weights * factor),
        "unseen": (unseen, unseen.weights),
    }
    names = ["auroc", "aurc", "excess_aurc", "augrc"]
    rows = []
    for step, (split, weights) in steps.items():
        found = split_metrics(split, names=names, weights=weights)
        rows += [(step, metric, float(value)) for metric, value in found.items()]
    return pd.DataFrame(rows, columns=["split", "metric", "value"])


aurc_steps = collect(runs, aurc_in_two_steps)
table(
    aurc_steps,
    "From seen to unseen in two steps: the error rate, then the ranking.",
    columns="metric",
)

# %%
lines = []
for title, found in by_model(aurc_steps.query("metric == 'aurc'"), "split"):
    on_seen, reweighted, on_unseen = found["value"]
    share = (reweighted - on_seen) / (on_unseen - on_seen) if on_unseen > on_seen else np.nan
    percent = f"{number(100 * share, 0)}%" if np.isfinite(share) else "undefined"
    lines.append(f"- {title}: {percent}.")
say("The error rate alone explains this share of the rise in AURC:", "\n".join(lines))

# %% [markdown]
# The paper's other measure, failure AUROC, does not depend on the error rate. It is the better
# evidence that the ranking gets worse.
#
# ## The calibration gap follows from the accuracy and confidence gaps
#
# From seen to unseen subtypes, the **accuracy gap** and the **confidence gap** are the falls in
# accuracy and in mean confidence. The **calibration gap** is the rise in expected calibration error
# (ECE). ECE sorts images into bins by confidence, and averages the absolute difference between each
# bin's confidence and its accuracy. The paper checks its calibration gap with a second choice of
# bins, and with two losses that need no bins: negative log-likelihood and the Brier score, the
# squared error of the probabilities.
#
# Those checks add little. If every bin is overconfident, ECE is just mean confidence minus
# accuracy, so the calibration gap is the accuracy gap minus the confidence gap, as the paper itself
# notes. The choice of bins then hardly matters, and the two losses rise with the error rate anyway.
# The real evidence is the accuracy gap and the confidence gap. In the shipped runs, their
# difference is almost exactly the calibration gap, whether the bins have equal width or equal mass
# (equal shares of the images).


# %%
def three_routes(run: Run) -> pd.DataFrame:
    names = ["overconfidence", "ece", "ece_equal_mass"]
    gaps = estimate_metrics(run.seen, run.unseen, names, study.bins, 0).query("split == 'gap'")
    titles = ["accuracy gap minus confidence gap", "with equal-width bins", "with equal-mass bins"]
    found = dict(zip(titles, gaps["value"], strict=True))
    for side, split in {"seen": run.seen, "unseen": run.unseen}.items():
        overconfident = reliability(split, study.bins, resamples=0).query("confidence > accuracy")
        found[f"{side} images in overconfident bins (%)"] = overconfident["share"].sum()
    return pd.DataFrame({"metric": list(found), "value": found.values()})


routes = over_repeats(collect(runs, three_routes))[["benchmark", "model", "metric", "value"]]
caption = (
    "The calibration gap computed in three ways, in percentage points. The first two agree "
    "exactly when all images are in overconfident equal-width bins."
)
table(routes, caption, columns="metric", points=True)

# %% [markdown]
# ## More subtypes come with more images
#
# The paper finds that supertypes with more seen subtypes are less **overconfident**: on unseen
# subtypes, their mean confidence exceeds their accuracy by less. But on IN-25, its benchmark of 25
# supertypes from ImageNet, such a supertype also has more training images, while the test set is
# balanced. A model then mistakes rare classes for common ones, which alone could make the rare ones
# overconfident.
#
# Tiny-ImageNet and our [uneven split of CIFAR-100](diversity.ipynb), whose supertypes differ in
# their number of seen subtypes, have the same confound. To see how much it explains, the
# **prior-corrected** version subtracts the log of each class's number of training images from its
# logit. In the shipped runs, that weakens the relation and does not remove it. The paper's
# [k-sweep](diversity.ipynb), which adds subtypes at a fixed number of images, avoids the confound.


# %%
def effect_of_prior(run: Run) -> pd.DataFrame:
    rows = []
    for version, corrected in {"as trained": False, "prior-corrected": True}.items():
        supertypes = supertypes_of(run, study.bins, corrected)
        by_count = supertypes.groupby("seen_subtypes")["overconfidence"].mean()
        rows += [
            (version, "rho", spearman(supertypes, "seen_subtypes")[0]),
            (
                version,
                "extra overconfidence with fewest subtypes",
                by_count.iloc[0] - by_count.iloc[-1],
            ),
        ]
    return pd.DataFrame(rows, columns=["version", "metric", "value"])


varied = [run for run in runs if run.seen_subtype_counts.nunique() > 1]
uneven_runs = list(dict.fromkeys([*study.control_runs("uneven"), *varied]))
prior = collect([run for run in uneven_runs if not run.imported], effect_of_prior)
caption = (
    "The rank correlation (ρ) of a supertype's number of seen subtypes with its overconfidence. "
    "The last column is the overconfidence of the supertypes with the fewest, minus that of "
    "those with the most, in percentage points."
)
table(
    prior,
    caption,
    columns="metric",
    points=True,
    digits={"rho": 2},
    if_empty="No uneven split has been run.",
)

# %% [markdown]
# ## Is ViT always the worst?
#
# The paper's Appendix H says that the vision transformer ViT-B/16 has the largest calibration gap
# of its five architectures, on all three of
# [its benchmarks from ImageNet](../site/introduction.qmd#the-benchmarks). Its own Table 6 covers
# two of those benchmarks, Living-17 and Nonliving-26. This check uses **the paper's numbers only**.

# %%
papers_gaps = claims("calibration_gap").query("benchmark in ['Living-17', 'Nonliving-26']")
papers_gaps = papers_gaps[["model", "benchmark", "value"]]
caption = (
    "The paper's calibration gaps for models trained directly on supertypes, in percentage points."
)
table(papers_gaps, caption, columns="benchmark", points=True)

# %% [markdown]
# On Nonliving-26, ConvNeXt-T has a slightly larger gap than ViT, so the claim is not quite true.
# The difference is far smaller than the spread over
# [seeds and splits](controls.ipynb#seeds-and-splits). The lesson that the paper draws, that a newer
# architecture is no safer, still holds. We also
# [test the claim](rq3b_detection.ipynb#is-the-vision-transformers-gap-the-largest) on our own five
# architectures.
#
# ## The pretrained backbone has met the "unseen" subtypes
#
# [One control](controls.ipynb) trains only a last layer on a **backbone**, a frozen network
# pretrained on the 1,000 classes of ImageNet-1K. The paper finds that this narrows the calibration
# gap and makes unseen subtypes detectable. But the backbone may know them already. According to
# WordNet, the hierarchy of nouns behind ImageNet, 566 of IN-25's 3,872 unseen subtypes are kinds of
# an ImageNet-1K class. The overlap is larger still on CIFAR-100, so there we can look for its
# effect.
#
# We divide the unseen subtypes by whether ImageNet-1K has them. For each group, the table gives the
# accuracy gained over training from scratch, and the **novelty AUROC**: how well an image's
# Mahalanobis distance from the training features
# [tells unseen subtypes from seen ones](rq3b_detection.ipynb), where 0.5 is guessing. A language
# model judged from the class names which subtypes ImageNet-1K lacks. The two groups also differ in
# other ways, so this is only a hint. In the shipped runs, detection is weak in both.


# %%
def accuracy_by_subtype(run: Run) -> pd.Series:
    return answers_of([run]).query("split == 'unseen'").groupby("subtype")["correct"].mean()


not_in_imagenet = class_list("outside_imagenet").get(study.benchmark, [])
pairs = study.pairs("pretrained") if not_in_imagenet else []
rows, compared = [], ""
for scratch, pretrained in pairs:
    compared = f"{escape(pretrained.title)} on {escape(pretrained.source)}"
    gains = accuracy_by_subtype(pretrained) - accuracy_by_subtype(scratch)
    for in_imagenet, gain in gains.groupby(~gains.index.isin(not_in_imagenet)):
        novel = pretrained.unseen.select(np.isin(pretrained.unseen.subtypes, gain.index))
        known = pretrained.seen.select(np.isin(pretrained.seen.labels, novel.labels))
        distances = np.r_[known.scores["mahalanobis"], novel.scores["mahalanobis"]]
        is_novel = np.arange(len(distances)) >= len(known)
        detected = auroc(distances, is_novel, np.r_[known.weights, novel.weights])
        rows.append((in_imagenet, len(gain), gain.mean(), gain.sem(), float(detected)))
overlap = pd.DataFrame(
    rows,
    columns=["in ImageNet-1K", "subtypes", "accuracy gained", "standard error", "novelty_auroc"],
)
caption = (
    f"{compared}: the accuracy gained on unseen subtypes and its standard error, in percentage "
    "points, and the novelty AUROC."
)
table(
    overlap,
    caption,
    points=True,
    if_empty="This needs a pretrained run, and a list of the subtypes that ImageNet-1K lacks.",
)

# %%
sentence = ""
if len(overlap) == 2:
    gain_if_absent, gain_if_present = overlap["accuracy gained"]
    extra = gain_if_present - gain_if_absent
    error = np.hypot(*overlap["standard error"])  # independent errors add in squares
    sign = "a sign" if extra > 2 * error else "no clear sign"
    sentence = (
        "The gain on subtypes that ImageNet-1K has, minus the gain on the others, is "
        f"{points(extra)} points, with a standard error of {points(error)}. That is {sign} that "
        "the overlap explains what pretraining gains."
    )
say(sentence)
