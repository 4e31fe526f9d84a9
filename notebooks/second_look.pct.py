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
# # A second look: does the paper's reasoning hold?
#
# In six places the paper claims more than its argument shows. For each, we test whether that
# matters in practice.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset (needs training)
models = ["alexnet", "resnet18"]  # the networks to compare (needs training)
split_seed = 0  # draws the seen and the unseen subtypes (needs training)
seed = 0  # the training seed (needs training)
backbone = "resnet18.a1_in1k"  # the pretrained network (needs training)
bins = 15  # how many confidence bins ECE uses

# %%
import numpy as np
import pandas as pd
from scipy.stats import kendalltau

from subtype_shift.analysis.breakdowns import reliability
from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.analysis.gaps import estimate_metrics, split_metrics
from subtype_shift.analysis.ranking import auroc
from subtype_shift.analysis.repeats import over_repeats
from subtype_shift.data.class_lists import class_list
from subtype_shift.predictions import Predictions
from subtype_shift.report.display import banner, say, table
from subtype_shift.report.text import escape, points, span
from subtype_shift.runs import Run
from subtype_shift.scorecard import claims
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.tidy import answers_of, collect

study = notebook_study(globals())
runs = study.runs_to_show()
MODEL = ["benchmark", "model"]
banner(runs, needs="seen_val")

# %% [markdown]
# ## Temperature scaling can reorder confidences
#
# [Failure AUROC](../docs/glossary.md#failure-auroc) falls on
# [unseen subtypes](../docs/glossary.md#seen-and-unseen), and the paper argues that
# [a temperature](../docs/glossary.md#temperature-scaling) preserves order, and so cannot repair it.
# A temperature does preserve the order of the classes within an image. With three classes or more,
# it need not preserve the order of images by confidence, as two made-up images show.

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
# In real models, we count the pairs of unseen images that swap places under the
# [oracle](../docs/glossary.md#oracle) temperature, which is fitted for likelihood and not for
# ranking.


# %%
def reordering_of(run: Run) -> pd.DataFrame:
    scaled = Temperature.fit(run.unseen)(run.unseen)
    # Kendall's tau is the share of pairs that keep their order, minus the share that swap.
    swapped = (1 - kendalltau(run.unseen.log_odds, scaled.log_odds).statistic) / 2
    on_seen, on_unseen, rescaled = (
        float(split_metrics(split, names=["auroc"])["auroc"])
        for split in (run.seen, run.unseen, scaled)
    )
    found = {"pairs reordered (%)": swapped, "fall": on_seen - on_unseen}
    found["regained"] = rescaled - on_unseen
    return pd.DataFrame({"metric": list(found), "value": found.values()})


reordering = collect(runs, reordering_of)
caption = "The fall in failure AUROC on unseen subtypes, and how much the oracle regains."
table(reordering, caption, columns="metric", points=True, digits={"fall": 3, "regained": 3})

# %% [markdown]
# ## AURC mostly counts errors
#
# The paper cites AURC's rise as a sign that confidence ranks errors worse. But AURC also rises when
# errors become more common. So we reweight the answers on seen subtypes until they are wrong as
# often as those on unseen ones, which leaves their ranking untouched. The first step in the table
# is due to the error rate, and the second to the ranking. Failure AUROC does not depend on the
# error rate, and is the better evidence.


# %%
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
    areas = [float(split_metrics(s, names=["aurc"], weights=w)["aurc"]) for s, w in steps.values()]
    return pd.DataFrame({"split": list(steps), "value": areas})


aurc_steps = collect(runs, aurc_in_two_steps)
table(aurc_steps, "AURC from seen to unseen subtypes, in two steps.", columns="split")

# %% [markdown]
# ## The calibration gap follows from the other two
#
# The paper checks its [calibration gap](../docs/glossary.md#gap) with other bins, NLL and the Brier
# score. Those checks add little. If every bin is
# [overconfident](../docs/glossary.md#overconfidence), [ECE](../docs/glossary.md#ece) is mean
# confidence minus accuracy, so the calibration gap is the accuracy gap minus the confidence gap, as
# the paper itself notes. The bins then hardly matter, and the two losses rise with the error rate
# anyway.


# %%
def shortcut_of(run: Run) -> pd.DataFrame:
    gaps = estimate_metrics(run.seen, run.unseen, ["overconfidence", "ece"], study.bins, 0)
    difference, calibration = gaps.query("split == 'gap'")["value"]
    found = {"error": calibration - difference}
    for side, split in {"seen": run.seen, "unseen": run.unseen}.items():
        overconfident = reliability(split, study.bins, resamples=0).query("confidence > accuracy")
        found[side] = overconfident["share"].sum()
    return pd.DataFrame({"metric": list(found), "value": found.values()})


shortcut = over_repeats(collect(runs, shortcut_of)).pivot(
    index=MODEL, columns="metric", values="value"
)
say(
    f"Here, overconfident bins hold {span(shortcut['seen'])}% of the seen images and "
    f"{span(shortcut['unseen'])}% of the unseen ones. The calibration gap is within "
    f"{points(shortcut['error'].abs().max())} points of the difference between the other two."
)

# %% [markdown]
# ## More subtypes come with more images
#
# The paper finds that [supertypes](../docs/glossary.md#supertype) with more seen subtypes are less
# overconfident. But on IN-25 they also have more training images, while the test set is balanced,
# and that alone could make the rare classes overconfident. In the
# [shipped runs](../docs/glossary.md#shipped-run),
# [correcting for the class prior](diversity.ipynb#figure-5-does-the-number-of-seen-subtypes-predict-overconfidence)
# weakens the relation and does not remove it. The paper's k-sweep avoids the confound.

# %% [markdown]
# ## Is ViT always the worst?
#
# The paper's Appendix H says that ViT-B/16 has the largest calibration gap of its five
# architectures, on all three of its ImageNet benchmarks. Its own Table 6 covers two of them.

# %%
papers_gaps = claims("calibration_gap").query("benchmark in ['Living-17', 'Nonliving-26']")
papers_gaps = papers_gaps[["model", "benchmark", "value"]]
caption = (
    "The paper's calibration gaps for models trained directly on supertypes, in percentage points."
)
table(papers_gaps, caption, columns="benchmark", points=True)

# %% [markdown]
# On Nonliving-26, ConvNeXt-T's gap is slightly larger, though by far less than the spread over
# [seeds and splits](controls.ipynb#seeds-and-splits). The paper's lesson, that a newer architecture
# is no safer, still holds. We also
# [test the claim on our own runs](rq3b_detection.ipynb#is-the-vision-transformers-gap-the-largest).
#
# ## The pretrained backbone has met the unseen subtypes
#
# The paper finds that a [backbone](../docs/glossary.md#backbone) pretrained on ImageNet-1K narrows
# the calibration gap and makes unseen subtypes detectable. But it may know them already: according
# to WordNet, 566 of IN-25's 3,872 unseen subtypes are kinds of an ImageNet-1K class. The overlap is
# larger still on CIFAR-100, so we look for its effect there.
#
# A language model judged from the class names which subtypes ImageNet-1K lacks. The two groups also
# differ in other ways, so this is only a hint.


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
    f"{compared}: the unseen accuracy gained over training from scratch, in percentage points, "
    "and the novelty AUROC of Mahalanobis distance."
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

# %% [markdown]
# ## Answer

# %% tags=["answer"]
ranking = over_repeats(reordering).pivot(index=MODEL, columns="metric", values="value")
small = (ranking["regained"].abs() < ranking["fall"].abs() / 4).all()
areas = over_repeats(aurc_steps).pivot(index=MODEL, columns="split", values="value")
rise = areas["unseen"] - areas["seen"]
share = (areas["seen, at unseen accuracy"] - areas["seen"]) / rise.where(rise > 0)
verdict = "Its conclusion about ranking " + ("stands" if small else "is in doubt")
verdict += ", but AURC overstates the evidence" if share.median() > 0.5 else ""
say(
    f"**{verdict}.** A temperature does reorder confidences, and changes failure AUROC by "
    f"{span(ranking['regained'], 3)} against a fall of {span(ranking['fall'], 3)}. The share of "
    f"AURC's rise that the error rate alone explains is {span(100 * share, 0)}"
    f"{'%' if share.notna().any() else ''}."
)
