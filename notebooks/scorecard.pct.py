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
# # Scorecard {#sec-scorecard}
#
# How much of the paper [@paper] have we confirmed? First its main findings, then every number in it.
# Both are computed from the runs that are present, so they fill in as you add your own.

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
from subtype_shift.report.display import banner, say, standing, table
from subtype_shift.report.elsewhere import elsewhere, introduction, section
from subtype_shift.scorecard import evidence, findings
from subtype_shift.scorecard import verdicts as scorecard
from subtype_shift.study.parameters import notebook_study

study = notebook_study(globals())
runs = study.runs()
banner(runs)

# %% [markdown]
# ## The main findings
#
# A finding *holds* if its whole 95% interval is on the paper's side. It counts as a *reproduction*
# only on a benchmark and architecture on which the paper tested it. Anywhere else it is an
# *extension*, which can support the idea but cannot confirm the paper's result.

# %%
# | label: tbl-findings
# | tbl-cap: "The verdict on each main finding. Gaps are in percentage points."
# | tbl-colwidths: [27, 14, 15, 16, 28]
table(findings.verdict_table(study))

# %% [markdown]
# Where the paper uses words, we had to draw lines. *Barely follows* means that confidence falls by
# less than half as much as accuracy. *Weak* is an AUROC under 0.8. *Changes little* is the paper's
# own 6 points.
#
# ## The rule for numbers
#
# These tolerances, like the lines above, were fixed before any of our CIFAR-100 runs had finished.
#
# | Kind of number | Ours matches if it is within |
# |---|---|
# | Percentages and percentage points | 3 points |
# | AUROC | 0.03 |
# | Correlation | 0.1 |
# | t statistic | 1 |
# | Ratio, temperature, number of images | 10% |
# | Any other count, a yes or no, an upper bound | no tolerance |
#
# - Only a real, full-length run of the **same benchmark and architecture** is scored.
# - For a range, the tolerance is added at both ends. A claim about many rows takes the worst verdict
#   among the rows that we have run, and says how many those are. A wide range is easy to match.
# - Outside the tolerance, a number has the *same direction* if it lies on the paper's side of "no
#   effect": 0 for a gap, 1 for a ratio, 0.5 for an AUROC. Otherwise it *differs*.
#
# The tolerance ignores our intervals, so it is strict: another draw of subtypes can move a gap by
# more than 3 points (@tbl-repeats).

# %%
# | label: tbl-tally
# | tbl-cap: "The paper's numbers, by verdict. They were model-extracted from its text."
scored = scorecard.score(scorecard.measure_cells(study))
table(scorecard.tally(scored))

# %% [markdown]
# ## Numbers that we have run
#
# *Rest* is the number of the command that would run a claim's other rows (@tbl-commands).

# %%
# | label: tbl-scored
# | tbl-cap: "The paper's numbers beside ours."
# | tbl-colwidths: [30, 22, 11, 16, 12, 9]
table(scorecard.run_table(scored))

# %% [markdown]
# ## Numbers that we have not run

# %%
extension = evidence.measure(study)
say(
    f"Where a number has a direction, *our extension* is the same quantity for {runs[-1].title} on "
    f"{standing(runs)}, or for the control that stands in for it. It is never a match.",
    *(
        f"### {title}\n\n{table(rows, widths=(34, 24, 12, 19, 11)).data}"
        for topic, title in scorecard.TOPICS.items()
        if len(rows := scorecard.not_run_table(scored, topic, extension))
    ),
)

# %% [markdown]
# ## On other benchmarks

# %%
others = elsewhere(study)
introduction(others)

# %%
for other in others:
    section(other, table(findings.verdict_table(other), widths=(27, 14, 15, 16, 28)))

# %% [markdown]
# ## Commands {#sec-commands}
#
# One command runs them all, on one GPU or a cluster (@sec-scale):
# `subtype-shift reproduce -f params/paper.yml --data DIR --out my-site`.

# %%
# | label: tbl-commands
# | tbl-cap: "What would run the rest. `DIR` is your copy of the dataset."
# | tbl-colwidths: [7, 93]
table(scorecard.command_table(scored), "Nothing is left to run.")
