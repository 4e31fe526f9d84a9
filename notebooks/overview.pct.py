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
# # The finding in one picture
#
# The site's first page embeds the outputs of this notebook.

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
from functools import partial

from subtype_shift.analysis.gaps import compare
from subtype_shift.report import gap_figures, gap_tables
from subtype_shift.report.display import banner, say, standing
from subtype_shift.report.elsewhere import elsewhere
from subtype_shift.study.parameters import notebook_study

study = notebook_study(globals())
runs = study.runs()
gaps = partial(compare, bins=study.bins, resamples=study.resamples, headline_only=True)
results = {run: gaps(run.seen, run.unseen) for run in runs}

# %%
# | label: fig-finding
# | fig-cap: "Accuracy and mean confidence, on the subtypes that a model trained on and on new ones. The shaded wedge is confidence that the model has not earned."
# | fig-alt: "For each model, two lines run from seen to unseen subtypes: one for accuracy and one for confidence. The text below the figure gives how far each falls."
gap_figures.finding_figure(results)

# %%
# | label: headline
leading = [other.runs()[-1] for other in elsewhere(study)]
others = {run: gaps(run.seen, run.unseen) for run in leading}
say(
    *(gap_tables.finding(run, result) for run, result in results.items()),
    banner(runs).data,
    *(f"**{standing([r])}.** {gap_tables.finding(r, result)}" for r, result in others.items()),
)
