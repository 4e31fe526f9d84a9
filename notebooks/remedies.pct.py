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
# # Which remedies work?
#
# The paper suggests three remedies and tests none. This chapter, our extension, ranks them and
# their rivals on one leaderboard, which your own method can join.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as split_seeds = [0, 1].
benchmark = "cifar100"  # the dataset (needs training)
models = ["alexnet", "resnet18"]  # if changed, its last replaces the fast ResNet-9 (needs training)
calibrators = []  # your own, as further rows: import paths such as "mine:fit"
scores = []  # likewise; one that is fitted on features needs a checkpoint
loss = None  # likewise (needs training)
mixing = None  # likewise (needs training)
unseen_share = 0.5  # the share of unseen inputs that the held-out calibrators prepare for
bins = 15  # of ECE; the shipped metrics of other ways of training hold only for 15 (needs training)

# %%
import numpy as np
import pandas as pd
import seaborn as sns

from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.analysis.gaps import estimate_metrics
from subtype_shift.analysis.repeats import over_repeats
from subtype_shift.remedies.leaderboard import Leaderboard
from subtype_shift.report.display import banner, say, table
from subtype_shift.report.figures import MARKERS, THEME, finish
from subtype_shift.report.text import escape, estimate, points
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.shipped import read_result

sns.set_theme(**THEME)
study = notebook_study(globals())
banner(study.finished(), needs="seen_val")
board = Leaderboard(study)
titles = {name: method.title for name, method in board.methods.items()}
banner(board.runs)

# %% [markdown]
# ## The methods
#
# Every network trains for the same number of steps, and none is fitted on an unseen subtype, though
# DINOv2 probably met them in pretraining. The [oracle](../docs/glossary.md#oracle) is one temperature
# for both test sets together. A way of training appears as it is, and with
# [temperature scaling](../docs/glossary.md#temperature-scaling) (+ T). We fixed each one's settings
# before the runs, and tuned none. Those marked † are short files in `examples/example_remedies`,
# which show the [extension points](../docs/extending.md).
#
# | Method | What it does |
# |---|---|
# | Evidential loss † | The paper's suggestion: predicts a Dirichlet, and penalises evidence for wrong classes (Sensoy et al. 2018) |
# | Outlier exposure † | The paper's suggestion: learns uniform answers on 4,000 Tiny-ImageNet dogs, cats, birds and amphibians, none of which CIFAR-100 has (Hendrycks et al. 2019) |
# | Subtype blending † | The paper's suggestion of subtype diversity, as we read it: blends images within a class |
# | Label smoothing, mixup †, focal loss † | With 0.1, α = 0.2 and γ = 3 (Szegedy et al. 2016; Zhang et al. 2018; Mukhoti et al. 2020) |
# | Subtype loss | A second cross-entropy, on the seen subtypes |
# | Ensemble of five; another seed | Five seeds' mean probabilities. One other seed shows what chance alone does. |
# | Isotonic regression †, max-logit † | A calibrator of each class against the rest; and a score, which has no ECE |
# | Held-out and per-image temperature | Fitted on seen and [held-out subtypes](../docs/glossary.md#held-out-subtype). The second depends on each image's [novelty scores](../docs/glossary.md#novelty-score). |
# | Frozen backbone; second opinion | A head on [DINOv2](foundation_models.ipynb), in place of the network; or as [a judge of its answers](#the-second-opinion) |
#
# ## The leaderboard

# %%
leaderboard = board.ranking
table(leaderboard, escape(board.caption), columns="metric", points=True)

# %%
reasons = pd.Series(board.lacking, dtype=str).rename(titles)
say(
    *(
        f"**No result for {escape('; '.join(names))}.**\n\n```\n{reason}\n```"
        for reason, names in reasons.groupby(reasons, sort=False).groups.items()
    )
)

# %% [markdown]
# Cost counts the images that pass through a network, folds included, as a multiple of plain
# training's. It leaves out DINOv2's pretraining, and that it has some 35 times the parameters. In
# use, the ensemble runs five networks and the second opinion two.
#
# To join, run `subtype-shift remedies -p loss mine:loss --latex table.tex`, or give
# `calibrators` or `scores`.

# %%
every_metric = board.means.replace({"method": titles})
caption = "Every metric and paired difference, as fractions, with 95% intervals."
table(every_metric, caption, columns="split", collapsed=True)

# %% [markdown]
# ## Less confident, or better informed?
#
# Any method can lower its unseen ECE by being less sure of everything, and pay on seen subtypes.
# One temperature traces that trade for the plain network. A method adds something only if it lies
# below the curve.

# %%
# | label: trade-off
# | fig-alt: "Unseen ECE against seen ECE. A curve shows the plain network at rising temperatures,
# |   and a marker shows each method. The leaderboard has the values."
steps = []
for run in board.runs:
    usual = Temperature.fit(run.predictions("seen_val")).value
    for factor in np.geomspace(1, 1.8, 8):
        scaled = map(Temperature(usual * factor), (run.seen, run.unseen))
        steps.append(estimate_metrics(*scaled, ["ece"], study.bins, 0).assign(factor=factor))
curve = pd.concat(steps).pivot_table("value", "factor", "split")

ece = board.means.query("metric == 'ece'").pivot(index="method", columns="split", values="value")
trainings = pd.Series({name: method.training for name, method in board.methods.items()})
ece["kind"] = trainings.map({"plain": "calibrator", "backbone": "DINOv2 alone"}).fillna("training")
ece["below"] = np.interp(ece["seen"], curve["seen"], curve["unseen"]) - ece["unseen"]
grid = sns.relplot(
    ece,
    x="seen",
    y="unseen",
    hue="kind",
    style="kind",
    markers=MARKERS[: ece["kind"].nunique()],
    height=3.4,
    aspect=1.9,
)
grid.ax.plot(curve["seen"], curve["unseen"], color="grey", zorder=0, label="one temperature")
for name, at in ece.query("seen > 0.04 and (kind == 'training' or below > 0.05)").iterrows():
    if at["kind"] != "DINOv2 alone":
        side = {"xytext": (-5, -9), "ha": "right"} if at["below"] > 0.003 else {"xytext": (5, 3)}
        grid.ax.annotate(
            titles[name], at[["seen", "unseen"]], size=9, textcoords="offset points", **side
        )
grid.set(xlim=(0, None), ylim=(0, None)).set_axis_labels("Seen ECE (points)", "Unseen ECE (points)")
finish(grid, [board.runs[0].source], percent="xy")

# %% [markdown]
# In our runs, no way of training lies much below the curve. Label smoothing, mixup and the
# focal and evidential losses help as they are only because they make the network underconfident, and
# temperature scaling undoes that. The unlabelled markers at the top left are mostly those + T. Only
# the methods that use DINOv2 lie well below the curve.
#
# ## The second opinion
#
# The [second opinion](../docs/glossary.md#second-opinion) is a logistic regression for whether the
# network's answer is right, fitted on seen and held-out subtypes. We designed it on splits 0 to 2
# with ResNet-9, where we kept only the inputs that each lowered the worse ECE by 0.2 points. Its target
# on the leaderboard's splits was a worse ECE of 6, and ideally 5. This table always shows our runs.

# %%
each_split = read_result("leaderboard", "ablation")
each_split["splits"] = np.where(each_split["split_seed"] < 3, "design", "test")
ablation = over_repeats(each_split.query("metric != 'backbone_accuracy'"))
ablation = ablation[["inputs", "splits", "metric", "value"]].sort_values("metric", kind="stable")
weak = each_split.query("metric == 'backbone_accuracy' and inputs.str.contains('weak')")["value"]
caption = (
    "Inputs added in turn: failure AUROC on unseen subtypes, and the worse of seen and unseen ECE "
    "in percentage points. Each is the mean of three splits. The weak backbone is an ImageNet "
    f"ResNet-18 at 32 px, whose head is right on {points(weak.mean())}% of seen images."
)
table(ablation, caption, columns=["metric", "splits"], points=True)

# %%
tested = ablation.query("splits == 'test' and metric == 'worse_ece'").set_index("inputs")["value"]
reached = tested["+ two novelty scores (ours)"]
say(f"At {points(reached)} points, it **{'meets' if reached <= 0.06 else 'misses'} its target**.")

# %% [markdown]
# The backbone's probability gives the whole gain in ranking, and most of the gain in ECE. The
# network's confidence and two novelty scores lower the ECE further, so we keep them. A backbone that is weaker than the network still ranks errors a little better, but
# calibrates hardly better than a held-out temperature. If you can change the answers, DINOv2 alone
# is far more accurate. The rules that [recommend a calibrator and defer](../docs/calibrators.md)
# were also designed on splits 0 to 2.
#
# The limits: one dataset, one small network, three splits and one training seed for each. Another
# strength of a loss might do better. The rows that need other runs than the plain network's are
# read from `results/leaderboard.json`, which `scripts/leaderboard.py` writes.

# %% [markdown]
# ## Answer

# %% tags=["answer"]
found = board.means.set_index(["metric", "split", "method"]).sort_index()
worse, change = found.loc["worse_ece", "both"]["value"], found.loc["worse_ece_change", "both"]
rivals = [name for name in worse.dropna().index if name != "oracle_temperature"]
best = worse[[name for name in rivals if trainings[name] != "backbone"]].idxmin()
verdict = "does best for this network" if change["high"][best] < 0 else "leads, but not clearly"
ranks = found.loc["failure_auroc_change", "unseen"].reindex(rivals)
trained = [name for name in rivals if trainings[name] not in ("plain", "backbone")]
gains = ece["below"].reindex(trained).dropna()
say(
    f"**{escape(titles[best])} {verdict}.** It takes the worse of seen and unseen ECE from "
    f"{points(worse['temperature'])} points under temperature scaling to {points(worse[best])}, a "
    f"change of {estimate(change.loc[best])}, and changes failure AUROC on unseen subtypes by "
    f"{estimate(ranks.loc[best], 3)}."
    + (
        " No way of training lowers unseen ECE by more than "
        f"{points(max(gains.max(), 0))} points beyond what one temperature does at the same seen ECE."
        if len(gains)
        else ""
    )
)
