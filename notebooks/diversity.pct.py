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
# # Which supertypes collapse? {#sec-diversity}
#
# The damage is far from even. The paper [@paper] finds on IN-25 that a supertype suffers less the
# more seen subtypes it has (Spearman ρ = −0.82), and that adding subtypes helps even when the number
# of images stays the same. It does not test this on CIFAR-100, so **there, this page is an
# extension**.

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
import pandas as pd

from subtype_shift.analysis.diversity import by_supertype, spearman
from subtype_shift.analysis.taxonomy import shared_ranks
from subtype_shift.report import diversity as report
from subtype_shift.report import taxonomy
from subtype_shift.report.controls import not_run
from subtype_shift.report.display import banner, folded, plain, say, standing, table
from subtype_shift.report.elsewhere import back_home, elsewhere, introduction, section
from subtype_shift.scorecard import evidence
from subtype_shift.study.controls import finished, k_sweep, runs_of_uneven_diversity, uneven
from subtype_shift.study.parameters import notebook_study

study = notebook_study(globals())
runs = study.runs()
banner(runs)

# %% [markdown]
# ## Supertype by supertype
#
# *Overconfidence* here is mean confidence less accuracy, on a supertype's unseen subtypes. $n_j$ is
# its number of seen subtypes.

# %%
# | label: tbl-11
# | tbl-cap: "Each supertype under the last model, in percentage points; the largest fall in accuracy first (the paper's Table 11)."
tables = {run.title: by_supertype(run, study.bins) for run in runs}
table(report.table_11(tables[runs[-1].title]))

# %%
say(
    *(folded(report.table_11(tables[r.title]), f"The same for {r.title}").data for r in runs[:-1]),
    *(report.collapse_finding(title, rows) for title, rows in tables.items()),
)

# %% [markdown]
# ## Six supertypes, by hand
#
# Spearman's ρ is the ordinary correlation of ranks. It is −1 if overconfidence falls whenever $n_j$
# rises, whatever the shape of the fall. These six are made up.

# %%
# | code-fold: show
toy = pd.DataFrame(
    {"seen_subtypes": [1, 1, 2, 3, 5, 9], "overconfidence": [0.5, 0.3, 0.4, 0.2, 0.1, 0.15]}
)
by_hand = np.corrcoef(toy["seen_subtypes"].rank(), toy["overconfidence"].rank())[0, 1]

assert np.isclose(by_hand, spearman(toy, "seen_subtypes")[0])
say(f"ρ is {by_hand:.2f}.")

# %% [markdown]
# ## Does the number of seen subtypes predict it?
#
# A correlation needs $n_j$ to vary, and in the usual CIFAR-100 split it is 3 throughout. For such a
# benchmark we train a cheap model on an **uneven split**, in which the seed deals out the possible
# counts evenly: on CIFAR-100, five supertypes each get 1, 2, 3 and 4. Because chance assigns them, a
# supertype's difficulty cannot decide its count.
#
# As in the paper, more subtypes also mean more training images, which tilts the model towards those
# classes. The **prior-corrected** control removes that tilt, by subtracting the log of each class's
# training size from its logit.

# %%
varied = runs_of_uneven_diversity(study)
counts = {
    run.title + ", prior-corrected" * corrected: by_supertype(run, study.bins, corrected)
    for run in varied[-1:]
    for corrected in (False, True)
}
banner(varied) if varied else not_run(uneven(study))

# %%
# | label: fig-5
# | fig-cap: "Overconfidence against the number of seen subtypes (the paper's Figure 5)."
# | fig-alt: "Two scatter plots with a point for each supertype and a fitted curve: as trained, and with the class prior corrected. The tables that follow have the values."
report.figure_5(counts, standing(varied)) if varied else say("Not run yet.")

# %%
summary = "The figure's numbers for {}"
say(*(folded(report.table_11(rows), summary.format(title)).data for title, rows in counts.items()))

# %% [markdown]
# The paper makes two more checks. It regresses overconfidence on $1/\sqrt{n_j}$ and on seen
# accuracy together, to see whether the count merely stands in for difficulty. And it tries a triage
# rule: trust only the half of the supertypes with most seen subtypes.

# %%
# | label: tbl-diversity-paper
# | tbl-cap: "The correlation, the regression's t statistics and the triage rule, beside the paper's."
ours = {title: report.count_statistics(rows) for title, rows in counts.items()}
names = ["diversity_rho", "diversity_t", "seen_accuracy_t", "overconfidence"]
table(evidence.beside_paper(ours, [*names, "triaged_overconfidence"]))

# %% [markdown]
# ## Other predictors
#
# What else is known without unseen data? *Dispersion* is how far a supertype's training features lie
# from their centroid. *Margin* is the mean lead of the top probability over the second, on
# `seen_val`. The paper finds no signal in either. With this many tests, expect the odd small p-value
# by chance.

# %%
# | label: tbl-predictors
# | tbl-cap: "Spearman correlation of each predictor with a supertype's overconfidence."
extra = {f"{run.title}, uneven": by_supertype(run, study.bins) for run in varied if run not in runs}
table(report.predictor_table(tables | extra))

# %% [markdown]
# ## More subtypes, no more images
#
# Now the direct experiment. We train on $k$ = 1, 2, 3 and 4 subtypes of every supertype, with the
# same number of images and steps each time. The seen sets are nested, and the unseen set is fixed:
# one subtype of each supertype. The last column compares each model with the first on those same
# images, with a 95% interval over the supertypes. The paper's gap, on IN-25, goes from 31 to 23.

# %%
swept = finished(k_sweep(study))
not_run(k_sweep(study), report.sweep_note(swept))

# %%
# | label: tbl-12
# | tbl-cap: "The k-sweep, in percentage points (the paper's Table 12)."
sweep = report.sweep_results(swept, study.bins)
table(report.table_12(sweep))

# %% [markdown]
# ## On other benchmarks

# %%
others = elsewhere(study)
introduction(others)

# %%
# | fig-alt: "Overconfidence against the number of seen subtypes on another benchmark, as trained and with the prior corrected. The table that follows has the values."
for other in others:
    found = {run.title: by_supertype(run, study.bins) for run in other.runs()[-1:]}
    shown = [
        folded(report.table_11(rows), f"Each supertype under {t}") for t, rows in found.items()
    ]
    for run in runs_of_uneven_diversity(other)[-1:]:
        found = {
            run.title + ", prior-corrected" * c: by_supertype(run, study.bins, c)
            for c in (False, True)
        }
        shown.insert(0, report.figure_5(found, standing([run])))
    shown.append(say(*(report.count_finding(title, rows) for title, rows in found.items())))
    if by_k := finished(k_sweep(other)):
        steps = report.sweep_results(by_k, study.bins)
        shown += [
            say(report.sweep_note(by_k)),
            table(report.table_12(steps)),
            say(report.sweep_finding(steps)),
        ]
    section(other, *shown)

# %% [markdown]
# ## How far away is the new subtype? {#sec-taxonomy}
#
# iNaturalist says how new an unseen species is without asking any model: its nearest seen relative
# is in the same genus, in the same family, or only in the same order. The paper describes this
# measure and never reports it, so **this section is our extension**. Here are three unseen species
# beside two seen ones.

# %%
# | code-fold: show
birds = "00000_Animalia_Chordata_Aves_Passeriformes_"
known = [birds + "Corvidae_Corvus_corax", birds + "Paridae_Parus_major"]
new = ["Corvidae_Corvus_corone", "Corvidae_Pica_pica", "Turdidae_Turdus_merula"]

ranks = shared_ranks(known, [birds + name for name in new])
assert list(ranks.values()) == ["genus", "family", "order"]
say(
    *(
        f"*{plain(species)}* shares its {rank} with a seen species."
        for species, rank in ranks.items()
    )
)

# %% [markdown]
# Some orders have no distant species, so each distance is compared with the seen images of the
# supertypes that have it.

# %%
# | label: tbl-distance
# | tbl-cap: "The gaps on iNat-25 by taxonomic distance, in percentage points."
table(taxonomy.distance_table([study, *others]), taxonomy.NOT_RUN)

# %% [markdown]
# ## Answer

# %%
say(
    back_home(study, others),
    *(report.count_finding(title, rows) for title, rows in (counts or tables).items()),
    report.sweep_finding(sweep),
)
