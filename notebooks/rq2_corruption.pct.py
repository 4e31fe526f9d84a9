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
# # RQ2: does image corruption cause the same overconfidence?
#
# A model predicts **supertypes**, such as *fish*, and trains on only some of their **subtypes**:
# trout may be *seen* in training, and shark *unseen*. Under this **subtype shift**, [its accuracy
# falls much further than its confidence](rq1_calibration.ipynb), the probability that it gives to
# its answer.
#
# Perhaps any shift that costs this much accuracy makes a model just as overconfident (Ovadia et al.
# 2019). To find out, we corrupt images of the *seen* subtypes, with noise or blur for example,
# until they cost exactly as much accuracy as the unseen subtypes do. Then we compare what happens
# to confidence.
#
# This is the second research question (RQ2) of [the paper that we
# reproduce](../site/introduction.qmd). The paper tests ResNet-50 on four large benchmarks, made
# from ImageNet and iNaturalist. On average, it reports, corruption then costs 17.3 percentage
# points of confidence, and subtype shift only 9.9. **On CIFAR-100, Tiny-ImageNet or any other
# benchmark or model, this page is an extension**: it tests the idea, but cannot confirm the paper's
# result. Figure 3 carries [the paper's numbering](../site/map.qmd).

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset
models = ["alexnet", "resnet18"]  # the networks to compare
split_seed = 0  # draws the seen and the unseen subtypes
seed = 0  # the training seed
corruption_images = 2000  # how many test_seen images are corrupted
corruption_seed = 0  # draws those images and their corruptions
resamples = 1000  # bootstrap resamples behind each 95% interval

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from subtype_shift import CORRUPTIONS
from subtype_shift.analysis.matching import TIE, corruption_losses, interpolate, match, summary
from subtype_shift.data import glyphs
from subtype_shift.data.sweeps import SWEEP_IMAGES
from subtype_shift.report.display import banner, by_model, require, say, table
from subtype_shift.report.figures import MARKERS, THEME, diagonal, dots_with_intervals, finish
from subtype_shift.report.text import estimate, listed, points, readable
from subtype_shift.runs import benchmark_of
from subtype_shift.scorecard import paper
from subtype_shift.study.gallery import corrupted_versions
from subtype_shift.study.other_benchmarks import runs_to_show
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.tidy import MODEL, RUN, collect

sns.set_theme(**THEME)
study = notebook_study(globals())
require(study.runs(), "images")  # stops if a run was imported without its images
# A sweep holds a model's answers under every corruption and severity. study.sweep has its settings.
study.sweeps()  # computes any that are missing
sweeps = {run: run.sweep(study.sweep) for run in runs_to_show(study) if run.has_sweep(study.sweep)}
runs = list(sweeps)
banner(runs)

# %% [markdown]
# ## The corruptions
#
# We use all 15 corruptions of ImageNet-C (Hendrycks and Dietterich 2019), each at five severities,
# with those authors' settings for each benchmark's image size.

# %%
# | label: gallery
# | fig-alt: "Sixteen labelled strips: the clean image, then each of the 15 corruptions applied to
# |   it at five rising severities."
if credit := benchmark_of(runs[0]).credit:
    clean = next(iter(study.runs()[-1].thumbnails().values()))
else:  # we may not publish this benchmark's images, so draw one
    clean, credit = glyphs.specimen(study.size), "The image is a drawn letter."
versions = {"clean": [clean]} | corrupted_versions(clean)  # what `subtype_shift.corrupt` gives
figure, panel = plt.subplots(figsize=(6, 6.8))
for place, (name, images) in enumerate(versions.items()):
    left, top = 5.4 * (place // 8), -1.5 * (place % 8)  # in widths of one image
    extent = (left, left + len(images), top - 1, top)
    panel.imshow(np.hstack(images), extent=extent, interpolation="nearest")
    panel.text(left, top + 0.1, readable(name))
panel.set(xlim=(0, 10.4), ylim=(-11.5, 0.4))
panel.axis("off")
finish(figure, [runs[0].source], credit=credit)

# %% [markdown]
# Each strip is one image under one corruption, from severity 1 on the left to 5 on the right. The
# corruptions fall into four **families**: noise, blur, weather (the top four on the right) and
# digital (the bottom four). Unlike a new subtype, a corruption leaves visible damage, which a model
# might react to.
#
# ## Matching one corruption
#
# The **target** is the fall in accuracy under subtype shift. No severity is likely to cause exactly
# that fall, so we interpolate between two neighbouring severities, one on either side of the
# target. That point is the corruption's **match**. The accuracy lost can rise and fall with
# severity, and then we take the first crossing. A corruption that never crosses the target has no
# match: we do not extrapolate. Here is a made-up corruption, with a target of 30 percentage points.

# %%
# | code-fold: show
accuracy_loss = [20, 35, 10, 14, 15]  # at severities 1 to 5
confidence_loss = [8, 17, 4, 6, 7]

along = (30 - 20) / (35 - 20)  # two thirds of the way from severity 1 to 2
by_hand = 8 + along * (17 - 8)

assert np.isclose(by_hand, interpolate(accuracy_loss, confidence_loss, target=30))
assert np.isnan(interpolate(accuracy_loss, confidence_loss, target=40))
say(f"When accuracy falls by 30 points, confidence falls by {by_hand:.0f}.")

# %% [markdown]
# ## Every corruption at every severity
#
# We sample `test_seen`, the test images of the seen subtypes, equally from each supertype. Each
# model classifies that sample 76 times: once clean, and once for each corruption and severity. A
# **loss** here is a fall in accuracy or confidence from its value on the clean sample. So the
# subtype shift's losses differ a little from [the accuracy and confidence
# gaps](rq1_calibration.ipynb), which use all of `test_seen`.

# %%
losses = collect(runs, lambda run: corruption_losses(sweeps[run], run.seen))
families = losses["family"].unique()
# In `matched`, a shift is "subtype", a corruption, a family, or "all" for the mean corruption.
matched = collect(runs, lambda run: match(sweeps[run], run.seen, run.unseen, study.resamples))
subtype_losses = matched.query("shift == 'subtype'")
# RUN lists the columns that name a run: MODEL (the benchmark and the model), and the seeds.
subtype_losses = subtype_losses.pivot(index=RUN, columns="metric", values="value").reset_index()

sample, whole = len(sweeps[runs[0]].rows), len(runs[0].seen)
sizes = dict.fromkeys(
    f"{len(sweeps[run].rows):,} of the {len(run.seen):,} images on {run.source}" for run in runs
)
say(
    f"The sample has {listed(sizes)}.",
    "**That is fewer images than usual.**" if sample < min(SWEEP_IMAGES, whole) else "",
)

# %%
# | label: paths
# | fig-alt: "For each model and benchmark, confidence lost against accuracy lost: 15 lines marked
# |   by family, and a star for the subtype shift. The table that follows has the values."
grid = sns.FacetGrid(losses, row="benchmark", col="model", height=3.2)
for (benchmark, model, _, family, _), path in losses.groupby(
    [*MODEL, "repeat", "family", "corruption"], sort=False
):
    number = list(families).index(family)
    style = {"color": f"C{number}", "marker": MARKERS[number], "label": family, "lw": 1, "ms": 3}
    grid.axes_dict[benchmark, model].plot(path["accuracy_loss"], path["confidence_loss"], **style)
for key, rows in subtype_losses.groupby(MODEL):
    panel = grid.axes_dict[key]
    panel.plot("accuracy_loss", "confidence_loss", "k*", data=rows, ms=14, label="subtype shift")
diagonal(grid, "equal losses")
grid.set_axis_labels("Accuracy lost (points)", "Confidence lost (points)")
finish(grid, losses["benchmark"], percent="xy")

# %% [markdown]
# Each line follows one corruption through its five severities, and the star is the shift to unseen
# subtypes. On the dotted line, confidence would fall as fast as accuracy. In the [shipped
# runs](../site/introduction.qmd#the-benchmarks), nearly every point is below that line, so
# confidence lags under corruption too. But most corruptions that reach the star's loss of accuracy
# pass *above* the star: they cost more confidence.

# %%
caption = "Each corruption's losses, in percentage points."
each_severity = losses.assign(corruption=losses["corruption"].map(readable))
table(each_severity, caption, points=True, collapsed=True)

# %% [markdown]
# ## Figure 3: at equal accuracy
#
# Now we take each corruption at its match, where it costs as much accuracy as subtype shift does.
# The **excess** is the confidence lost to the corruption there, minus that lost to subtype shift. A
# positive excess means that the model is less overconfident under corruption. The table averages
# over the corruptions that have a match.
#
# The [95% intervals](intervals.ipynb) come from the bootstrap: we redraw the test subtypes and
# images many times, and repeat the matching each time. The two confidence losses move together from
# draw to draw, so their intervals can overlap even when the excess is clearly positive. Read the
# excess's own interval.

# %%
headings = {
    ("subtype", "accuracy_loss"): "accuracy lost",
    ("subtype", "confidence_loss"): "confidence lost to subtype shift",
    ("all", "confidence_loss"): "confidence lost to corruption",
    ("all", "excess"): "excess",
}
headline = pd.concat(
    matched[(matched["shift"] == shift) & (matched["metric"] == metric)].assign(metric=heading)
    for (shift, metric), heading in headings.items()
).drop(columns="shift")
caption = "Losses at matched accuracy, in percentage points, with 95% intervals."
table(headline, caption, columns="metric", points=True)

# %%
# | label: figure-3
# | fig-alt: "For each model and benchmark, a dot with an interval for the confidence lost to
# |   subtype shift, to the mean corruption and to each matched corruption. The tables above and
# |   below have the values."
shown = matched.query("metric == 'confidence_loss' and shift not in @families").dropna(
    subset="value"
)
shown["shift"] = shown["shift"].replace({"subtype": "subtype shift", "all": "mean corruption"})
shown["kind"] = np.where(shown["shift"] == "subtype shift", "subtype shift", "corruption")
order = [
    name
    for name in ["subtype shift", "mean corruption", *CORRUPTIONS]
    if name in set(shown["shift"])
]
shown["shift"] = pd.Categorical(shown["shift"], order)
height = 1.3 + 0.2 * len(order)
grid = sns.FacetGrid(shown, row="benchmark", col="model", height=height, aspect=3.7 / height)
for (benchmark, model, kind), rows in shown.groupby([*MODEL, "kind"], sort=False):
    plt.sca(grid.axes_dict[benchmark, model])
    number = int(kind == "corruption")
    dots_with_intervals(rows, "shift", color=f"C{number}", marker=MARKERS[number], label=kind)
for key, rows in subtype_losses.groupby(MODEL):
    level = rows["confidence_loss"].mean()
    grid.axes_dict[key].axvline(level, ls="--", lw=0.8, label="subtype shift's level")
grid.set_axis_labels("Confidence lost (points)", "")
finish(grid, shown["benchmark"], percent="x")

# %% [markdown]
# **Figure 3** shows the confidence lost at matched accuracy, with 95% intervals. *Mean corruption*
# is the average over the matched corruptions. The dashed line marks the confidence lost to subtype
# shift, so a square to its right is a corruption that costs more. An empty row is a corruption
# without a match for that model, and one without a match for any model has no row. In the shipped
# runs the mean corruption lies to the right, but few corruptions have a match.

# %%
by_corruption = matched.query("shift in @CORRUPTIONS").dropna(subset="value")
caption = "Each matched corruption, in percentage points."
table(
    by_corruption,
    caption,
    columns="metric",
    points=True,
    collapsed=True,
    if_empty="No corruption has a match.",
)

# %% [markdown]
# ## What was left out
#
# The mean covers only the corruptions that reach the target, and may not hold for the others. Those
# are either too mild or too harsh at every severity. In the shipped runs, all of them are too mild.

# %%
reach = losses.groupby([*RUN, "family", "corruption"], sort=False, as_index=False).agg(
    least=("accuracy_loss", "min"), most=("accuracy_loss", "max")
)
targets = subtype_losses.rename(columns={"accuracy_loss": "subtype shift"})
reach = reach.merge(targets[[*RUN, "subtype shift"]])
has_match = by_corruption.set_index([*RUN, "shift"]).index
reach["matched"] = reach.set_index([*RUN, "corruption"]).index.isin(has_match)
left_out = reach[~reach["matched"]].drop(columns=["family", "matched"])
left_out["corruption"] = left_out["corruption"].map(readable)
caption = (
    "Corruptions without a match: the least and the most accuracy that they cost, and what "
    "subtype shift costs, in percentage points."
)
table(left_out, caption, points=True, collapsed=True, if_empty="Every corruption has a match.")

# %% [markdown]
# ## By family
#
# One mean can hide opposite behaviours, so here is each family. The **ratio** needs no matching,
# and so covers all 15 corruptions. It is the confidence lost for each point of accuracy lost, over
# all of a family's severities. At 1, confidence would keep up with accuracy. In the shipped runs,
# every family's ratio is higher than subtype shift's, and well below 1. That is weaker evidence
# than the excess, because it compares shifts of different sizes.

# %%
both_losses = ["accuracy_loss", "confidence_loss"]
means = losses.groupby([*RUN, "family"], sort=False, as_index=False)[both_losses].mean()
means = pd.concat([subtype_losses.assign(family="subtype"), means])
means = means.rename(columns={"family": "shift"})
loses_accuracy = means["accuracy_loss"] > TIE  # TIE is zero, give or take rounding
means["value"] = means["confidence_loss"] / means["accuracy_loss"].where(loses_accuracy)
at_match = matched.query("(shift == 'subtype' or shift in @families) and metric != 'accuracy_loss'")
table_rows = at_match[[*RUN, "shift"]].drop_duplicates()
ratios = table_rows.merge(means[[*RUN, "shift", "value"]]).assign(metric="ratio")
by_family = pd.concat([ratios, at_match])
caption = (
    "Subtype shift and each family of corruptions. The ratio is over all severities. "
    "Confidence loss and excess are at matched accuracy, in percentage points with 95% intervals,"
    " and are undefined for a family without a match."
)
table(by_family, caption, columns="metric", points=True, digits={"ratio": 2})

# %% [markdown]
# ## Beside the paper
#
# IN-25, Living-17 and Nonliving-26 are [the paper's
# benchmarks](../site/introduction.qmd#the-benchmarks) that group ImageNet's classes into
# supertypes. iNat-25 groups iNaturalist's species. In the shipped runs, corruption costs more
# confidence than subtype shift, as in the paper, but by a smaller margin on average. The benchmarks
# differ, so only the direction can be compared fairly.

# %%
names = ["subtype_loss", "corruption_loss", "matched_corruptions"]
# The (benchmark, model) pairs that the paper's mean is over.
tested_in_paper = paper.widest("mean_subtype_loss").cells
theirs = pd.DataFrame(
    {"benchmark": paper.BENCHMARK_TITLES[pair[0]], "model": "ResNet-50", "source": "the paper"}
    | {name: paper.claim(name, *pair).span[0] for name in names}  # the printed value
    for pair in tested_in_paper
)
ours = pd.DataFrame(
    dict(zip(RUN, run, strict=True)) | summary(rows)
    for run, rows in matched.groupby(RUN, sort=False)
)
ours = ours.groupby(MODEL, sort=False, as_index=False)[names].mean().assign(source="ours")
ours[["subtype_loss", "corruption_loss"]] *= 100
beside_paper = pd.concat([theirs, ours])
caption = (
    "The confidence lost at matched accuracy to subtype shift (subtype loss) and to corruption "
    "(corruption loss), in percentage points, and how many of the 15 corruptions have a match."
)
table(beside_paper, caption, digits={"subtype_loss": 1, "corruption_loss": 1})

# %% [markdown]
# ## Answer: does corruption cause the same overconfidence?

# %%
lines, confirmed = [], 0
for title, found in by_model(matched, "metric", "shift"):
    target, excess = found["value"]["accuracy_loss", "subtype"], found.loc["excess"]
    singles = excess.loc[list(CORRUPTIONS)].dropna(subset="value")
    confirmed += excess["low"]["all"] > 0
    if target <= TIE:
        line = "subtype shift costs no accuracy, so there is nothing to match."
    elif singles.empty:
        line = (
            f"no corruption crosses the {points(target)} points of accuracy that subtype shift "
            "costs."
        )
    else:
        line = (
            f"{len(singles)} of the 15 corruptions have a match, with a mean excess of "
            f"{estimate(excess.loc['all'])} points."
        )
        if unclear := singles.query("low <= 0 <= high").index.map(readable).tolist():
            line += f" Corruptions whose own interval includes zero: {listed(unclear)}."
        if lower := singles.query("high < 0").index.map(readable).tolist():
            line += f" The excess is negative for {listed(lower)}."
    lines.append(f"- {title}: {line}")
if confirmed == len(lines):
    verdict = "No, corruption causes less overconfidence"
elif confirmed:
    verdict = "Corruption causes less overconfidence, though not clearly in every case"
else:
    verdict = "These runs do not show that corruption causes less overconfidence"
say(
    f"**{verdict}.** In {confirmed} of {len(lines)} cases, it lowers confidence more than subtype "
    "shift does at the same accuracy, as in the paper, with a 95% interval that excludes zero.",
    "\n".join(lines),
)
