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
# # RQ2: does image corruption cause the same overconfidence?
#
# Perhaps any shift that costs this much accuracy makes a model as overconfident (Ovadia et al.
# 2019). To find out, we [corrupt](../docs/glossary.md#corruption) images of
# [seen subtypes](../docs/glossary.md#seen-and-unseen) until they cost as much accuracy as unseen
# subtypes do, and compare the confidence lost.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset (needs training)
models = ["alexnet", "resnet18"]  # the networks to compare (needs training)
split_seed = 0  # draws the seen and the unseen subtypes (needs training)
seed = 0  # the training seed (needs training)
corruption_images = 2000  # how many seen test images are corrupted (needs training)
corruption_seed = 0  # draws those images and their corruptions (needs training)
resamples = 1000  # bootstrap resamples behind a single run's 95% interval

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
import torch
from scipy import stats

from subtype_shift import corrupt
from subtype_shift.analysis.matching import corruption_losses, match
from subtype_shift.analysis.repeats import over_repeats
from subtype_shift.report.display import banner, say, table
from subtype_shift.report.figures import MARKERS, THEME, diagonal, dots_with_intervals, finish
from subtype_shift.report.text import escape, listed, readable, span
from subtype_shift.scorecard import claims
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.tidy import collect

sns.set_theme(**THEME)
study = notebook_study(globals())
banner(study.runs(), needs="images")  # stops if a run was imported without its images
study.sweeps()  # each run's answers under every corruption; this computes any that are missing
runs = [run for run in study.runs_to_show() if run.has_sweep(study.sweep)]
sweeps = {run: run.sweep(study.sweep) for run in runs}
losses = collect(runs, lambda run: corruption_losses(sweeps[run], run.seen))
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
    for name in losses["corruption"].unique()
}
figure, panel = plt.subplots(figsize=(7.5, 2.5))
for place, (name, images) in enumerate(versions.items()):
    left, top = 5.4 * (place // 4), -1.75 * (place % 4)  # in widths of one image
    extent = (left, left + len(images), top - 1, top)
    panel.imshow(np.hstack(images), extent=extent, interpolation="nearest")
    panel.text(left, top + 0.15, readable(name), size=9)
panel.set(xlim=(0, 21.2), ylim=(-6.3, 0.6))
panel.axis("off")
finish(figure, [runs[0].source], credit=credit)

# %% [markdown]
# Each strip runs from severity 1 to 5. A model classifies a sample of the seen test images once
# clean, and once under each of these. A *loss* is a fall from its value on the clean sample.
#
# ## Matching one corruption
#
# No severity costs exactly the accuracy that unseen subtypes do, so we interpolate where a
# corruption first crosses that target. One that never crosses it has no match, and the paper leaves
# it out. Here is a made-up corruption.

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

# %%
# | label: paths
# | fig-alt: "For each model and benchmark, confidence lost against accuracy lost: 15 lines marked
# |   by family, and a star for unseen subtypes. Most lines pass above the star or stop short of it."
MODEL = ["benchmark", "model"]
# `level` says whether a row's `shift` is "subtype", a "corruption", a "family" or "all" 15.
matched = collect(runs, lambda r: match(sweeps[r], r.seen, r.unseen, min(study.resamples, 200)))
stars = matched.query("level == 'subtype'").pivot_table("value", MODEL, "metric", dropna=False)

steps = losses.groupby([*MODEL, "family", "corruption", "severity"], sort=False)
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
    col_wrap=3,
    height=2.2,
    aspect=1.15,
)
for (dataset, model), star in stars.iterrows():
    if panel := grid.axes_dict.get(f"{model}\n{dataset}"):
        panel.plot(
            *star[["accuracy_loss", "confidence_loss"]], "k*", ms=12, label="unseen subtypes"
        )
diagonal(grid, "equal losses")
grid.set_axis_labels("Accuracy lost (points)", "Confidence lost")
finish(grid, losses["benchmark"], percent="xy")

# %% [markdown]
# Each line follows one corruption through its severities. In the
# [shipped runs](../docs/glossary.md#shipped-run) nearly all lie below the dotted line, so confidence
# lags under corruption too. On CIFAR-100, most are too mild to reach the star.

# %%
each_severity["corruption"] = each_severity["corruption"].map(readable)
caption = "Each corruption's losses, in percentage points, as means over the splits."
table(each_severity, caption, points=True, collapsed=True)

# %% [markdown]
# ## Figure 3: at equal accuracy

# %%
# | label: figure-3
# | fig-alt: "A row for each of the paper's four benchmarks and for each of our models, with the
# |   confidence lost to unseen subtypes and to corruption. Corruption lies to the right."
lost = matched.query("metric == 'confidence_loss' and level in ['subtype', 'all']")
ours = over_repeats(lost.drop(columns="level")).assign(source="Ours")
theirs = claims("subtype_loss", "corruption_loss").dropna(subset="value")
theirs = theirs.assign(shift=theirs["quantity"], source="The paper", low=np.nan, high=np.nan)
both = pd.concat([theirs, ours])
both["shift"] = np.where(both["shift"].str.startswith("subtype"), "unseen subtypes", "corruption")
rows = (
    both["source"] + ": " + both["model"] + ", " + both["benchmark"].str.replace(" (extension)", "")
)
grid = sns.FacetGrid(
    both.assign(row=pd.Categorical(rows, rows.unique())),
    hue="shift",
    hue_order=["unseen subtypes", "corruption"],
    hue_kws={"marker": MARKERS, "offset": [-0.12, 0.12]},
    height=0.8 + 0.26 * rows.nunique(),
    aspect=7 / (0.8 + 0.26 * rows.nunique()),
)
grid.map_dataframe(dots_with_intervals, y="row")
grid.ax.axhline(theirs["benchmark"].nunique() - 0.5, color="grey", lw=0.8)
grid.set_axis_labels("Confidence lost at equal accuracy (points)", "")
finish(grid, ours["benchmark"], percent="x")

# %% [markdown]
# The corruption's dot is the mean over those that have a match. The paper tested other benchmarks,
# so only the direction can be compared. The two losses move together from split to split, so judge
# by the [interval](../docs/glossary.md#interval) of their difference, the **excess**, below.
#
# ## All 15 corruptions
#
# A mean over a few corruptions may not hold for the rest. So we also **dilute** the unseen images
# with seen ones, until they cost only as much accuracy as a mild corruption does at its worst. Then
# every corruption that costs any accuracy has a match. The last column treats the corruptions, too,
# as a sample: it adds the margin of a *t* interval over them, in quadrature.

# %%
diluted = collect(
    runs, lambda r: match(sweeps[r], r.seen, r.unseen, min(study.resamples, 200), diluted=True)
)
methods = pd.concat({"The paper's": matched, "Diluted": diluted}, names=["method"]).reset_index(0)
means = over_repeats(methods.query("metric in ['excess', 'matches']"))
keys = [*MODEL, "method"]
each = means.query("level == 'corruption' and metric == 'excess'").groupby(keys)["value"]
counts, excess = (
    means.query(f"level == 'all' and metric == '{name}'").set_index(keys)[["value", "low", "high"]]
    for name in ("matches", "excess")
)
margin = (each.sem() * stats.t.ppf(0.975, each.count() - 1)).reindex(excess.index)
wider = excess.assign(
    low=excess["value"] - np.hypot(excess["value"] - excess["low"], margin),
    high=excess["value"] + np.hypot(excess["high"] - excess["value"], margin),
)
parts = {"matches": counts, "excess": excess, "excess, over corruptions too": wider}
excesses = pd.concat(parts, names=["metric"]).reset_index()[
    [*keys, "metric", "value", "low", "high"]
]
excesses = excesses.sort_values(MODEL, kind="stable")
caption = (
    "The mean number of corruptions that have a match, and the confidence that they cost beyond "
    "unseen subtypes, in percentage points, with 95% intervals."
)
table(excesses, caption, columns="metric", points=True, digits={"matches": 1})

# %%
# | label: by-corruption
# | fig-alt: "A row for each corruption, with a dot for each model's excess, around a line at zero."
singles = means.query("method == 'Diluted' and level == 'corruption' and metric == 'excess'")
typical = singles.groupby("shift")["value"].mean().sort_values(ascending=False)
names = singles["model"] + ", " + singles["benchmark"].str.replace(" (extension)", "")
order = pd.Categorical(singles["shift"].map(readable), typical.index.map(readable))
grid = sns.FacetGrid(
    singles.assign(name=names, corruption=order, low=np.nan, high=np.nan),
    hue="name",
    hue_kws={"marker": MARKERS},
    height=3.4,
    aspect=2,
)
grid.map_dataframe(dots_with_intervals, y="corruption")
grid.ax.axvline(0, color="grey", ls=":")
grid.set_axis_labels("Excess, diluted (points)", "")
finish(grid, singles["benchmark"], percent="x")

# %% [markdown]
# Diluted, weather and contrast cost the most extra confidence in the shipped runs, and noise little.
# But dilution leans towards a positive excess. Confidence falls fastest at a shift's first points of
# accuracy, so a mild corruption would beat even a diluted harsh *corruption*.
# [Blends](why.ipynb#is-it-the-visible-damage) test what sets corruption apart.

# %%
by_corruption = methods.query("level in ['corruption', 'family'] and metric == 'excess'")
by_corruption = by_corruption.drop(columns=["level", "metric"]).dropna(subset="value")
caption = "The excess of each family and corruption, in percentage points, where it has a match."
table(by_corruption, caption, columns="method", points=True, collapsed=True, if_empty="No match.")

# %% [markdown]
# ## Answer

# %% tags=["answer"]
papers, all_15 = excess.xs("The paper's", level="method"), excess.xs("Diluted", level="method")
confirmed, robust = (papers["low"] > 0).sum(), (wider["low"][:, :, "Diluted"] > 0).sum()
if confirmed == len(papers):
    verdict = "No, corruption causes less overconfidence"
    verdict += "" if robust == len(papers) else ", though that depends on the corruption"
elif confirmed:
    verdict = "Corruption causes less overconfidence, though not clearly in every case"
else:
    verdict = "These runs do not show that corruption causes less overconfidence"
if not (stars["accuracy_loss"] > 1e-9).any():
    detail = "Unseen subtypes cost no accuracy, so there is nothing to match."
elif papers["value"].isna().all():
    detail = "At every severity, no corruption crosses the accuracy that unseen subtypes cost."
else:
    own = means[(means["method"] == "The paper's") & (means["level"] == "corruption")]
    own = own.pivot_table("value", [*MODEL, "shift"], "metric").dropna()
    first = own.index[0][0]  # the study's own benchmark, if anything matches there
    carriers = (own["excess"] * own["matches"])[first].groupby("shift").sum().nlargest(2).index
    detail = (
        f"The excess is {span(papers['value'].dropna())} points, but only "
        f"{span(counts['value'].xs("The paper's", level='method'), 0)} of the 15 corruptions have "
        f"a match, and on {escape(first)} {listed(map(readable, carriers))} contribute most. With "
        f"dilution, which matches them all but favours an excess, it is "
        f"{span(all_15['value'].dropna())}, and clear of zero over corruptions too in {robust} cases."
    )
say(
    f"**{verdict}.** In {confirmed} of {len(papers)} cases it clearly lowers confidence more than "
    f"unseen subtypes do at the same accuracy, as in the paper. {detail}"
)
