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
# # Why does confidence not follow accuracy?
#
# The paper shows that [confidence](../docs/glossary.md#confidence) falls far less than accuracy on
# [unseen subtypes](../docs/glossary.md#seen-and-unseen), and does not say why. This chapter is our
# extension.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here.
benchmark = "cifar100"  # the dataset (needs training)
models = ["alexnet", "resnet18"]  # their runs join the shipped ones (needs training)
split_seed = 0  # draws the seen and the unseen subtypes (needs training)
hierarchy = None  # your own grouping: a CSV like those in params/groupings (needs training)

# %%
import numpy as np
import pandas as pd
import seaborn as sns

from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.analysis.gaps import estimate_metrics
from subtype_shift.analysis.repeats import over_repeats
from subtype_shift.report.display import banner, say, table
from subtype_shift.report.figures import MARKERS, THEME, diagonal, finish
from subtype_shift.report.text import number, points, span
from subtype_shift.runs import Run
from subtype_shift.study import Study
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.shipped import read_result, shipped_runs
from subtype_shift.study.tidy import collect

sns.set_theme(**THEME)
study = notebook_study(globals())
if study.hierarchy and study.models == Study().models:
    study = study.varied(models=["resnet9_fast"])  # as under our groupings
yours = [run for run in study.finished() if not run.shipped]
runs = [run for run in (*shipped_runs("all"), *yours) if run.has_split("seen_val")]
shipped = f"> Computed from {len(runs)} runs: all the shipped ones but folds and scaled-down runs."
say(shipped, banner(yours).data)

# %% [markdown]
# ## Wrong answers keep their confidence
#
# Mean confidence is $c = a r + (1 - a) w$, where $a$ is accuracy, and $r$ and $w$ are the mean
# confidence of right and of wrong answers. We measure $r$ and $w$ in every run, before and after
# the shift, and in every [corruption](rq2_corruption.ipynb) at every severity.


# %%
# | code-fold: show
def parts(confidence: np.ndarray, correct: np.ndarray, weights: np.ndarray) -> pd.Series:
    a = weights @ correct
    with np.errstate(invalid="ignore", divide="ignore"):  # a model may never be wrong
        r, w = weights @ (confidence * correct) / a, weights @ (confidence * ~correct) / (1 - a)
    return pd.Series({"a": a, "r": r, "w": w, "c": weights @ confidence})


# %%
# | label: right-and-wrong
# | fig-alt: "Two scatter plots against the accuracy lost. The confidence of right answers falls
# |   steadily, and that of wrong answers stays near zero, for unseen subtypes and for corruptions."
def falls(run: Run) -> pd.DataFrame:
    """Each shift's fall in a, r, w and c, beside their values before it."""
    scaled, pairs = Temperature.fit(run.predictions("seen_val")), []
    for name, apply in {"unseen subtypes": lambda split: split, "scaled": scaled}.items():
        splits = map(apply, (run.seen, run.unseen))
        pairs.append((name, *(parts(s.confidence, s.correct, s.weights) for s in splits)))
    for spec in filter(run.has_sweep, (study.sweep, study.sweep._replace(images=1000))):
        sweep = run.sweep(spec)
        weights = run.seen.select(sweep.rows).weights
        clean, *arms = map(parts, sweep.confidence, sweep.correct, [weights] * 76)
        pairs += [("corruption", clean, arm) for arm in arms]
    return pd.DataFrame(
        {"kind": name, **before.add_suffix("0"), **(before - after)}
        for name, before, after in pairs
    )


lost = collect(runs, falls).dropna()
tabular = lost["benchmark"].str.startswith("NSL-KDD")
lost.loc[tabular & (lost["kind"] != "scaled"), "kind"] = "unseen attacks (NSL-KDD)"
shown = lost.query("kind != 'scaled'").rename(columns={"r": "right answers", "w": "wrong answers"})
shown = shown.melt(["a", "kind"], ["right answers", "wrong answers"], var_name="answers")
kinds = ["corruption", "unseen subtypes", "unseen attacks (NSL-KDD)"]
grid = sns.relplot(
    shown.sort_values("kind", key=lambda kind: kind.map(kinds.index)),
    x="a",
    y="value",
    hue="kind",
    style="kind",
    size="kind",
    sizes=dict(zip(kinds, [6, 22, 45], strict=True)),
    palette=dict(zip(kinds, ["0.7", "C0", "C1"], strict=True)),
    linewidth=0,
    col="answers",
    col_order=["right answers", "wrong answers"],
    height=2.7,
    aspect=1.25,
)
grid.refline(y=0, color="black", lw=0.6, ls="-")
grid.set_axis_labels("Accuracy lost (points)", "Confidence lost (points)")
finish(grid, ["images, text and tables"], percent="xy")

# %% [markdown]
# A shift turns right answers into wrong ones, and the new mistakes are about as confident as the
# old. Write Δ for a fall, and $a'$ for the accuracy afterwards. Then, exactly,
#
# $$\Delta c = (r - w)\,\Delta a + a'\,\Delta r + (1 - a')\,\Delta w.$$
#
# With $\Delta w \approx 0$, each point of accuracy costs $r - w$ points of confidence, plus whatever
# $\Delta r$ adds. However many answers turn wrong, confidence cannot fall below $w$ while right
# answers are the more confident. Let $k$ be the first term's share of $\Delta c$. Accuracy then falls
# by $k / (r - w)$ points for each of confidence, which is the slope that
# [the monitor](monitor.ipynb) uses when it has no folds.

# %%
lost["r - w"], lost["ratio"] = lost["r0"] - lost["w0"], lost["c"] / lost["a"]
lost["k"] = lost["r - w"] / lost["ratio"]
lost.loc[lost["a"] < 0.1, ["ratio", "k"]] = np.nan  # ratios of small falls are noise
names = {"scaled": "unseen subtypes, after temperature scaling"}
groups = lost[~tabular | (lost["kind"] != "scaled")].replace({"kind": names}).groupby("kind")
headings = {"r": "Δr", "w": "Δw", "r - w": "(r − w)", "ratio": "Δc / Δa", "k": "k"}
slopes = groups[list(headings)].mean().rename(columns=headings)
slopes.insert(0, "cases", groups.size())
slopes.insert(3, "SD of Δw", groups["w"].std())
slopes = slopes.sort_values("cases", kind="stable", ascending=False).reset_index(names="Shift")
caption = (
    "Means over the runs and severities, in percentage points. The last three columns are fractions, "
    "and the last two leave out shifts that cost under 10 points."
)
table(slopes, caption, points=True, digits={"(r − w)": 2, "Δc / Δa": 2, "k": 2})

# %% [markdown]
# This describes the failure, and is no law: NSL-KDD breaks it, and so do the harshest corruptions.
# The two shifts also differ in the sign of Δw: mistakes on unseen subtypes are a little *more*
# confident than those on seen ones, and under corruption a little less.
# The runs share images and splits, so we give spreads and no intervals.
#
# ## The response to novelty is fixed, whatever it costs
#
# If confidence responded to *mistakes*, it would fall further when unseen subtypes cause more of
# them. So we keep CIFAR-100's images and regroup its 100 subtypes into 20 classes of five: by
# clustering DINOv2's features, as the dataset has them, with 40 subtypes shuffled, or at random.
# Under random classes nothing can be learnt about an unseen subtype. Each grouping has a fast
# ResNet-9 on each of five splits.

# %%
# | label: falls-by-grouping
# | fig-alt: "Two lines across the four groupings. The fall in accuracy climbs steeply from
# |   clustered to random classes, and the fall in confidence stays level."
GROUPINGS = {
    "clustered": "Clustered",
    "own": "Original",
    "shuffled": "40 shuffled",
    "random": "Random",
}
each_split = read_result("why", "groupings").replace({"grouping": GROUPINGS})
if study.hierarchy:
    metrics = ["accuracy", "confidence"]
    own = collect(yours, lambda run: estimate_metrics(run.seen, run.unseen, metrics, resamples=0))
    each_split = pd.concat([each_split, own.assign(grouping="Yours")[each_split.columns]])
gaps = each_split.query("split == 'gap'").astype({"value": float})
grid = sns.catplot(
    gaps,
    x="grouping",
    y="value",
    hue="metric",
    kind="point",
    errorbar=("pi", 100),
    markers=MARKERS[:2],
    linewidth=1.5,
    height=2.3,
    aspect=2.6,
)
grid.set_axis_labels("", "Fall (points)").set(ylim=(0, None))
finish(grid, ["CIFAR-100, regrouped"], percent="y")

# %% [markdown]
# The bars span the splits. The taxonomy sets the fall in accuracy, and hardly moves the fall in
# confidence: the network notices that an image is new, and cannot know what that will cost. To add
# a grouping, set `hierarchy` to your file.

# %%
groupings = over_repeats(each_split).drop(columns=["sd_seeds", "sd_splits"])
groupings.loc[groupings["split"] != "gap", ["low", "high"]] = np.nan
caption = "Uncalibrated, in percentage points, with 95% intervals over the splits."
table(groupings, caption, columns=["metric", "split"], points=True)

# %%
say(study.to_train() if study.hierarchy else "")

# %% [markdown]
# ## Is it the visible damage?
#
# Corruption lowers confidence [more than unseen subtypes do](rq2_corruption.ipynb), perhaps because
# the network sees the damage. The rival account is that confidence tracks only the *familiar*
# features that remain, and ignores whatever else is present (Dietterich and Guyer 2022). To tell
# them apart, we blend seen test images with five partners, until accuracy falls as far as on unseen
# subtypes. Every blend is plainly damaged, so on the first account all should cost alike. On the
# second, a photograph of a seen subtype should cost the least, since it brings familiar features of
# its own. Both kinds of photograph are of another class.

# %%
# | label: blends
# | fig-alt: "Confidence against accuracy along five blends, with a star for unseen subtypes."
blends = read_result("why", "blends")
original = each_split.query("grouping == 'Original'").set_index(["split_seed", "metric", "split"])
original = original["value"].unstack(["split", "metric"]).sort_index(axis=1)
paths = blends.pivot_table("value", ["partner", "share"], "metric", sort=False).reset_index()
grid = sns.relplot(
    paths,
    kind="line",
    x="accuracy",
    y="confidence",
    hue="partner",
    style="partner",
    sort=False,
    markers=MARKERS[:5],
    dashes=False,
    linewidth=1.2,
    height=2.8,
    aspect=2.2,
)
grid.ax.plot(*original["unseen"].mean(), "k*", ms=13, label="unseen subtypes")
diagonal(grid, "calibrated")
grid.set_axis_labels("Accuracy (%)", "Confidence (%)")
finish(grid, ["CIFAR-100"], percent="xy")

# %% [markdown]
# Each line runs from the clean images, at the right, to the partner alone.

# %%
rows = []
for (draw, partner), path in blends.groupby(["split_seed", "partner"], sort=False):
    curve = path.pivot(index="share", columns="metric", values="value")
    loss, gap = curve.iloc[0] - curve, original.loc[draw, "gap"]
    loss = loss.loc[: (loss["accuracy"] >= gap["accuracy"]).idxmax()].tail(2)  # the first crossing
    at_match = np.interp(gap["accuracy"], loss["accuracy"], loss["confidence"], np.nan, np.nan)
    rows.append(
        {"split_seed": draw, "blended with": partner, "value": at_match - gap["confidence"]}
    )
each_blend = pd.DataFrame(rows)
familiar = each_blend[each_blend["blended with"] == "a seen subtype"].set_index("split_seed")
paired = each_blend.assign(
    value=each_blend["value"] - each_blend["split_seed"].map(familiar["value"])
)
versus = {"beyond unseen subtypes": each_blend, "beyond a seen subtype's blend": paired}
excess = over_repeats(pd.concat(versus, names=["metric"]).reset_index(0))
excess = excess[["blended with", "metric", "value", "low", "high"]]
caption = (
    "The further confidence that each blend costs at equal accuracy, in percentage points, with 95% "
    "intervals over five splits."
)
table(excess, caption, columns="metric", points=True)

# %% [markdown]
# Neither account is enough. The first column does not follow the damage: scrambled pixels do the
# most, yet have the lowest estimate, and the network is as sure of them alone as of clean images. The
# second column shows that familiar features matter, since an unseen subtype's photograph costs more
# than a seen one's. But that difference is small, and both cost more than unseen subtypes do. A blend
# near half and half also has an unclear label, which makes its accuracy hard to compare.

# %% [markdown]
# ## Answer

# %% tags=["answer"]
usual = lost.query("kind == 'unseen subtypes'")
mean_gaps = groupings.query("split == 'gap' and grouping != 'Yours'").groupby("metric")["value"]
spread = mean_gaps.max() - mean_gaps.min()
keeps = usual["w"].mean() < usual["a"].mean() / 10
moves = "rises" if usual["w"].mean() < 0 else "falls"
fixed = spread["confidence"] < spread["accuracy"] / 5
say(
    f"**Wrong answers {'keep' if keeps else 'do not keep'} their confidence.** On unseen subtypes "
    f"theirs {moves} by {points(abs(usual['w'].mean()))} points on average, so a point of accuracy costs "
    f"only {number(usual['ratio'].mean(), 2)} of confidence. **The response to novelty is "
    f"{'nearly fixed' if fixed else 'not fixed'}:** from coherent to random classes, accuracy falls "
    f"by {span(mean_gaps.get_group('accuracy'))} points, and confidence by "
    f"{span(mean_gaps.get_group('confidence'))}."
)
