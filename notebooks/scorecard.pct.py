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
# How much of [the paper](../site/introduction.qmd) have we confirmed? We judge its ten main
# findings, and then every number in it, from the shipped runs and any that you add. Of its
# [five benchmarks](../site/introduction.qmd#the-benchmarks) we have trained **only on CIFAR-100**.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset
models = ["alexnet", "resnet18"]  # the networks to compare
split_seed = 0  # draws the seen and the unseen subtypes
seed = 0  # the training seed
cheap_model = "resnet9"  # the model of the experiments that need many runs
backbone = "resnet18.a1_in1k"  # the pretrained network
bins = 15  # of ECE and of reliability diagrams
resamples = 1000  # bootstrap resamples behind each 95% interval; this page uses 200 at most

# %%
import pandas as pd

from subtype_shift.report.display import banner, say, table
from subtype_shift.report.text import escape
from subtype_shift.scorecard import judge_findings, judge_numbers
from subtype_shift.study.parameters import notebook_study

study = notebook_study(globals())
judged = judge_findings(study)
dataset = judged["benchmark"].replace("Tiny-ImageNet (extension)", "Tiny-ImageNet, 64 px")
dataset = dataset.str.replace(" (extension)", "").str.removesuffix(", imported")
judged["experiment"] = judged["model"] + " on " + dataset


# %%
# | label: standings
def in_words(finding: str, tests: pd.DataFrame) -> str:
    if tests["verdict"].isna().all():
        return f"- {finding}."
    held = f"{tests['verdict'].eq('holds').sum()} of {len(tests)}"
    line = f"- {finding}. *Holds in {held} {'experiments' if len(tests) > 1 else 'experiment'}."
    for verdict, words in {"does not hold": "Fails", "inconclusive": "Inconclusive"}.items():
        if len(names := tests.loc[tests["verdict"] == verdict, "experiment"]):
            line += f" {words} for {escape('; '.join(names))}."
    return line + "*"


paragraphs = []
for standing, rows in judged.groupby("standing", observed=True):
    lines = [in_words(*group) for group in rows.groupby("finding", sort=False)]
    count = f"{len(lines)} of the {judged['finding'].nunique()} findings"
    paragraphs += [f"**{standing}: {count}**", "\n".join(lines)]
say(*paragraphs)

# %% [markdown]
# ## How a finding is judged
#
# An **experiment** is one way of training one model on one benchmark, averaged over its splits and
# seeds. We judge every experiment that bears on a finding, pretrained models, text and tables
# included. We leave out the cross-validation folds and the [remedies](remedies.ipynb), which set
# out to change the result, and the small runs that vary *k* test only their own finding. A finding
# **holds** if the whole [95% interval](intervals.ipynb) agrees with it, is **inconclusive** if only
# the estimate does, and otherwise does not hold.
#
# An experiment is a **reproduction** only on a benchmark and architecture on which the paper tested
# the finding. Anywhere else it is an **extension**, which shows how far the finding carries, but
# can neither confirm nor refute the paper's own result. Even CIFAR-100 can be an extension, since
# the paper tests most findings only on its large benchmarks. Where a finding has reproductions,
# they alone decide its standing.
#
# Where the paper states a finding in words, we had to set a threshold:
#
# | Chapter | To hold, the finding needs | The paper reports |
# |---|---|---|
# | [RQ1](rq1_calibration.ipynb) | Accuracy falls, confidence falls by less than half as much, and ECE rises | Falls of 35 to 40 points and of 7 to 12, on CIFAR-100 |
# | | ECE with equal-mass bins, NLL and the Brier score all rise | The binning changes the gap by 0.7 at most |
# | | Failure AUROC falls | By 0.15 to 0.18, on four benchmarks |
# | [RQ2](rq2_corruption.ipynb) | At equal accuracy, corruption costs more confidence than unseen subtypes do | 7.4 points more |
# | [RQ3a](rq3a_recalibration.ipynb) | Temperature scaling narrows the calibration gap, and neither it nor vector scaling closes it | 3.3 to 19.4 points remain |
# | [RQ3b](rq3b_detection.ipynb) | The best detector's novelty AUROC is under 0.8 | 0.52 to 0.75 for MSP |
# | [Diversity](diversity.ipynb) | Over five supertypes or more, overconfidence falls as *k*, the number of seen subtypes, rises | Spearman's ρ is −0.82 |
# | | Overconfidence is lower at k = 4 than at k = 1 | The calibration gap is 8 points lower |
# | [Controls](controls.ipynb) | Two-stage training changes the calibration gap by less than 6 points | −0.8 and 0.8 on CIFAR-100 |
# | | Pretraining narrows the calibration gap without closing it | By 6.4 points |
#
# The minimum of five supertypes was added after we had results. No ranking of four can be
# significant, and it leaves out only NSL-KDD, whose ρ is positive.
#
# These are the main runs, and the folded table names every experiment.

# %%
banner(study.runs_to_show())

# %%
caption = (
    "Each experiment's verdict and main number, with its 95% interval. All are in percentage "
    "points, except AUROC and Spearman's ρ."
)
tested = judged.dropna(subset="verdict").astype({"splits": int})
findings = tested.assign(
    finding=tested["finding"] + " (" + tested["metric"] + ")",
    verdict=tested["verdict"] + ", " + tested["evidence"],
)[["finding", "experiment", "splits", "verdict", "value", "low", "high", "digits"]]
table(findings, caption, points=True, collapsed=True)

# %% [markdown]
# In the shipped runs, the correction fails in one way only. Four models are slightly
# *under*confident on seen subtypes, so their fitted temperature is below 1, and it widens the gap.
# The paper's main point, that a gap remains, holds for all of them.
#
# Pretraining narrows the paper's calibration gap and ours for different reasons. The paper's
# pretrained model loses more confidence on unseen subtypes. Ours does not, but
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
# Our number is the mean over the splits that have been run. Two-stage training has only one.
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
numbers = judge_numbers(study)
each_claim = numbers.drop_duplicates("claim")  # a claim is one of the paper's numbers
total = each_claim["verdict"].value_counts(sort=False)
tally = pd.crosstab(each_claim["topic"], each_claim["verdict"].astype(str), margins=True)
topics = [*each_claim["topic"].unique(), "All"]
tally = tally.reindex(topics, columns=list(total.index), fill_value=0).reset_index()
table(tally, "How many of the paper's numbers have each verdict.")

# %%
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
with_ours = numbers.dropna(subset="value").assign(heading="Ours")
results = with_ours.query("topic != 'Datasets'")
scored_numbers = results.assign(
    benchmark=results["measured in the paper on"] + " (pairs run: " + results["pairs run"] + ")",
)[["benchmark", "quantity", "our run", *compared]]
caption = "The paper's results, and ours beside each. For a yes or no, 1 is true."
table(scored_numbers, caption, columns="heading", points=True)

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
for topic, rows in each_claim.groupby("topic", sort=False):
    if commands := sorted(set(rows["commands"].sum())):
        code = "\n".join(["```sh", *commands, "```"])
        folded_lists.append(
            f"<details><summary>Commands for {topic}</summary>\n\n{code}\n\n</details>"
        )
say(*folded_lists)

# %% [markdown]
# The last table lists the numbers that those runs would fill in. The *top bin* is the highest range
# of confidence, and its share of the images is in percent. Other terms are defined in each topic's
# chapter: the oracle in [RQ3a](rq3a_recalibration.ipynb), the detectors (MSP, energy and
# Mahalanobis) and their TPR and FPR in [RQ3b](rq3b_detection.ipynb), and triage and the regression
# in [Diversity](diversity.ipynb).

# %%
not_run = numbers.query("value.isna()")[["topic", "quantity", "measured in the paper on", "paper"]]
table(
    not_run,
    "The paper's numbers that need a run which we lack.",
    collapsed=True,
    if_empty="None is left.",
)
