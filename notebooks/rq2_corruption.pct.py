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
# # RQ2: is it just lost accuracy? {#sec-rq2}
#
# Perhaps any shift that costs this much accuracy leaves confidence behind [@ovadia2019]. To find out,
# damage the *seen* images until they cost exactly as much accuracy as the unseen subtypes do, and
# compare what happens to confidence. Over four benchmarks, the paper [@paper] reports that
# corruption then takes 17.3 points of confidence, and subtype shift only 9.9.

# %% tags=["parameters"]
# | code-summary: Parameters
# Every notebook takes the same ones. docs/parameters.md explains them.
benchmark = "cifar100"
models = ["alexnet", "resnet18"]
protocol = "direct"
dataset = None
split_seed = 0
seen_per_supertype = None
unseen_per_supertype = None
train_per_supertype = None
images_per_subtype = None
rank = "order"
val_fraction = 0.1
seed = 0
image_size = None
epochs = None
batch_size = None
learning_rate = None
weight_decay = None
label_smoothing = None
subtype_loss = None
stand_in_fold = None
corruption_images = 2000
corruption_seed = 0
controls = []
cheap_model = "resnet9"
backbone = "resnet18.a1_in1k"
grid = []
alpha = 0.1
unseen_share = 0.5
bins = 15
resamples = 1000
data = None
hierarchy = None
leave_out = None
runs_dir = None

# %%
import numpy as np
import torch

from subtype_shift import CORRUPTIONS, corrupt
from subtype_shift.analysis.matching import interpolate, match
from subtype_shift.report import corruption_figures, corruption_tables
from subtype_shift.report.controls import not_run
from subtype_shift.report.display import banner, folded, say, table
from subtype_shift.report.elsewhere import back_home, elsewhere, introduction, section
from subtype_shift.study.parameters import notebook_study

study = notebook_study(globals())
runs = study.runs()
banner(runs)

# %% [markdown]
# ## The corruptions
#
# We use all 15 of ImageNet-C's [@hendrycks2019], at their five severities, with the constants that
# were set for this image size.

# %%
# | label: fig-gallery
# | fig-cap: "One image under every corruption."
# | fig-alt: "Sixteen labelled strips: the clean image, then each of the 15 corruptions applied to it at five rising severities."
clean, credit = corruption_figures.gallery_image(runs[-1])
image = torch.from_numpy(clean).permute(2, 0, 1)[None]
strips = {
    name: torch.cat([corrupt(image, name, severity) for severity in range(1, 6)])
    for name in CORRUPTIONS
}
pictures = {name: strip.permute(0, 2, 3, 1).numpy() for name, strip in strips.items()}
corruption_figures.gallery(clean, pictures, credit)

# %% [markdown]
# ## One match, by hand
#
# No severity costs exactly the accuracy that we want, so we interpolate between the first two
# neighbours that lie on either side of it. In this made-up case the target is 30 points. The curve
# is not sorted first, because a real one can rise and fall, as `elastic_transform`'s does. A curve
# that never reaches the target is left out: we do not extrapolate.

# %%
# | code-fold: show
accuracy_loss = [20, 35, 10, 14, 15]
confidence_loss = [8, 17, 4, 6, 7]

along = (30 - 20) / (35 - 20)  # two thirds of the way from severity 1 to 2
by_hand = 8 + along * (17 - 8)

assert np.isclose(by_hand, interpolate(accuracy_loss, confidence_loss, target=30))
assert np.isnan(interpolate(accuracy_loss, confidence_loss, target=40))
say(f"At 30 points of accuracy, this corruption costs {by_hand:.0f} of confidence.")

# %% [markdown]
# ## Every path
#
# Each model answers a balanced sample of `test_seen` 76 times: once clean, and once for each
# corruption and severity. All losses, the subtype shift's included, are measured from that clean
# sample, so they differ a little from RQ1's gaps. The shipped runs bring these answers with them.
# For a run of your own, the next cell makes them once from its checkpoint.

# %%
matchings = {
    run: match(sweep, run.seen, run.unseen, study.resamples)
    for run, sweep in study.sweeps().items()
}
say(corruption_tables.sample_note(matchings))

# %%
# | label: fig-paths
# | fig-cap: "Each corruption's path through its five severities, and the subtype shift. On the dotted line, confidence would fall as fast as accuracy. The dashed line is the loss of accuracy to be matched."
# | fig-alt: "For each model, confidence lost against accuracy lost: 15 lines marked by family, and a star for the subtype shift. The tables that follow have the values."
corruption_figures.paths_figure(matchings)

# %%
summary = "The figure's numbers for {}: accuracy lost / confidence lost"
curves = {run: corruption_tables.curve_table(result) for run, result in matchings.items()}
say(*(folded(curve, summary.format(run.title)).data for run, curve in curves.items()))

# %% [markdown]
# ## At equal accuracy
#
# Now read each path where it crosses the dashed line. The *excess* is how much more confidence
# corruption takes there than subtype shift does. Its interval repeats the whole procedure on every
# resample, including the choice of which corruptions qualify. Judge by that interval: the two
# losses rise and fall together with the target, so their own intervals can overlap when the excess
# is clear. A single corruption's interval uses only the resamples in which it qualifies.

# %%
# | label: tbl-matched
# | tbl-cap: "Losses at matched accuracy, in percentage points, with 95% intervals."
table(corruption_tables.headline_table(matchings))

# %%
# | label: fig-3
# | fig-cap: "Confidence lost at matched accuracy, with 95% intervals (the paper's Figure 3). Below the mean are the corruptions that make it up."
# | fig-alt: "For each model, a bar for the subtype shift and one for the mean corruption, then a point with an interval for each matched corruption. The tables above and below have the values."
corruption_figures.figure_3(matchings)

# %%
folded(corruption_tables.corruption_table(matchings))

# %% [markdown]
# ## What was left out
#
# The mean covers only the corruptions that reach the target, and they are not a random few. These
# did not.

# %%
# | label: tbl-left-out
# | tbl-cap: "Corruptions without a match. Accuracy lost is the range over the five severities, in percentage points."
table(corruption_tables.left_out(matchings), "Every corruption was matched.")

# %% [markdown]
# ## By family
#
# One mean can hide opposite behaviours. The last column needs no matching, so it covers all 15: it
# is the confidence lost for each point of accuracy lost, over all of a family's severities.

# %%
# | label: tbl-families
# | tbl-cap: "The result by family of corruption, in percentage points."
table(corruption_tables.family_table(matchings))

# %%
# | label: fig-families
# | fig-cap: "The paths again, by family and by name. The star is the subtype shift."
# | fig-alt: "Four rows of panels, for noise, blur, weather and digital corruptions, with a named line for each corruption. The values are those of the earlier figure of paths."
corruption_figures.family_figure(matchings)

# %% [markdown]
# ## Beside the paper

# %%
# | label: tbl-rq2-paper
# | tbl-cap: "Confidence lost at matched accuracy, in percentage points. Rows on different benchmarks can be compared in direction only."
table(corruption_tables.beside_paper(matchings))

# %% [markdown]
# ## On other benchmarks

# %%
others = elsewhere(study)
introduction(others)

# %%
# | fig-alt: "Confidence lost to subtype shift and to each matched corruption, on another benchmark. The tables around it have the values."
for other in others:
    swept = [run for run in other.runs() if run.has_sweep(other.sweep)]
    found = {r: match(r.sweep(other.sweep), r.seen, r.unseen, study.resamples) for r in swept}
    if not found:
        section(other, not_run([other], sweep=True))
        continue
    section(
        other,
        table(corruption_tables.headline_table(found)),
        corruption_figures.figure_3(found),
        folded(corruption_tables.corruption_table(found)),
        say(*(corruption_tables.finding(run, result) for run, result in found.items())),
    )

# %% [markdown]
# ## Answer

# %%
say(
    back_home(study, others),
    *(corruption_tables.finding(run, result) for run, result in matchings.items()),
)
