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
# # Are foundation models overconfident on unseen subtypes?
#
# A model predicts **supertypes**, such as *fish*, and trains on only some of their **subtypes**:
# trout may be *seen* in training, and shark *unseen*. On unseen subtypes [its accuracy falls much
# further than its confidence](rq1_calibration.ipynb) (its highest probability).
#
# **This page is our extension.** A **foundation model** is pretrained on a very large and varied
# set of data, and then reused for many tasks. The [paper](https://arxiv.org/abs/2608.00928) that
# this book reproduces leaves open whether such a model is overconfident in this way too. We ask
# that of **DINOv2** (Oquab et al. 2024), in its smallest size, ViT-S/14, and of **ResNet-50**
# pretrained on ImageNet-1K. Each is used as a **backbone**: its weights stay frozen, it sees
# CIFAR-100 enlarged to 112 px, and we train only a linear layer on its features, the **head**. Then
# we ask whether DINOv2 can repair the confidence of **ResNet-9**, a small network that we train
# from scratch.

# %% tags=["parameters"]
# Parameters. This page always shows the shipped runs, so only these change it.
unseen_share = 0.5  # the share of unseen inputs that the calibrators prepare for
bins = 15  # of ECE, in all but the results over ten splits
resamples = 1000  # bootstrap resamples behind each 95% interval; this page uses 100 at most

# %%
import pandas as pd
import seaborn as sns

from subtype_shift.analysis.calibrators import Temperature, VectorScaling
from subtype_shift.analysis.detection import estimate_detection
from subtype_shift.analysis.gaps import estimate_metrics
from subtype_shift.analysis.matching import match
from subtype_shift.analysis.recalibration import estimate_recalibration
from subtype_shift.analysis.repeats import over_repeats
from subtype_shift.data.class_lists import class_list
from subtype_shift.remedies.comparison import Comparison
from subtype_shift.report.display import banner, say, table
from subtype_shift.report.figures import MARKERS, THEME, dots_with_intervals, finish
from subtype_shift.report.text import estimate, listed, number, points, readable
from subtype_shift.runs import Run
from subtype_shift.study import Study
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.shipped import read_result, shipped_runs
from subtype_shift.study.tidy import RUN, collect

sns.set_theme(**THEME)
study = notebook_study(globals())
fewer_resamples = min(study.resamples, 100)
dino, resnet = backbones = shipped_runs("backbones")  # DINOv2 and ResNet-50, on split 0
shipped = Study(runs_dir=dino.store, unseen_share=study.unseen_share)
comparisons = [Comparison(shipped.varied(split_seed=seed)) for seed in range(3)]
networks = [comparison.run for comparison in comparisons]
heads = [comparison.study.control_runs("opinion")[0] for comparison in comparisons]
RUN_DETAILS = [name for name in RUN if name != "model"]  # the same in every row of a table
say(
    banner([*backbones, *networks, *heads]).data,
    "This page always shows the runs that come with the project, which do not count as reproducing "
    "the paper. A backbone's epochs are those of its head. A **split** is one random choice of "
    "which subtypes are seen, numbered by its seed. The first table uses ten splits.",
)

# %% [markdown]
# ## What did the backbones see in pretraining?
#
# Here "unseen" means unseen by the head: a backbone may have met the subtype in pretraining.
# ResNet-50 was trained with labels on ImageNet-1K's 1,000 classes. DINOv2 was trained without
# labels on 142 million images: ImageNet-22K, two collections of photographs of places, and web
# images chosen to resemble some two dozen datasets. Oquab et al. are unclear on whether CIFAR-100
# is one of those (their Tables 15 and 18 disagree). They removed near-copies of CIFAR-100's images
# from the web images. We cannot check that, but we can compare the names of classes.

# %%
subtypes = {*dino.seen.subtypes, *dino.unseen.subtypes}
named = subtypes & set(read_result("cifar100-backbones", "named_in_imagenet_22k").iloc[:, 0])
in_imagenet_1k = subtypes - set(class_list("outside_imagenet")["cifar100"])
say(
    f"{len(named)} of CIFAR-100's {len(subtypes)} subtypes share a name with a class of "
    f"ImageNet-22K: all but {listed(map(readable, sorted(subtypes - named)))}. ImageNet-1K has a "
    f"class for {len(in_imagenet_1k)} of the {len(subtypes)}, as a language model judged from the "
    "class names.",
)

# %% [markdown]
# A shared name may have another sense, and a missing one may have a synonym. Still, DINOv2 has very
# likely seen pictures of nearly every "unseen" subtype. So this test favours the backbones,
# although neither was told the supertypes. It says nothing of subtypes that are new to the backbone
# too.
#
# ## The three gaps
#
# A [**gap**](rq1_calibration.ipynb) is how much worse a metric is on unseen subtypes: the fall in
# accuracy, the fall in confidence, or the rise in the expected calibration error (ECE), which is
# the **calibration gap**. ECE is the mean distance between confidence and accuracy, over bins of
# confidence. We trained a head on each of ten splits, and give the mean with a 95% *t* interval.
# All ten divide the same 100 subtypes, so the interval says nothing about other datasets.

# %%
# | code-fold: show
# The column "split" says what a row measures: "seen", "unseen", or the "gap" between them.
each_split = read_result("cifar100-backbones", "estimates")
means = over_repeats(each_split).drop(columns=["sd_seeds", "sd_splits"])
caption = "Accuracy, confidence and ECE over ten splits, in percentage points, with 95% intervals."
table(means, caption, columns="split", points=True)

# %% [markdown]
# Pretraining does not remove the overconfidence. Each backbone's confidence falls by much less than
# its accuracy, as in networks trained from scratch.
#
# ## Corruption at equal accuracy
#
# As in [the corruption experiment](rq2_corruption.ipynb), we **corrupt** images of *seen* subtypes,
# with noise or blur for example, until the model loses as much accuracy as it does on unseen
# subtypes. The **excess** is the confidence lost to corruption, minus that lost to unseen subtypes.
# We average it over the corruptions that can match the loss of accuracy. Each is applied to 1,000
# images, half as many as in that experiment. This section and the next use split 0 alone, so their
# values differ from the means above.

# %%
sweep = Study(corruption_images=1000).sweep
matched = collect(
    backbones, lambda run: match(run.sweep(sweep), run.seen, run.unseen, fewer_resamples)
)
corruption = matched.query(
    "level in ['subtype', 'all'] and metric in ['confidence_loss', 'excess']"
)
corruption = corruption.replace({"shift": {"subtype": "unseen subtypes", "all": "corruption"}})
corruption = corruption.drop(columns=["level", *RUN_DETAILS])
caption = "Confidence lost at equal accuracy on split 0, in percentage points, with 95% intervals."
table(corruption, caption, columns=["metric", "shift"], points=True)

# %% [markdown]
# Both backbones lose more confidence to corruption than to unseen subtypes, as the paper finds for
# networks trained from scratch. Their estimated excess is larger than that of [our AlexNet and
# ResNet-18](rq2_corruption.ipynb) on CIFAR-100.
#
# ## Recalibration and detection
#
# A [**calibrator**](rq3a_recalibration.ipynb) adjusts a model's confidence, and is fitted on
# validation images of seen subtypes. A **temperature** divides all the logits by one number.
# **Vector scaling** gives each class's logit its own scale and offset.


# %%
def recalibrated_ece(run: Run) -> pd.DataFrame:
    val = run.predictions("seen_val")
    fitted = {
        "none": Temperature(1),
        "temperature": Temperature.fit(val),
        "vector": VectorScaling.fit(val),
    }
    found = estimate_recalibration(fitted, run.seen, run.unseen, study.bins, fewer_resamples)
    return found.query("metric == 'ece'").drop(columns="metric")


recalibrated = collect(backbones, recalibrated_ece).drop(columns=RUN_DETAILS)
caption = "ECE under each calibrator on split 0, in percentage points, with 95% intervals."
table(recalibrated, caption, columns="split", points=True)

# %% [markdown]
# Neither calibrator closes the gap. Can a **novelty score**, which rates how unfamiliar an image
# looks, flag the unseen subtypes instead? Its **novelty AUROC** is the chance that it ranks an
# unseen image above a seen one, so 0.5 is guessing. [The paper's three
# scores](rq3b_detection.ipynb) are MSP (maximum softmax probability), energy and Mahalanobis
# distance. For DINOv2 only, we add [six more](remedies.ipynb#are-there-better-novelty-scores).
#
# The last, Combined, is a logistic regression on the other eight. It is fitted by
# **cross-validation over subtypes**: we train three more heads, each without a third of the seen
# subtypes, so that these **held-out subtypes** imitate unseen ones.

# %%
detection = comparisons[0].detection(fewer_resamples)
detection = detection.query("training == 'backbone' and split == 'unseen'")
detection = detection.drop(columns=["training", "split"])
papers_scores = estimate_detection(resnet.seen, resnet.unseen, fewer_resamples)
papers_scores = papers_scores.query("metric == 'novelty_auroc'").drop(columns="metric")
detection = pd.concat([detection.assign(model="DINOv2"), papers_scores.assign(model=resnet.title)])
table(detection, "Novelty AUROC on split 0, with 95% intervals.", columns="model")

# %% [markdown]
# DINOv2 flags unseen subtypes far from reliably, but better than ResNet-9, whose best AUROC is
# [about 0.69](remedies.ipynb#are-there-better-novelty-scores). The paper's Mahalanobis distance is
# the weakest score for both backbones. The two best single scores, Subtype head and Relative
# subtype Mahalanobis, need subtype labels in training. Combined beats them all.
#
# ## A second opinion
#
# **Failure AUROC** is the chance that a right answer gets more confidence than a wrong one. The
# paper finds that it falls on unseen subtypes, and that rescaling the confidence cannot restore it.
# A repair needs new information, which a backbone has. Our **second opinion** is a logistic
# regression that predicts whether ResNet-9's answer is right, from
#
# 1. ResNet-9's confidence in its answer,
# 2. the probability that DINOv2's head gives to that same answer, and
# 3. DINOv2's novelty scores.
#
# Its prediction becomes the confidence, and no answer changes. It is fitted by the same
# cross-validation, of both ResNet-9 and the head, so it never meets an unseen subtype.
#
# Our target, stricter than [the one for other
# remedies](remedies.ipynb#testing-on-the-unseen-subtypes), is an ECE of at most 7 points (ideally
# 5) on both seen and unseen subtypes, and a failure AUROC of at least 0.84 on unseen ones. An early
# trial on split 0 suggested both the method and the target, and four more complex versions did no
# better in its cross-validation. Since split 0 shaped the method, the real test is on splits 1 and
# 2, though they draw on the same images.
#
# The obvious alternative is to replace ResNet-9 with DINOv2 and its head. We show both models with
# **seen T**, a temperature fitted on seen subtypes. We add DINOv2 with [**per-image
# T**](remedies.ipynb#the-methods), a temperature that depends on each image's novelty scores.

# %%
# | code-fold: show
BASELINE, OPINION = "ResNet-9, seen T", "ResNet-9, second opinion"
REPLACEMENT = "DINOv2, per-image T"
titles = {
    "temperature": BASELINE,
    "second_opinion": OPINION,
    "backbone+temperature": "DINOv2, seen T",
    "backbone+novelty_temperature": REPLACEMENT,
}
metrics, tables = ["ece", "auroc", "accuracy"], {}
for seed, comparison in enumerate(comparisons):
    methods = {method.name: method for method in comparison.methods}
    for name, title in titles.items():
        # Fitted on seen subtypes only: on validation images, and on cross-validation.
        seen, unseen = comparison.calibrated(methods[name])
        tables[seed, title] = estimate_metrics(seen, unseen, metrics, study.bins, fewer_resamples)

# %%
# | label: second-opinion
# | fig-alt: "ECE, failure AUROC and accuracy of four methods, as dots with intervals for seen and
# |   unseen subtypes on each of three splits. The table that follows has the values."
results = pd.concat(tables, names=["split_seed", "method", None]).reset_index([0, 1])
results = results.query("split != 'gap'").reset_index(drop=True)
shown = results.assign(method=pd.Categorical(results["method"], titles.values()))
looks = {"marker": MARKERS, "offset": [-0.18, 0.18]}
grid = sns.FacetGrid(
    shown, col="metric", hue="split", hue_kws=looks, sharex=False, height=3.6, aspect=0.85
)
grid.map_dataframe(dots_with_intervals, y="method").set_axis_labels("Percent", "")
for metric, target in {"ece": 0.07, "auroc": 0.84}.items():
    grid.axes_dict[metric].axvline(target, color="black", ls="--", lw=0.8, label="our target")
finish(grid, ["CIFAR-100, splits 0 to 2"], percent="x")
grid.axes_dict["ece"].set_xlabel("Points\n(lower is better)")
grid.axes_dict["auroc"].set_xlabel("Probability\n(higher is better)")
grid.axes_dict["auroc"].xaxis.set_major_formatter("{x:g}")

# %% [markdown]
# Each method has three dots of each kind, for splits 0, 1 and 2 from the top, with 95% intervals.
# **The second opinion misses its ECE target on split 0**, and meets it on the other two. It meets
# the AUROC target, which is for unseen subtypes, on all three. Most of these verdicts are
# uncertain, because the interval includes the target. The lower ECE on unseen subtypes costs a
# higher one on seen subtypes.
#
# DINOv2 with per-image T is nearly as well calibrated, and far more accurate. Its failure AUROC is
# lower, but the two are scored on different mistakes. The second opinion has a stronger model to
# spot ResNet-9's, and DINOv2 must spot its own. So **switch to DINOv2 if you can**, and use a
# second opinion if you must keep your network's answers. We have not tried a backbone that is
# weaker than the network.

# %%
caption = (
    "The figure's values. ECE and accuracy are in percentage points. The 95% intervals use only "
    f"{fewer_resamples} bootstrap resamples, so they differ a little from other pages'."
)
results = shown.sort_values("method", kind="stable").rename(columns={"split": "subtypes"})
results = results.astype({"method": str})
results = results[["method", "split_seed", "subtypes", "metric", "value", "low", "high"]]
table(results, caption, columns="metric", points=True)

# %% [markdown]
# ## What it costs, and how to run it
#
# Cross-validation trains ResNet-9 three more times, on fewer images, which brings its training to
# 2.8 times the usual cost. The backbone must also see every training image once, and then every
# input that the network answers. It is much the larger of the two: on one core of an x86 server,
# CIFAR-100's 60,000 images took it about 12 minutes. A head then trains in about ten seconds.
# DINOv2 alone costs less than a second opinion, which needs both networks.

# %%
costs = pd.DataFrame(
    {"model": run.title, "parameters": run.record.parameter_count} for run in (networks[0], dino)
)
table(costs, "The size of the two networks.", digits={"parameters": 0})

# %% [markdown]
# [The manual](../docs/calibrators.md#a-second-opinion) shows how to fit a second opinion to your own
# model. To remake the data:
#
# - **The second opinion's runs on one split:** `subtype-shift train -p controls second_opinion`.
# - **The ten splits, and the names shared with ImageNet-22K:**
#   `python scripts/backbone_splits.py --out FILE`.
# - **The corruptions:** `subtype-shift train` and then `subtype-shift corrupt`, each with
#   `-p models MODEL -p backbone_size 112 -p corruption_images 1000`. `MODEL` is
#   `vit_small_patch14_dinov2.lvd142m` or `resnet50.a1_in1k`.
#
# ## Answer

# %%
gaps = means.query("split == 'gap'").set_index(["model", "metric"])
excess = corruption.query("metric == 'excess'").set_index("model")
value = results.set_index(["method", "metric", "subtypes", "split_seed"])["value"].sort_index()
worse_ece = {method: value[method, "ece"].groupby("split_seed").max() for method in titles.values()}
auroc = {method: value[method, "auroc", "unseen"] for method in titles.values()}
met = (worse_ece[OPINION] <= 0.07) & (auroc[OPINION] >= 0.84)
gain = value[REPLACEMENT, "accuracy", "unseen"] - value[OPINION, "accuracy", "unseen"]
verdict = "Yes, both backbones are" if gaps["low"][:, "ece"].min() > 0 else "The backbones may be"


def by_split(values: pd.Series, digits: int | None = None) -> str:
    return listed(points(each) if digits is None else number(each, digits) for each in values)


say(
    f"**{verdict} overconfident on unseen subtypes. But DINOv2 can repair another network's "
    "confidence.**",
    *(
        f"- **{model}.** Over ten splits, its accuracy falls by "
        f"{estimate(gaps.loc[model, 'accuracy'])} points and its confidence by "
        f"{estimate(gaps.loc[model, 'confidence'])}. Its calibration gap is "
        f"{estimate(gaps.loc[model, 'ece'])}. On split 0, at equal accuracy, corruption costs it "
        f"{estimate(excess.loc[model])} points more confidence than unseen subtypes do."
        for model in excess.index
    ),
    "- **Second opinion.** On splits 0, 1 and 2, it lowers the worse of ResNet-9's seen and unseen "
    f"ECE from {by_split(worse_ece[BASELINE])} points to {by_split(worse_ece[OPINION])}. Failure "
    f"AUROC on unseen subtypes goes from {by_split(auroc[BASELINE], 3)} to "
    f"{by_split(auroc[OPINION], 3)}.",
    "- **Target.** The second opinion meets both targets (ECE at most 7 points, AUROC at least "
    f"0.84) on {met.sum()} of the {len(met)} splits. It reaches the ideal, 5 points, on "
    f"{(worse_ece[OPINION] <= 0.05).sum()} of them.",
    "- **Replacing ResNet-9.** On the same splits, the worse of seen and unseen ECE for DINOv2 "
    "with per-image T is "
    f"{by_split(worse_ece[REPLACEMENT])} points. On unseen subtypes its failure AUROC is "
    f"{by_split(auroc[REPLACEMENT], 3)}, and it is more accurate than ResNet-9 by "
    f"{by_split(gain)} points.",
)
