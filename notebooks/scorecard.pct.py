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
# further than **confidence**, the probability that the model gives to its answer.
#
# How much of the paper have we confirmed? We judge its main findings first, and then every number
# in it. Both are computed from the available **runs** (trained models and their predictions): the
# **shipped** runs that come with the book, and any that you add.
#
# The paper uses [five benchmarks](../site/introduction.qmd#the-benchmarks). We have trained only on
# the smallest, **CIFAR-100**, and on Tiny-ImageNet, which the paper does not use. Its **four large
# benchmarks** are IN-25, Living-17 and Nonliving-26, from ImageNet, and iNat-25, from iNaturalist.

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
# Each run that tests a finding gives an estimate with a [95% interval](intervals.ipynb). The
# finding **holds** if the whole interval agrees with it, and is **unclear** (the run is
# inconclusive) if only the estimate does. A correlation holds if its sign is right and p < 0.05.
#
# A run is a **reproduction** only on a benchmark and architecture on which the paper tested the
# finding. Anywhere else it is an **extension**, which can support the idea but cannot confirm the
# paper's result. A finding that has a reproduction is judged by that alone.

# %%
findings = judge_findings(with_other_benchmarks(study))
standings = summarise(findings)
counts = standings["standing"].value_counts(sort=False)
paragraphs = [
    f"**Of the paper's {len(standings)} main findings, {counts[REPRODUCED]} are reproduced.**"
]
for standing, rows in standings.groupby("standing", observed=True):
    paragraphs.append(f"**{standing} ({len(rows)})**")
    paragraphs.append("\n".join(f"- {finding}" for finding in rows["finding"]))
say(*paragraphs)

# %% [markdown]
# The **accuracy gap** and the **confidence gap** are the value on seen subtypes minus that on
# unseen ones. The **calibration gap** is the [expected calibration
# error](../site/introduction.qmd#what-is-measured) (ECE) on unseen subtypes minus that on seen
# ones. The table below shows the main number of each test. Where the paper states a finding in
# words, we had to set a threshold. The tests, by the paper's research questions (RQ) and its other
# topics, are:
#
# - [RQ1](rq1_calibration.ipynb). Confidence *barely follows* if it falls by less than half as much
#   as accuracy. The other formulas are ECE with *equal-mass bins* (equally many images in each
#   range of confidence), the negative log-likelihood (NLL) and the Brier score. *Failure AUROC*
#   measures how well confidence separates right answers from wrong ones: 0.5 is guessing and 1 is
#   perfect.
# - [RQ2](rq2_corruption.ipynb). *Corruption* is damage to an image, such as noise or blur.
# - [RQ3a](rq3a_recalibration.ipynb). *Temperature scaling* divides the logits by one fitted number,
#   and *vector scaling* fits a scale and a bias for each class. The first must narrow the
#   calibration gap, and both must leave some of it.
# - [RQ3b](rq3b_detection.ipynb). *Novelty AUROC* measures how well a detector separates unseen
#   subtypes from seen ones. Under 0.8 is *weak*.
# - [Diversity](diversity.ipynb). *Overconfidence* is confidence minus accuracy, *k* is a
#   supertype's number of seen subtypes, and ρ is a rank correlation. An *uneven split* varies k
#   between supertypes. ResNet-9 is a small network of ours, and a *scaled down* run had less data
#   or training than usual.
# - [Controls](controls.ipynb). *Two-stage* training learns the subtypes before the supertypes, and
#   *direct* training does not. The difference is *little* if it is under 6 percentage points, the
#   bound that the paper reports. Pretraining must narrow the calibration gap, and leave some of it.

# %%
caption = (
    "Each test of each finding, with 95% intervals. Gaps and changes are in percentage points. "
    "AUROC and Spearman's ρ have no unit."
)
table(findings, caption, points=True)

# %% [markdown]
# We judge pretraining by the calibration gap alone. In the paper, that gap narrows because a
# pretrained model loses more confidence on unseen subtypes. In the shipped runs it loses less,
# which is the opposite direction: see [the control experiments](controls.ipynb).
#
# ## The rule for numbers
#
# Our copy of the paper has the contents of only one table, its Table 6. The paper's numbers below
# were extracted from its text by a language model. We compare each with ours using the following
# tolerances. Like the thresholds above, they were fixed before any of our CIFAR-100 runs had
# finished.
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
table(tally, "How many of the paper's numbers have each verdict.")

# %% [markdown]
# ## Numbers that we have scored
#
# The rows are grouped by what the paper measured them on, and the brackets say where the paper
# gives each number. A number has a row for each of our runs, and all its rows show its worst
# verdict. Accuracy, confidence, ECE and their gaps are in percentage points. *AURC* is the area
# under the risk–coverage curve, which is lower when the errors are few and have the lowest
# confidence.

# %%
scored_numbers = claims.dropna(subset="value").assign(
    benchmark=claims["measured in the paper on"] + " (pairs scored: " + claims["pairs run"] + ")",
)[["benchmark", "quantity", "our run", "verdict", "paper", "value", "digits"]]
table(scored_numbers, "The paper's numbers, and our value beside each. For a yes or no, 1 is true.")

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
# To run one topic at a time, use the folded lists below. They overlap, but a finished run is not
# trained again.

# %%
folded_lists = []
for topic, title in verdicts.TOPICS.items():
    commands = verdicts.missing_commands([each for each in scored if each.claim.topic == topic])
    if commands:
        code = "\n".join(["```sh", *commands, "```"])
        folded_lists.append(
            f"<details><summary>Commands for {title}</summary>\n\n{code}\n\n</details>"
        )
say(*folded_lists)

# %% [markdown]
# The last table lists the numbers that those runs would fill in. The *top bin* is the highest range
# of confidence, and its share of the images is in percent. Other terms are defined in each topic's
# chapter: the oracle in [RQ3a](rq3a_recalibration.ipynb), the detectors (MSP, energy and
# Mahalanobis) and their TPR in [RQ3b](rq3b_detection.ipynb), and triage and the regression in
# [Diversity](diversity.ipynb).

# %%
not_run = claims[claims["value"].isna()][["topic", "quantity", "measured in the paper on", "paper"]]
table(
    not_run,
    "The paper's numbers that need a run which we lack.",
    collapsed=True,
    if_empty="None is left.",
)
