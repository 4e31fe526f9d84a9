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
import torch

from subtype_shift import CORRUPTIONS, corrupt
from subtype_shift.analysis.matching import corruption_losses, match
from subtype_shift.analysis.repeats import over_repeats
from subtype_shift.report.display import banner, by_model, say, table
from subtype_shift.report.figures import MARKERS, THEME, diagonal, dots_with_intervals, finish
from subtype_shift.report.text import estimate, listed, points, readable
from subtype_shift.scorecard import claims
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.tidy import collect

sns.set_theme(**THEME)
study = notebook_study(globals())
banner(study.runs(), needs="images")  # stops if a run was imported without its images
# A sweep holds a model's answers under every corruption and severity. study.sweep has its settings.
study.sweeps()  # computes any that are missing
runs = [run for run in study.runs_to_show() if run.has_sweep(study.sweep)]
sweeps = {run: run.sweep(study.sweep) for run in runs}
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
clean, credit = next(iter(study.runs()[-1].thumbnails().values())), study.credit
if not credit:  # we may not publish this benchmark's images, so draw coloured rings
    radius = np.hypot(*np.indices((study.size, study.size))) / study.size
    clean, credit = plt.get_cmap("tab20")(radius % 1, bytes=True)[..., :3], "The image is drawn."
batch = torch.tensor(clean).permute(2, 0, 1)[None]
versions = {"clean": [clean]} | {
    name: [corrupt(batch, name, severity)[0].permute(1, 2, 0) for severity in range(1, 6)]
    for name in CORRUPTIONS
}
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
target = 30

crossings = [
    n for n in range(4) if min(accuracy_loss[n : n + 2]) <= target <= max(accuracy_loss[n : n + 2])
]
pair = slice(crossings[0], crossings[0] + 2)  # severities 1 and 2
(before, after), (less, more) = accuracy_loss[pair], confidence_loss[pair]
by_hand = less + (target - before) / (after - before) * (more - less)
say(f"When accuracy falls by {target} points, confidence falls by {by_hand:.0f}.")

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
# `level` says whether a row's `shift` is "subtype", a "corruption", a "family" or "all" 15.
matched = collect(runs, lambda run: match(sweeps[run], run.seen, run.unseen, study.resamples))
subtype_shift = over_repeats(matched.query("level == 'subtype'"))
stars = subtype_shift.pivot(index=["benchmark", "model"], columns="metric", values="value")

sizes = dict.fromkeys(
    f"{len(sweeps[run].rows):,} of the {len(run.seen):,} images on {run.source}" for run in runs
)
reduced = len(sweeps[runs[0]].rows) < min(2000, len(runs[0].seen))
say(f"The sample has {listed(sizes)}.", "**That is fewer images than usual.**" if reduced else "")

# %%
# | label: paths
# | fig-alt: "For each model and benchmark, confidence lost against accuracy lost: 15 lines marked
# |   by family, and a star for the subtype shift. The table that follows has the values."
steps = losses.groupby(["benchmark", "model", "family", "corruption", "severity"], sort=False)
each_severity = steps[["accuracy_loss", "confidence_loss"]].mean().reset_index()  # over the splits
grid = sns.relplot(
    each_severity.assign(panel=each_severity["model"] + "\n" + each_severity["benchmark"]),
    kind="line",
    x="accuracy_loss",
    y="confidence_loss",
    hue="family",
    style="family",
    units="corruption",
    estimator=None,
    sort=False,
    markers=MARKERS[:4],
    markersize=4,
    dashes=False,
    linewidth=1,
    col="panel",
    col_wrap=2,
    height=3,
)
for (dataset, model), star in stars.iterrows():
    panel = grid.axes_dict[f"{model}\n{dataset}"]
    panel.plot(star["accuracy_loss"], star["confidence_loss"], "k*", ms=14, label="subtype shift")
diagonal(grid, "equal losses")
grid.set_axis_labels("Accuracy lost (points)", "Confidence lost (points)")
finish(grid, losses["benchmark"], percent="xy")

# %% [markdown]
# Each line follows one corruption through its five severities, and the star is the shift to unseen
# subtypes. Both are means over the splits. On the dotted line, confidence would fall as fast as accuracy. In the [shipped
# runs](../site/introduction.qmd#the-benchmarks), nearly every point is below that line, so
# confidence lags under corruption too. But most corruptions that reach the star's loss of accuracy
# pass *above* the star: they cost more confidence.

# %%
caption = "Each corruption's losses, in percentage points, as means over the splits."
each_severity["corruption"] = each_severity["corruption"].map(readable)
table(each_severity, caption, points=True, collapsed=True)

# %% [markdown]
# ## Figure 3: at equal accuracy
#
# Now we take each corruption at its match, where it costs as much accuracy as subtype shift does.
# The **excess** is the confidence lost to the corruption there, minus that lost to subtype shift. A
# positive excess means that the model is less overconfident under corruption. The table averages
# over the corruptions that have a match.
#
# The [95% intervals](intervals.ipynb) are over the splits, eight of which have a sweep in the
# shipped CIFAR-100 runs. A single run's come from the bootstrap, which repeats the matching each
# time. The two confidence losses move together, so their intervals can overlap even when the excess
# is clearly positive. Read the excess's own interval.

# %%
headline = matched.query("level in ['subtype', 'all'] and metric not in ['matches', 'ratio']")
headline = headline.drop(columns="level").replace({"shift": {"all": "corruption"}})
caption = "Losses at matched accuracy, in percentage points, with 95% intervals."
table(headline, caption, columns=["shift", "metric"], points=True)

# %%
# | label: figure-3
# | fig-alt: "For each model and benchmark, a dot with an interval for the confidence lost to
# |   subtype shift, to the mean corruption and to each matched corruption. The tables above and
# |   below have the values."
shown = over_repeats(matched.query("metric == 'confidence_loss' and level != 'family'"))
shown = shown.dropna(subset="value")
shown["shift"] = shown["shift"].replace({"subtype": "subtype shift", "all": "mean corruption"})
order = ["subtype shift", "mean corruption", *CORRUPTIONS]
shown["shift"] = pd.Categorical(shown["shift"], order).remove_unused_categories()
shown["kind"] = np.where(shown["level"] == "subtype", "subtype shift", "corruption")
grid = sns.FacetGrid(
    shown.assign(panel=shown["model"] + "\n" + shown["benchmark"]),
    col="panel",
    col_wrap=2,
    hue="kind",
    hue_kws={"marker": MARKERS},
    height=1.3 + 0.2 * shown["shift"].nunique(),
)
grid.map_dataframe(dots_with_intervals, y="shift")
for (dataset, model), level in stars["confidence_loss"].items():
    panel = grid.axes_dict[f"{model}\n{dataset}"]
    panel.axvline(level, ls="--", lw=0.8, label="subtype shift's level")
grid.set_axis_labels("Confidence lost (points)", "")
finish(grid, shown["benchmark"], percent="x")

# %% [markdown]
# **Figure 3** shows the confidence lost at matched accuracy, with 95% intervals. *Mean corruption*
# is the average over the matched corruptions. The dashed line marks the confidence lost to subtype
# shift, so a square to its right is a corruption that costs more. An empty row is a corruption
# without a match for that model, and one without a match for any model has no row. In the shipped
# runs the mean corruption lies to the right, but few corruptions have a match.

# %%
by_corruption = matched.query("level == 'corruption' and metric in ['confidence_loss', 'excess']")
by_corruption = by_corruption.drop(columns="level").dropna(subset="value")
caption = "Each corruption, in percentage points, over the splits in which it has a match."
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
# are either too mild or too harsh at every severity. In the shipped CIFAR-100 runs, all of them
# are too mild.

# %%
keys = ["benchmark", "model", "corruption"]
reach = each_severity.groupby(keys, sort=False)["accuracy_loss"].agg(least="min", most="max")
matches = matched.query("level == 'corruption' and metric == 'matches'")
matches = matches.assign(corruption=matches["shift"].map(readable))
reach["runs with a match"] = matches.groupby(keys)["value"].mean()
left_out = reach[reach["runs with a match"] < 1].reset_index()
caption = (
    "Corruptions that lack a match in some run: the least and the most accuracy that they cost, in "
    "percentage points, and the percentage of the runs in which they have one."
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
by_family = matched.query(
    "level in ['subtype', 'family'] and metric in ['ratio', 'confidence_loss', 'excess']"
).drop(columns="level")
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
theirs = claims("subtype_loss", "corruption_loss", "matched_corruptions").dropna(subset="value")
ours = pd.concat(
    [
        matched.query("level == 'subtype' and metric == 'confidence_loss'").assign(
            quantity="subtype_loss"
        ),
        matched.query("level == 'all' and metric == 'confidence_loss'").assign(
            quantity="corruption_loss"
        ),
        matched.query("level == 'all' and metric == 'matches'").assign(
            quantity="matched_corruptions"
        ),
    ]
)
columns = ["benchmark", "model", "source", "quantity", "value"]
both = [theirs.assign(source="the paper"), over_repeats(ours).assign(source="ours")]
beside_paper = pd.concat(both)[columns].rename(columns={"quantity": "metric"})
caption = (
    "The confidence lost at matched accuracy to subtype shift (subtype loss) and to corruption "
    "(corruption loss), in percentage points, and how many of the 15 corruptions have a match."
)
table(beside_paper, caption, columns="metric", points=True, digits={"matched_corruptions": 1})

# %% [markdown]
# ## Answer: does corruption cause the same overconfidence?

# %%
lines, confirmed = [], 0
for title, found in by_model(matched.drop(columns="level"), "metric", "shift"):
    target, excess = found["value"]["accuracy_loss", "subtype"], found.loc["excess"]
    singles = excess.loc[list(CORRUPTIONS)].dropna(subset="value")
    confirmed += excess["low"]["all"] > 0
    if target <= 1e-9:
        line = "subtype shift costs no accuracy, so there is nothing to match."
    elif singles.empty:
        line = (
            f"no corruption crosses the {points(target)} points of accuracy that subtype shift "
            "costs."
        )
    else:
        line = (
            f"a run matches {found['value']['matches', 'all']:.2g} of the 15 corruptions on "
            "average, with a mean excess of "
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
