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
# # Scorecard: how much of the paper have we confirmed?
#
# We judge the paper's ten main findings, and then every number in it. Of its
# [five benchmarks](../site/introduction.qmd#the-benchmarks), the
# [shipped runs](../docs/glossary.md#shipped-run) cover **only CIFAR-100**.

# %% tags=["parameters"]
# Parameters. Any other name in docs/parameters.md can be added here, such as seeds = [0, 1, 2].
benchmark = "cifar100"  # the dataset (needs training)
models = ["alexnet", "resnet18"]  # the networks to compare (needs training)
split_seed = 0  # draws the seen and the unseen subtypes (needs training)
seed = 0  # the training seed (needs training)
cheap_model = "resnet9"  # the model of the experiments that need many runs (needs training)
backbone = "resnet18.a1_in1k"  # the pretrained network (needs training)
bins = 15  # how many confidence bins ECE uses
resamples = 1000  # bootstrap resamples behind each 95% interval; this page uses 200 at most

# %%
import pandas as pd

from subtype_shift.report.display import banner, say, table
from subtype_shift.report.text import escape, listed
from subtype_shift.scorecard import judge_findings, judge_numbers
from subtype_shift.study.parameters import notebook_study

study = notebook_study(globals())
banner(study.runs_to_show())

# %% [markdown]
# ## The ten findings
#
# An experiment is one way of training one model on one benchmark, averaged over its
# [splits](../docs/glossary.md#split) and seeds. We judge every experiment that bears on a finding,
# including pretrained models, text and tables, but no [fold](../docs/glossary.md#fold) or
# [remedy](remedies.ipynb). A finding **holds** if the whole
# [interval](../docs/glossary.md#interval) agrees with it, is **inconclusive** if only the estimate
# does, and otherwise fails.
#
# An experiment is a reproduction only on a benchmark and architecture on which the paper tested the
# finding. Where a finding has reproductions, they alone decide its standing. The others are
# extensions, which show how far it carries, but can neither confirm nor refute the paper.

# %%
judged = judge_findings(study)
dataset = judged["benchmark"].replace("Tiny-ImageNet (extension)", "Tiny-ImageNet, 64 px")
dataset = dataset.str.replace(" (extension)", "").str.removesuffix(", imported")
judged["experiment"] = judged["model"] + " on " + dataset


# %%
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
# In the shipped runs, the correction fails only where
# [temperature scaling widens the gap](rq3a_recalibration.ipynb#temperature-scaling-can-widen-the-gap).
# The paper's main point, that a gap remains, holds there too. Pretraining narrows the paper's
# calibration gap and ours [for different reasons](controls.ipynb#table-7-a-pretrained-backbone).
#
# ## What each finding needs
#
# Where the paper states a finding in words, we had to set a threshold.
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
# significant, and it leaves out only NSL-KDD, whose ρ is positive. The small runs that vary *k*
# test only their own finding. CLINC150 tests the first finding on ten splits, and the others on
# one.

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
# ## The paper's numbers
#
# A language model extracted the numbers from our copy of the paper, which has the contents of no
# table but Table 6. We score a run only if it has the paper's benchmark and architecture and is not
# scaled down, and take the mean over its splits. A count that follows from a benchmark's list of
# classes needs no run.
#
# Ours agrees if it is within 3 percentage points, 0.03 of an AUROC, 0.1 of a correlation, 1 of a
# *t* statistic, or 10% of a ratio, temperature or number of images. Other counts and upper bounds
# get no tolerance. Like the thresholds above, these were fixed before any of our CIFAR-100 runs had
# finished. They are strict: [another split](controls.ipynb#seeds-and-splits) can move a gap by more
# than 3 points.
#
# Many of the paper's numbers are ranges over several pairs of a benchmark and an architecture. Such
# a number gets the tolerance at both ends, and the worst verdict among the pairs that we have run.
#
# | Verdict | Meaning |
# |---|---|
# | Matches | Every pair has been run, and agrees |
# | Agrees so far | The pairs that we have run agree. A wide range is easy to agree with. |
# | Same direction | A pair is outside the tolerance, but on the paper's side of no effect |
# | Differs | A pair is outside the tolerance, and not on that side |
# | Not run | We have run none of its pairs, though we may have tested the idea in an extension |

# %%
numbers = judge_numbers(study)
each_claim = numbers.drop_duplicates("claim")  # a claim is one of the paper's numbers
total = each_claim["verdict"].value_counts(sort=False)
tally = pd.crosstab(each_claim["topic"], each_claim["verdict"].astype(str), margins=True)
topics = [*each_claim["topic"].unique(), "All"]
tally = tally.reindex(topics, columns=list(total.index), fill_value=0).reset_index()
table(tally, "How many of the paper's numbers have each verdict.")

# %% [markdown]
# ## Numbers that we have scored
#
# The rows are grouped by what the paper measured them on. Accuracy, confidence and ECE are in
# percent, and [gaps](../docs/glossary.md#gap) in percentage points.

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
# One command trains all the missing runs, on [one GPU or a cluster](../docs/scale.md), with your
# copy of the datasets in `DIR`. The web site also gives each number its own command, for only the
# runs that it lacks.
#
# ```sh
# subtype-shift reproduce -f params/paper.yml --data DIR --out my-site
# ```


# %%
def with_command(number: pd.Series) -> str:
    name, scope, value = map(escape, number[["quantity", "measured in the paper on", "paper"]])
    code = "\n".join(["```sh", *number["commands"], "```"])
    return f"**{name}**, on {scope}. The paper has {value}.\n\n{code}"


folded_lists = []
for topic, rows in each_claim[each_claim["commands"].map(len) > 0].groupby("topic", sort=False):
    folded_lists.append(f"<details><summary>{topic}: {len(rows)} numbers</summary>")
    folded_lists += [*rows.apply(with_command, axis=1), "</details>"]
say(*folded_lists)

# %% [markdown]
# ## Answer

# %% tags=["answer"]
# | label: standings
standings = judged.drop_duplicates("finding")["standing"].value_counts(sort=False)
reproduced, *others = standings
words = ["supported in extensions only", "inconclusive somewhere", "failing somewhere", "not run"]
rest = [f"{count} {word}" for count, word in zip(others, words, strict=True) if count]
refuted = judged.query("evidence == 'reproduction' and verdict == 'does not hold'")["finding"]
agreeing = each_claim[each_claim["verdict"].isin(["matches", "agrees so far"])]
say(
    f"**We reproduce {reproduced} of the paper's {standings.sum()} findings, and contradict "
    f"{refuted.nunique() or 'none'} on its own benchmarks and networks.** "
    + (f"That leaves {listed(rest)}. " if rest else "")
    + f"We can score {len(each_claim) - total['not run']} of its {len(each_claim)} numbers, and "
    f"{len(agreeing)} agree, of which {agreeing['topic'].eq('Datasets').sum()} only describe a "
    "dataset."
)
