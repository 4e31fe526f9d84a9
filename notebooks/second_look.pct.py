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
# its argument shows. For each, we test whether that matters in practice.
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
from subtype_shift.analysis.detection import novelty_auroc
from subtype_shift.analysis.diversity import spearman
from subtype_shift.analysis.gaps import estimate_metrics, measurer, split_metrics
from subtype_shift.data.class_lists import class_list
from subtype_shift.predictions import Predictions
from subtype_shift.report.display import banner, by_model, require, say, table
from subtype_shift.report.text import number, points
from subtype_shift.runs import Run
from subtype_shift.scorecard import paper
from subtype_shift.study.controls import pretraining_pairs, runs_of_uneven_diversity
from subtype_shift.study.other_benchmarks import runs_to_show, with_other_benchmarks
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.tidy import answers_of, collect, supertypes_of

study = notebook_study(globals())
runs = require(runs_to_show(study), "seen_val")
banner(runs)

# %% [markdown]
# ## Temperature scaling can reorder confidences
#
# [Temperature scaling](rq3a_recalibration.ipynb) divides a model's logits by one number, $T$.
# **Failure AUROC** and **AURC** (the area under the risk-coverage curve) measure how well
# confidence ranks right answers above wrong ones. The paper argues that a temperature cannot change
# either, because it preserves order. It does preserve the order of the *classes* within an image.
# With three or more classes, it need not preserve the order of *images* by confidence. Here are the
# confidences of two made-up images, at two temperatures.

# %%
# | code-fold: show
toy = Predictions(np.array([[2, 0, 0], [1, 0, -10]]), np.zeros(2), np.zeros(2), ["a", "b", "c"])
before, after = toy.confidence, Temperature(3)(toy).confidence

assert before[0] > before[1] and after[0] < after[1]
say(f"At T = 1, {before[0]:.3f} > {before[1]:.3f}. At T = 3, {after[0]:.3f} < {after[1]:.3f}.")

# %% [markdown]
# How often does that happen in real models? We count the pairs of unseen images that swap places.
# One temperature is fitted on `seen_val`, the validation images of seen subtypes. The **oracle**
# temperature is fitted on the unseen labels, so nobody could deploy it.


# %%
def reordering_of(run: Run) -> pd.DataFrame:
    temperatures = {
        "none": Temperature(1.0),
        "fitted on seen_val": Temperature.fit(run.predictions("seen_val")),
        "oracle": Temperature.fit(run.unseen),
    }
    rows = []
    for name, temperature in temperatures.items():
        scaled = temperature(run.unseen)
        swapped = (1 - kendalltau(run.unseen.log_odds, scaled.log_odds).statistic) / 2
        found = {"temperature": temperature.value, "pairs reordered (%)": swapped}
        found |= split_metrics(scaled, names=["auroc", "aurc"])
        rows += [{"calibrator": name, "metric": k, "value": float(v)} for k, v in found.items()]
    return pd.DataFrame(rows)


reordering = collect(runs, reordering_of)
caption = "The unseen split's ranking by confidence, under three temperatures."
table(reordering, caption, columns="metric", points=True, digits={"auroc": 4, "aurc": 4})

# %%
aurocs = collect(runs, lambda run: estimate_metrics(run.seen, run.unseen, ["auroc"], resamples=0))
lines = []
for (title, found), (_, auroc) in zip(
    by_model(reordering, "metric", "calibrator"), by_model(aurocs, "split"), strict=True
):
    change = found["value"]["auroc", "oracle"] - found["value"]["auroc", "none"]
    fall = auroc["value"]["gap"]
    lines.append(
        f"- {title}: the oracle temperature moves unseen failure AUROC by {number(change)}, against a "
        f"fall of {number(fall)} from seen to unseen subtypes."
        + (" So the paper's conclusion stands." if abs(change) < abs(fall) / 4 else "")
    )
say("\n".join(lines))

# %% [markdown]
# ## AURC mostly counts errors
#
# The paper cites a manyfold rise in AURC as a sign that confidence ranks errors worse. But AURC
# also rises when errors simply become more common. To separate the two, we reweight the right and
# the wrong answers of the *seen* split until it is wrong as often as the unseen one. That leaves
# its ranking, and so its AUROC, untouched. In the table, the step from a model's first row to its
# second is due to the error rate, and the step to its third is due to the ranking. Excess AURC and
# AUGRC are [variants of AURC](rq1_calibration.ipynb).


# %%
# | code-fold: show
def aurc_in_two_steps(run: Run) -> pd.DataFrame:
    seen, unseen = run.seen, run.unseen
    own, wanted = seen.weights @ seen.correct, unseen.weights @ unseen.correct
    has_both = seen.correct.any() and not seen.correct.all()
    factor = np.where(seen.correct, wanted / own, (1 - wanted) / (1 - own)) if has_both else np.nan
    steps = {
        "seen": (seen, seen.weights),
        "seen, at unseen accuracy": (seen, seen.weights * factor),
        "unseen": (unseen, unseen.weights),
    }
    names = ["auroc", "aurc", "excess_aurc", "augrc"]
    return pd.DataFrame(
        {"split": step, "metric": metric, "value": float(value)}
        for step, (split, weights) in steps.items()
        for metric, value in measurer(split, names, study.bins)(weights).items()
    )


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
    lines.append(
        f"- {title}: the share of AURC's rise that is due to the error rate alone is {number(share, 2)}."
    )
say("\n".join(lines))

# %% [markdown]
# The paper's other measure, failure AUROC, does not depend on the error rate. It is the better
# evidence that the ranking gets worse.
#
# ## The calibration gap follows from the accuracy and confidence gaps
#
# A **gap** is how much worse a metric is on unseen subtypes, and the **calibration gap** is the
# rise in expected calibration error (ECE). ECE sorts images into bins by confidence, and averages
# the absolute difference between each bin's confidence and its accuracy.
#
# If every bin is overconfident, the absolute values in ECE do nothing, and ECE is mean confidence
# minus accuracy. The calibration gap is then the accuracy gap minus the confidence gap. The paper
# notes this itself. It follows that redrawing the bins can hardly change the gap, so agreement
# between binnings is weak evidence. Negative log-likelihood and the Brier score add little, since
# they too rise with the error rate. So the evidence for the paper's finding is the accuracy gap and
# the confidence gap. The table computes the calibration gap from those two, from bins of equal
# width, and from equal-mass bins, which hold equal shares of the images.


# %%
def three_routes(run: Run) -> pd.DataFrame:
    names = ["overconfidence", "ece", "ece_equal_mass"]
    gaps = estimate_metrics(run.seen, run.unseen, names, study.bins, 0).query("split == 'gap'")
    titles = ["accuracy gap minus confidence gap", "calibration gap", "with equal-mass bins"]
    found = dict(zip(titles, gaps["value"], strict=True))
    for side, split in {"seen": run.seen, "unseen": run.unseen}.items():
        overconfident = reliability(split, study.bins, resamples=0).query("confidence > accuracy")
        found[f"{side} images in overconfident bins"] = overconfident["share"].sum()
    return pd.DataFrame({"metric": list(found), "value": found.values()})


routes = collect(runs, three_routes)
caption = "The calibration gap computed in three ways, in percentage points. The three agree exactly when the last two columns are 100."
table(routes, caption, columns="metric", points=True)

# %% [markdown]
# ## More subtypes come with more images
#
# The paper finds that supertypes with more seen subtypes are less **overconfident**: on unseen
# subtypes, their mean confidence exceeds their accuracy by less. But on IN-25, its benchmark of 25
# supertypes from ImageNet, such a supertype also has more training images, while the test set is
# balanced. A model that has learnt which classes are common will assign images of small classes to
# large ones, however many subtypes they have.
#
# Our [uneven splits](diversity.ipynb), whose supertypes differ in their number of seen subtypes,
# have the same confound. To see how much it explains, the **prior-corrected** version subtracts the
# log of each class's number of training images from its logit. In the
# [shipped runs](../site/introduction.qmd#the-benchmarks), that weakens the relation and does not
# remove it. The experiment that adds subtypes at a fixed number of images,
# [the k-sweep](diversity.ipynb), avoids the confound.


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


uneven_runs = [
    run for each in with_other_benchmarks(study) for run in runs_of_uneven_diversity(each)
]
prior = collect([run for run in uneven_runs if not run.imported], effect_of_prior)
caption = "Spearman's ρ of seen subtypes and overconfidence, and how many points more overconfident the supertypes with fewest seen subtypes are than those with most."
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
# two of them, Living-17 and Nonliving-26. This check uses **the paper's numbers only**.

# %%
papers_gaps = pd.DataFrame(
    {
        title: [
            paper.claim("calibration_gap", name, model).span[0]
            for name in ("living17", "nonliving26")
        ]
        for model, title in paper.ARCHITECTURES.items()
    },
    index=pd.Index(["Living-17", "Nonliving-26"], name="benchmark"),
)
papers_gaps = papers_gaps.assign(largest=papers_gaps.idxmax(axis=1)).reset_index()
caption = (
    "The paper's calibration gaps for models trained directly on supertypes, in percentage points."
)
table(papers_gaps, caption, digits=dict.fromkeys(paper.ARCHITECTURES.values(), 1))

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
# [One control](controls.ipynb) trains only a last layer, on a frozen network, the **backbone**,
# that was pretrained on the 1,000 classes of ImageNet-1K. A subtype can be unseen by that layer and
# well known to the backbone. According to WordNet, the hierarchy of nouns behind ImageNet, 566 of
# IN-25's 3,872 unseen subtypes are kinds of an ImageNet-1K class, so the paper's backbone was
# trained on a broader class that contains each of them. The overlap is larger still on CIFAR-100,
# so there we can look for its effect.
#
# We divide the unseen subtypes by whether ImageNet-1K has them. For each group, the table gives the
# accuracy gained over training from scratch, and the **novelty AUROC**: how well an image's
# Mahalanobis distance from the training features
# [tells unseen subtypes from seen ones](rq3b_detection.ipynb), where 0.5 is guessing. Our list of
# the subtypes that ImageNet-1K lacks is model-labelled: a language model judged from the class
# names. The two groups also differ in other ways, so this is a hint and no more.

# %%
rows = []
for scratch, pretrained in pretraining_pairs(study):
    outside = class_list("outside_imagenet").get(study.benchmark, [])
    old, new = (
        answers_of([run]).query("split == 'unseen'").groupby("subtype")["correct"].mean()
        for run in (scratch, pretrained)
    )
    for in_imagenet, gain in (new - old).groupby(~new.index.isin(outside)) if outside else ():
        novel = pretrained.unseen.select(np.isin(pretrained.unseen.subtypes, gain.index))
        known = pretrained.seen.select(np.isin(pretrained.seen.labels, novel.labels))
        auroc = novelty_auroc(
            known.scores["mahalanobis"], novel.scores["mahalanobis"], known.weights, novel.weights
        )
        rows.append((in_imagenet, len(gain), gain.mean(), gain.sem(), float(auroc)))
overlap = pd.DataFrame(
    rows,
    columns=["in ImageNet-1K", "subtypes", "accuracy gained", "standard error", "novelty_auroc"],
)
caption = "What pretraining gains on unseen subtypes, in percentage points, and the Mahalanobis score's AUROC on them."
table(
    overlap,
    caption,
    points=True,
    if_empty="This needs a pretrained run, on a benchmark that has such a list.",
)

# %%
sentence = ""
if len(overlap) == 2:
    extra, error = overlap["accuracy gained"].diff().iloc[1], np.hypot(*overlap["standard error"])
    sentence = (
        f"The gain on subtypes that ImageNet-1K has, minus the gain on the others, is {points(extra)} "
        f"± {points(error)} points: {'a sign' if extra > 2 * error else 'no clear sign'} that the overlap explains what pretraining gains."
    )
say(sentence)
