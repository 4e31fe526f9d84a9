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
# trout may be *seen* in training, and shark *unseen*. On unseen subtypes
# [its accuracy falls much further than its confidence](rq1_calibration.ipynb).
#
# **This page is our extension.** A **foundation model** is pretrained on a very large and varied
# set of data, and then reused for many tasks. The paper leaves open whether such a model is
# overconfident in this way too. We ask that of **DINOv2** (Oquab et al. 2024), in its smallest
# size, ViT-S/14, and of **ResNet-50** pretrained on ImageNet-1K. Each is used as a **backbone**:
# its weights stay frozen, it sees CIFAR-100 enlarged to 112 px, and we train only a linear layer on
# its features, the **head**. Then we ask whether DINOv2 can repair another network's confidence.

# %% tags=["parameters"]
# Parameters. This page always shows the shipped runs, so only these change it.
unseen_share = 0.5  # the share of unseen inputs that the calibrators prepare for
bins = 15  # of ECE, in all but the results over ten splits
resamples = 1000  # bootstrap resamples behind each 95% interval; this page uses 100 at most

# %%
import pandas as pd
import seaborn as sns
from scipy.special import stdtrit

from subtype_shift import files
from subtype_shift.analysis.detection import estimate_detection, novelty_auroc, novelty_scores
from subtype_shift.analysis.gaps import estimate_metrics
from subtype_shift.analysis.matching import match
from subtype_shift.analysis.recalibration import CALIBRATOR_FITS, estimate_recalibration
from subtype_shift.analysis.resampling import with_intervals
from subtype_shift.data.class_lists import class_list
from subtype_shift.locations import SHIPPED_RESULTS
from subtype_shift.remedies.calibrators import StandInTemperature, seen_temperature
from subtype_shift.remedies.second_opinion import SecondOpinion
from subtype_shift.remedies.signals import CombinedDetector
from subtype_shift.remedies.trainings import Training, outputs
from subtype_shift.report.display import banner, say, table
from subtype_shift.report.figures import MARKERS, THEME, dots_with_intervals, finish
from subtype_shift.report.text import estimate, listed, number, points, readable
from subtype_shift.runs import Run
from subtype_shift.study import Study
from subtype_shift.study.controls import opinion_study, remedy_base
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.shipped import frozen_backbones
from subtype_shift.study.tidy import collect

sns.set_theme(**THEME)
study = notebook_study(globals())
fewer_resamples = min(study.resamples, 100)
shipped = [Study(split_seed=seed, runs_dir=SHIPPED_RESULTS) for seed in range(3)]
networks = [Training.find(remedy_base(each)) for each in shipped]
backbones = [Training.find(opinion_study(each)) for each in shipped]
frozen = frozen_backbones()
ten_splits = files.read_json(SHIPPED_RESULTS / "cifar100-backbones.json")
say(
    banner([*frozen.runs(), *(each.run for each in [*networks, *backbones])]).data,
    "This page always shows the runs that come with the project, whatever parameters you choose. On it, a numbered **split** is one random choice of which subtypes are seen. The runs go beyond the paper, and do not count as reproducing it.",
)

# %% [markdown]
# ## What have they seen?
#
# "Unseen" means unseen by the head. DINOv2 was pretrained without labels on 142 million images. By
# Table 15 of its paper, they are all of ImageNet-22K, two collections of places, and web images
# that resemble those of some two dozen datasets. That table does not list CIFAR-100, though its
# Table 18 marks CIFAR-100 as used to retrieve images. The authors removed near-copies of their
# benchmarks' images, CIFAR-100 among them, from the web images. We cannot check that, but we can
# compare the names of classes. ResNet-50 was trained with labels on ImageNet-1K's 1,000 classes.

# %%
subtypes = {*backbones[0].run.seen.subtypes, *backbones[0].run.unseen.subtypes}
named = subtypes & set(ten_splits["named_in_imagenet_22k"])
say(
    f"{len(named)} of CIFAR-100's {len(subtypes)} subtypes share a name with a class of ImageNet-22K. "
    f"The others are {listed(map(readable, sorted(subtypes - named)))}.",
    f"ImageNet-1K has a class for {len(subtypes - set(class_list('outside_imagenet')['cifar100']))} of "
    "them. That count is model-labelled: a language model judged from the class names.",
)

# %% [markdown]
# A shared name may have another sense, and a missing one may have a synonym. Still, DINOv2 has very
# likely seen pictures of nearly every "unseen" subtype. Neither backbone was told which supertype
# they belong to. So this is a favourable test, and says nothing of subtypes that are new to the
# backbone too.
#
# ## The three gaps
#
# As in [RQ1](rq1_calibration.ipynb), a **gap** is how much worse a metric is on unseen subtypes:
# the fall in accuracy, the fall in confidence, or the rise in the expected calibration error (ECE),
# which is the **calibration gap**. We trained a head on each of ten splits, and give the mean with
# a 95% *t* interval. The splits share their 100 subtypes, so the interval describes only the luck
# of the split.

# %%
# | code-fold: show
each_split = pd.DataFrame(ten_splits["estimates"])
found = each_split.groupby(["model", "metric", "split"], sort=False)["value"]
margin = stdtrit(found.size() - 1, 0.975) * found.sem()
means = pd.DataFrame(
    {"value": found.mean(), "low": found.mean() - margin, "high": found.mean() + margin}
).reset_index()
caption = "Accuracy, confidence and ECE over ten splits, in percentage points, with 95% intervals."
table(means, caption, columns="split", points=True)

# %% [markdown]
# The failure stays. On unseen subtypes each backbone's confidence falls by much less than its accuracy,
# as that of the networks trained from scratch does.
#
# ## Corruption at equal accuracy
#
# [RQ2](rq2_corruption.ipynb) damages images of *seen* subtypes, with noise or blur for example, until
# that costs as much accuracy as the unseen subtypes do. The **excess** is how much more confidence the
# damage then costs, averaged over the corruptions that can cost exactly that accuracy. From here on we
# use split 0. Each backbone answers 1,000 images under each corruption, which is half of RQ2's sample.

# %%
# | code-fold: show
matched = collect(
    frozen.runs(),
    lambda run: match(run.sweep(frozen.sweep), run.seen, run.unseen, fewer_resamples),
)
headings = {
    ("subtype", "confidence_loss"): "confidence lost to unseen subtypes",
    ("all", "confidence_loss"): "confidence lost to corruption",
    ("all", "excess"): "excess",
}
keys = zip(matched["shift"], matched["metric"], strict=True)
corruption = matched.assign(metric=[headings.get(key) for key in keys]).dropna(subset="metric")
corruption = corruption.drop(columns="shift")
caption = "Confidence lost at equal accuracy, in percentage points, with 95% intervals."
table(corruption, caption, columns="metric", points=True)

# %% [markdown]
# Both backbones lose more confidence to visible damage than to new subtypes, as the paper finds for
# networks trained from scratch. Their excess is larger than that of our own such networks.
#
# ## Recalibration and detection
#
# [RQ3a](rq3a_recalibration.ipynb) asks whether a calibrator that is fitted on `seen_val`, the
# validation images of seen subtypes, closes the gap.


# %%
def recalibrated_ece(run: Run) -> pd.DataFrame:
    fitted = {name: fit(run.predictions("seen_val")) for name, fit in CALIBRATOR_FITS.items()}
    found = estimate_recalibration(fitted, run.seen, run.unseen, study.bins, fewer_resamples)
    return found.query("metric == 'ece'").drop(columns="metric")


recalibrated = collect(frozen.runs(), recalibrated_ece)
caption = "ECE under each calibrator, in percentage points, with 95% intervals."
table(recalibrated, caption, columns="split", points=True)

# %% [markdown]
# Neither calibrator closes the gap. [RQ3b](rq3b_detection.ipynb) asks whether a **novelty score**
# can flag unseen subtypes. Its **novelty AUROC** is the chance that it ranks an unseen image above
# a seen one, so 0.5 is guessing. The paper's scores are the first three, and we try only those on
# ResNet-50. [The remedies](remedies.ipynb) define the others, and the **folds** on which the
# combined score is fitted: each holds out a third of the seen subtypes from training, so that these
# **held-out subtypes** can imitate unseen ones.

# %%
dino, dino_folds = outputs([backbones[0].run]), backbones[0].seen_side()
combined = CombinedDetector.fit(dino_folds.folds, dino_folds.names)
seen, unseen = (novelty_scores(s) | {"combined": combined(s, dino.val)} for s in dino[1:])
detection = with_intervals(
    lambda *weights: {name: novelty_auroc(seen[name], unseen[name], *weights) for name in seen},
    *dino[1:],
    resamples=fewer_resamples,
).reset_index(names="score")
resnet = frozen.runs()[1]
papers_scores = estimate_detection(resnet.seen, resnet.unseen, fewer_resamples)
papers_scores = papers_scores.query("metric == 'novelty_auroc'").drop(columns="metric")
detection = pd.concat([detection.assign(model="DINOv2"), papers_scores.assign(model=resnet.title)])
table(detection, "Novelty AUROC, with 95% intervals.", columns="model")

# %% [markdown]
# Unlike ResNet-9, whose best score reaches about 0.69, DINOv2 does notice unseen subtypes, though
# far from reliably. The paper's Mahalanobis distance is the weakest score for both backbones. The
# best single scores use the labels of the seen *subtypes*, and the combination beats them all.
#
# ## A second opinion
#
# The paper finds that no rescaling of a network's outputs restores its **failure AUROC**: the
# chance that a right answer gets more confidence than a wrong one. That takes new information,
# which a backbone has. The **second opinion** is a logistic regression that predicts whether the
# network's answer is right from
#
# 1. the network's confidence in its answer,
# 2. the probability that the backbone's head gives to that same answer, and
# 3. the backbone's novelty scores.
#
# Its prediction becomes the confidence, and no answer changes. It is fitted on the folds, with both the
# network and the head trained again for each, so it never meets an unseen subtype. An early trial on
# split 0 suggested the method and its target. We then fixed its form on that split's folds, where four
# richer forms did no better. Splits 1 and 2 are the confirmation, though they draw on the same images.
#
# The network is ResNet-9. Our target, set beforehand, was an ECE of at most 7 points on both seen
# and unseen subtypes, ideally 5, and a failure AUROC of at least 0.84 on unseen ones. The
# obvious rival is to drop the network and use the backbone's head. We give each model its usual
# temperature, **seen T**, and give the rival the remedies' **per-image T** too, which follows its
# novelty scores.

# %%
# | code-fold: show
OPINION, RIVAL = "ResNet-9, second opinion", "DINOv2, per-image T"
tables = {}
for seed, (network, backbone) in enumerate(zip(networks, backbones, strict=True)):
    ours, theirs = network.seen_side(), backbone.seen_side()  # seen subtypes only
    opinion = SecondOpinion.fit(ours.folds, theirs.folds, ours.val, theirs.val, study.unseen_share)
    per_image = StandInTemperature.fit(theirs.folds, study.unseen_share, theirs.names)
    own, other = outputs([network.run])[1:], outputs([backbone.run])[1:]  # the two test splits
    answers = {
        "ResNet-9, seen T": [seen_temperature(split, ours.val) for split in own],
        OPINION: list(map(opinion, own, other)),
        "DINOv2, seen T": [seen_temperature(split, theirs.val) for split in other],
        RIVAL: [per_image(split, theirs.val) for split in other],
    }
    for method, pair in answers.items():
        metrics = ["ece", "auroc", "accuracy"]
        tables[f"Split {seed}", method] = estimate_metrics(
            *pair, metrics, study.bins, fewer_resamples
        )

# %%
# | label: second-opinion
# | fig-alt: "ECE, failure AUROC and accuracy of four methods, as dots with intervals for seen and unseen subtypes on each of three splits. The table that follows has the values."
results = pd.concat(tables, names=["run", "method", None]).reset_index(["run", "method"])
results = results.query("split != 'gap'").reset_index(drop=True)
shown = results.assign(method=pd.Categorical(results["method"], list(answers)))
looks = {"marker": MARKERS, "offset": [-0.18, 0.18]}
grid = sns.FacetGrid(
    shown, col="metric", hue="split", hue_kws=looks, sharex=False, height=3.6, aspect=0.85
)
grid.map_dataframe(dots_with_intervals, y="method").set_axis_labels("Percent", "")
for metric, target in {"ece": 0.07, "auroc": 0.84}.items():
    grid.axes_dict[metric].axvline(target, color="black", ls="--", lw=0.8, label="our target")
finish(grid, ["CIFAR-100, splits 0 to 2"], percent="x")

# %% [markdown]
# Each method has three dots of each kind, for splits 0, 1 and 2 from the top, with 95% intervals.
# **The second opinion misses its ECE target on split 0**, and meets it on the other two. It meets
# the AUROC target on all three, though most of the intervals include their targets. As with every
# calibrator that prepares for unseen subtypes, seen ECE rises.
#
# The rival is nearly as well calibrated, and far more accurate. Its failure AUROC is lower, but the
# two are scored on different mistakes. ResNet-9 makes many obvious ones, which are easy to flag.
# DINOv2 makes fewer, harder ones. So **if you are free to replace the network with the backbone's
# head, do that**. A second opinion is for a network whose answers must stay. We have not tried a
# backbone that is weaker than the network.

# %%
caption = (
    "The methods on each split, with 95% intervals. ECE and accuracy are in percentage points."
)
table(results, caption, columns="metric", points=True)

# %% [markdown]
# ## What it costs
#
# The three cross-validation networks bring ResNet-9's training to 2.8 times its usual cost. The
# backbone must also see every training image once, and then every input that the network answers.
# It is much the larger of the two: on one core of an x86 server, CIFAR-100's 60,000 images took it
# about 12 minutes. A head then trains in about ten seconds. The rival needs no ResNet-9 at all, so
# it costs less.

# %%
costs = pd.DataFrame(
    {"model": each.run.title, "parameters": each.run.record.parameter_count}
    for each in (networks[0], backbones[0])
)
table(costs, "The size of the two networks.", digits={"parameters": 0})

# %% [markdown]
# [The manual](../docs/monitor.md#a-second-opinion) shows how to fit a second opinion to your own model.
# `subtype-shift train -p controls second_opinion` trains the runs of a split again, and
# `python scripts/backbone_splits.py --out FILE` remakes the ten splits and the list of names. For the
# corruptions, give `subtype-shift train` and then `subtype-shift corrupt` the options
# `-p models resnet50.a1_in1k -p backbone_size 112 -p corruption_images 1000`.
#
# ## Answer

# %%
gaps = means.query("split == 'gap'").set_index(["model", "metric"])
excess = corruption.query("metric == 'excess'").set_index("model")
value = results.set_index(["method", "metric", "split", "run"])["value"].sort_index()
worse_ece = {method: value[method, "ece"].groupby("run").max() for method in answers}
ranking = {method: value[method, "auroc", "unseen"] for method in answers}
met = (worse_ece[OPINION] <= 0.07) & (ranking[OPINION] >= 0.84)
gain = value[RIVAL, "accuracy", "unseen"] - value[OPINION, "accuracy", "unseen"]


def three(values: pd.Series, digits: int | None = None) -> str:
    return listed(points(each) if digits is None else number(each, digits) for each in values)


say(
    f"**{'They do not' if gaps['low'][:, 'ece'].min() > 0 else 'They may'} remove the failure, "
    "but DINOv2 can repair another network's confidence.**",
    *(
        f"- **{model}.** Over ten splits, its accuracy falls by {estimate(gaps.loc[model, 'accuracy'])} "
        f"points and its confidence by {estimate(gaps.loc[model, 'confidence'])}. Its calibration gap "
        f"is {estimate(gaps.loc[model, 'ece'])}. Corruption's excess is {estimate(excess.loc[model])}."
        for model in excess.index
    ),
    f"- **Second opinion.** On splits 0, 1 and 2, it takes the larger of ResNet-9's two ECEs from "
    f"{three(worse_ece['ResNet-9, seen T'])} points to {three(worse_ece[OPINION])}. Failure AUROC on "
    f"unseen subtypes goes from {three(ranking['ResNet-9, seen T'], 3)} to {three(ranking[OPINION], 3)}.",
    f"- **Target.** The estimates meet both parts on {met.sum()} of {len(met)} splits, and reach an ECE "
    f"of 5 on {(worse_ece[OPINION] <= 0.05).sum()}.",
    f"- **Rival.** With a per-image T, the larger ECE of the backbone's own head is {three(worse_ece[RIVAL])} "
    f"points, and its unseen failure AUROC is {three(ranking[RIVAL], 3)}. On unseen subtypes it is more accurate "
    f"than ResNet-9 by {three(gain)} points.",
)
