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
# The paper uses CIFAR-100 and **[four large benchmarks](../site/introduction.qmd#the-benchmarks)**:
# IN-25, Living-17 and Nonliving-26, from ImageNet, and iNat-25, from iNaturalist. Of these we have
# trained **only on CIFAR-100**. We add Tiny-ImageNet, which the paper does not use.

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
# finding **holds** if the whole interval agrees with it, is **inconclusive** if only the estimate
# does, and otherwise does not hold. A correlation holds if its sign is right and p < 0.05.
#
# A run is a **reproduction** only on a benchmark and architecture on which the paper tested the
# finding. Anywhere else it is an **extension**, which can support the idea but cannot confirm the
# paper's result. Even a CIFAR-100 run can be an extension, because the paper tests most findings
# only on its large benchmarks. Where a finding has reproductions, we count only those.

# %%
judged = judge_findings(with_other_benchmarks(study))
standings = summarise(judged)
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
# ones. Where the paper states a finding in words, we had to set a threshold. This is what each
# finding needs in order to hold, by research question (RQ) or topic:
#
# - [RQ1](rq1_calibration.ipynb). Confidence must fall by less than half as much as accuracy. ECE
#   must rise, and so must ECE with *equal-mass bins* (equally many images in each range of
#   confidence), the negative log-likelihood (NLL) and the Brier score. *Failure AUROC* must fall:
#   it measures how well confidence separates right answers from wrong ones (0.5 is guessing and 1
#   is perfect).
# - [RQ2](rq2_corruption.ipynb). *Corruption*, such as noise or blur, must lower confidence more
#   than unseen subtypes do, at equal accuracy.
# - [RQ3a](rq3a_recalibration.ipynb). *Temperature scaling* (dividing the logits by one fitted
#   number) must narrow the calibration gap. Neither it nor *vector scaling* (a scale and a bias for
#   each class) may close the gap.
# - [RQ3b](rq3b_detection.ipynb). The best detector's *novelty AUROC*, for separating unseen
#   subtypes from seen ones, must be under 0.8.
# - [Diversity](diversity.ipynb). *Overconfidence* (confidence minus accuracy) must fall as *k*, a
#   supertype's number of seen subtypes, rises. ρ is their rank correlation. An *uneven split*
#   varies k between supertypes. ResNet-9 is a small network of ours, and a *scaled down* run had
#   less data or training than usual.
# - [Controls](controls.ipynb). *Two-stage* training (subtypes first, then supertypes) must give a
#   calibration gap within 6 percentage points of *direct* training's, the bound that the paper
#   reports. Pretraining must narrow the gap without closing it.

# %%
caption = (
    "The main number of each test, with its 95% interval. All are in percentage points, except "
    "AUROC and Spearman's ρ."
)
# Two pairs of columns are joined, so that the numbers fit on a phone.
findings = judged.assign(
    model=judged["model"] + " on " + judged["benchmark"].str.replace(" (extension)", ""),
    verdict=judged["verdict"] + ", " + judged["evidence"],
    heading="Ours",
).drop(columns=["benchmark", "evidence", "baseline"])
findings = findings.rename(columns={"model": "our run"})
table(findings, caption, columns="heading", points=True)

# %% [markdown]
# Pretraining narrows the paper's calibration gap and ours for different reasons. The paper's
# pretrained model loses more confidence on unseen subtypes. In the shipped runs it does not, but
# [loses less accuracy](controls.ipynb).
#
# ## How we compare the paper's numbers with ours
#
# Our copy of the paper has the contents of only one table, its Table 6, so we know the others only
# from their captions and the text. A language model extracted the numbers. We compare each with
# ours using the following tolerances. Like the thresholds above, they were fixed before any of our
# CIFAR-100 runs had finished.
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
# We score a run only if it has the paper's **benchmark and architecture**, and is not scaled down.
# A count that follows from a benchmark's list of classes, such as its number of subtypes, needs no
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
# A claim is one of the paper's numbers, and a cell is a pair of a benchmark and an architecture.
scored = verdicts.score(verdicts.measure_cells(study))
claims = verdicts.claims_frame(scored)
each_claim = claims.drop_duplicates("claim")
tally = pd.crosstab(each_claim["topic"], each_claim["verdict"], margins=True)
tally = tally.reindex(
    [*verdicts.TOPICS.values(), "All"], columns=verdicts.VERDICTS, fill_value=0
).reset_index()
table(tally, "How many of the paper's numbers have each verdict.")

# %%
total = each_claim["verdict"].value_counts().reindex(verdicts.VERDICTS, fill_value=0)
agreeing = each_claim[each_claim["verdict"].isin(["matches", "agrees so far"])]
say(
    f"**We can score {len(each_claim) - total['not run']} of the paper's {len(each_claim)} "
    f"numbers, and {len(agreeing)} of those agree**, including "
    f"{agreeing['topic'].eq('Datasets').sum()} that only describe a dataset. Outside the "
    f"tolerance, {total['same direction']} go in the same direction and {total['differs']} differ. "
    "Extensions are not scored, so a topic that we tested above can be *not run* here."
)

# %% [markdown]
# ## Numbers that we have scored
#
# The rows are grouped by what the paper measured them on, and the brackets say where the paper
# gives each number. A verdict belongs to the paper's number, not to the row: if one of our runs
# misses a range, every row of that range says so. Accuracy, confidence and ECE are in percent, and
# gaps in percentage points. *AURC* is the mean error rate as the least confident answers are
# dropped one by one.

# %%
compared = ["verdict", "paper", "heading", "value", "digits"]
with_ours = claims.dropna(subset="value").assign(heading="Ours")
results = with_ours.query("topic != 'Datasets'")
scored_numbers = results.assign(
    benchmark=results["measured in the paper on"] + " (pairs run: " + results["pairs run"] + ")",
)[["benchmark", "quantity", "our run", *compared]]
caption = "The paper's results, and ours beside each. For a yes or no, 1 is true."
table(scored_numbers, caption, columns="heading")

# %%
dataset_sizes = (
    with_ours.query("topic == 'Datasets'")
    .drop_duplicates("claim")
    .rename(columns={"measured in the paper on": "benchmark"})[["benchmark", "quantity", *compared]]
)
caption = "The sizes of the datasets, in the paper and here."
table(dataset_sizes, caption, columns="heading", collapsed=True)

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
# To run one topic at a time, use the folded lists below. Their commands overlap, but a finished run
# is not trained again.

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
# Mahalanobis) and their TPR and FPR in [RQ3b](rq3b_detection.ipynb), and triage and the regression
# in [Diversity](diversity.ipynb).

# %%
not_run = claims[claims["value"].isna()][["topic", "quantity", "measured in the paper on", "paper"]]
table(
    not_run,
    "The paper's numbers that need a run which we lack.",
    collapsed=True,
    if_empty="None is left.",
)
