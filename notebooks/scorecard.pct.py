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
# # Scorecard: the paper beside our results
#
# This book reproduces [a paper](../site/introduction.qmd) about classifiers that predict
# **supertypes**, such as *fish*, and train on only some of their **subtypes**: trout may be *seen*
# in training, and shark *unseen*. The paper finds that on unseen subtypes, accuracy falls much
# further than confidence.
#
# How much of the paper have we confirmed? We judge its main findings first, and then every number
# in it. Both are computed from the available **runs** (trained models and their predictions): the
# **shipped** runs that come with the book, and any that you add.
#
# The paper uses five benchmarks. **CIFAR-100** is the smallest, and the only one of them that we
# have trained on. **IN-25**, **Living-17** and **Nonliving-26** group ImageNet's classes into 25,
# 17 and 26 supertypes; the last two are from the BREEDS benchmarks of subpopulation shift
# (Santurkar et al. 2021). **iNat-25** groups iNaturalist's species into 25 taxonomic orders. We
# also train on Tiny-ImageNet, which the paper does not use.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset
models = ["alexnet", "resnet18"]  # the networks to compare
split_seed = 0  # draws the seen and the unseen subtypes
seed = 0  # the training seed
cheap_model = "resnet9"  # the model of the experiments that need many runs
backbone = "resnet18.a1_in1k"  # the pretrained network
bins = 15  # of ECE and of reliability diagrams
resamples = 1000  # bootstrap resamples behind each 95% interval

# %%
import pandas as pd

from subtype_shift.report.display import banner, say, table
from subtype_shift.scorecard import verdicts
from subtype_shift.scorecard.findings import judge_findings
from subtype_shift.scorecard.summary import REPRODUCED, summarise
from subtype_shift.study.other_benchmarks import runs_to_show, with_other_benchmarks
from subtype_shift.study.parameters import notebook_study

study = notebook_study(globals())
banner(runs_to_show(study))

# %% [markdown]
# ## The main findings
#
# A finding **holds** if the whole 95% interval agrees with it, and is **unclear** if only the point
# estimate does. A run is a **reproduction** only on a benchmark and architecture on which the paper
# tested the finding. Anywhere else it is an **extension**, which can support the idea but cannot
# confirm the paper's result. A finding that has a reproduction is judged by that alone.
#
# Where a finding is stated in words, we had to set a threshold. Confidence *barely follows*
# accuracy if it falls by less than half as much. A detector of unseen subtypes is *weak* if its
# AUROC (area under the ROC curve) is under 0.8, where 0.5 is guessing and 1 is perfect. Training on
# subtype labels first *changes little* if it moves the calibration gap by less than the paper's own
# 6 percentage points.
#
# The **accuracy gap** and the **confidence gap** are the value on seen subtypes minus that on
# unseen ones. The **calibration gap** is the [expected calibration
# error](../site/introduction.qmd#what-is-measured) (ECE) on unseen subtypes minus that on seen
# ones.

# %%
findings = judge_findings(with_other_benchmarks(study))
standings = summarise(findings)
counts = standings["standing"].value_counts(sort=False)
say(
    f"**Of the paper's {len(standings)} main findings, {counts[REPRODUCED]} are reproduced.**",
    *(
        f"**{standing} ({len(rows)})**\n\n" + "\n".join(f"- {each}" for each in rows["finding"])
        for standing, rows in standings.groupby("standing", observed=True)
    ),
)

# %%
caption = "Each test of each finding. Gaps and changes are in percentage points. AUROC and Spearman's ρ have no unit."
table(findings, caption, points=True)

# %% [markdown]
# In the table, *failure AUROC* measures how well confidence separates right answers from wrong
# ones, and *novelty AUROC* how well a detector separates unseen subtypes from seen ones.
# *Overconfidence* is confidence minus accuracy, and *k* is the number of seen subtypes in each
# supertype. A *scaled down* run had less data or training than usual.
#
# We judge "Pretraining helps" by the calibration gap alone. The paper's explanation is that
# pretraining widens the confidence gap. In the shipped runs the confidence gap shrinks, which is
# the opposite direction: see [the control experiments](controls.ipynb).
#
# ## The rule for numbers
#
# Our copy of the paper has the contents of only one table, its Table 6. The paper's numbers below
# were extracted from its text by a language model. These tolerances, like the thresholds above,
# were fixed before any of our CIFAR-100 runs had finished.
#
# | Kind of number | Ours agrees if it is within |
# |---|---|
# | Percentages and percentage points | 3 points |
# | AUROC | 0.03 |
# | Correlation | 0.1 |
# | t statistic | 1 |
# | Ratio, temperature, number of images | 10% |
# | Any other count, a yes or no, an upper bound | no tolerance |
#
# Only a full-length run on real data, with the **same benchmark and architecture**, is scored. A
# count that follows from a benchmark's list of classes, such as its number of subtypes, needs no
# run. Many of the paper's numbers are ranges over several **pairs** of a benchmark and an
# architecture. The tolerance is added at both ends of the range, and the number takes the worst
# verdict among the pairs that we have run.
#
# | Verdict | Meaning |
# |---|---|
# | Matches | Every pair has been run, and agrees |
# | Agrees so far | The pairs that we have run agree, and others are not run. A wide range is easy to agree with. |
# | Same direction | A pair is outside the tolerance, but on the paper's side of "no effect": 0 for a gap, 1 for a ratio, 0.5 for an AUROC |
# | Differs | A pair is outside the tolerance, and not on that side |
# | Not run | We have no run of any of its pairs |
#
# The tolerance ignores our intervals, so it is strict:
# [another draw of subtypes](controls.ipynb#seeds-and-splits) can move a gap by more than 3 points.

# %%
scored = verdicts.score(verdicts.measure_cells(study))
claims = verdicts.claims_frame(scored)
each_claim = claims.drop_duplicates("claim")
tally = pd.crosstab(each_claim["topic"], each_claim["verdict"], margins=True)
tally = tally.reindex(
    [*verdicts.TOPICS.values(), "All"], columns=verdicts.VERDICTS, fill_value=0
).reset_index()
table(tally, "The paper's numbers, by verdict.")

# %% [markdown]
# ## Numbers that we have scored

# %%
scored_numbers = claims.dropna(subset="value").drop(columns=["claim", "topic"])
table(scored_numbers, "The paper's numbers beside ours, with a row for each of our runs.")

# %% [markdown]
# ## Numbers that we have not run
#
# One command trains all the missing runs, on [one GPU or a cluster](../docs/scale.md). `DIR` is
# your copy of the datasets.
#
# ```sh
# subtype-shift reproduce -f params/paper.yml --data DIR --out my-site
# ```
#
# These commands run one topic at a time. The table after them lists each number that they would
# fill in.

# %%
say(
    *(
        f"<details><summary>Commands for {title}</summary>\n\n```sh\n{commands}\n```\n\n</details>"
        for topic, title in verdicts.TOPICS.items()
        if (
            commands := "\n".join(
                verdicts.missing_commands([e for e in scored if e.claim.topic == topic])
            )
        )
    )
)

# %%
not_run = claims[claims["value"].isna()][["topic", "quantity", "measured in the paper on", "paper"]]
table(
    not_run,
    "The paper's numbers that need a run which we lack.",
    collapsed=True,
    if_empty="None is left.",
)
