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
# # Start here
#
# These notebooks reproduce and extend the paper *Subtype Robustness Is Not Just Accuracy*. On a new
# kind, or subtype, of a class that it knows, a classifier's accuracy falls, and its confidence falls
# by much less. [The glossary](../docs/glossary.md) defines the terms.
#
# Click a title to open it. Each notebook already shows its results. To compute them again, choose
# Run, then Run All Cells. That needs no dataset and no GPU. In the file list, open the `.ipynb`
# files: each `.pct.py` is the same notebook as a plain script. The manuals are Markdown files: if one
# opens as source text, right-click in it and choose Show Markdown Preview.
#
# ## Learn
#
# New to the subject? Take these in order. Each lesson ends with exercises.
#
# - [Lesson 1: confidence and calibration](learn/1_calibration.ipynb). Test a model's confidence, and repair it.
# - [Lesson 2: conformal prediction](learn/2_conformal.ipynb). Sets of labels with a guarantee, and its limits.
# - [Lesson 3: overconfidence on unseen subtypes](learn/3_overconfidence.ipynb). Train a network, and see it fail.
# - [Lesson 4: audit a model and choose a remedy](learn/4_audit.ipynb). Measure the failure, and reduce it.
# - [Lesson 5: find a new subtype, and fix the model](learn/5_monitor.ipynb). Monitor it in use.
# - [Explore temperature scaling](explorer.ipynb). Move two sliders, and watch a real model's calibration.
# - [For instructors](../docs/teaching.md). Class times, common mistakes and projects.
#
# ## The reproduction
#
# RQ stands for one of the paper's research questions.
#
# - [Overview](overview.ipynb). The main result.
# - [Splits](splits.ipynb). How the subtypes are divided into seen and unseen.
# - [Training](training.ipynb). The networks, and how they were trained.
# - [RQ1: calibration](rq1_calibration.ipynb). Does confidence follow accuracy on unseen subtypes?
# - [RQ2: corruption](rq2_corruption.ipynb). Would corruption that costs as much accuracy do the same?
# - [RQ3a: recalibration](rq3a_recalibration.ipynb). Does rescaling the model's confidence repair it?
# - [RQ3b: detection](rq3b_detection.ipynb). Can inputs of unseen subtypes be flagged?
# - [Diversity](diversity.ipynb). Which classes suffer most, and do more seen subtypes help?
# - [Controls](controls.ipynb). Does the result depend on the labels, the starting weights or the seed?
# - [Scorecard](scorecard.ipynb). The paper's findings and numbers, beside ours.
#
# ## Beyond the paper
#
# - [Why](why.ipynb). Why does confidence not follow accuracy?
# - [A second look](second_look.ipynb). Tests of the weaker steps in the paper's argument.
# - [Confidence intervals](intervals.ipynb). How much the results depend on which subtypes were unseen.
# - [Conformal prediction](conformal.ipynb). Do sets of labels keep their guarantee on unseen subtypes?
# - [Forecast](forecast.ipynb). Can the gaps be forecast from seen subtypes alone?
# - [Remedies](remedies.ipynb). A leaderboard of methods that reduce the failure.
# - [Monitoring](monitor.ipynb). Can a new subtype be found without labels?
# - [Foundation models](foundation_models.ipynb). Does a large pretrained model fail in the same way?
# - [Text and tables](text_and_tables.ipynb). Does it happen on data other than images?
#
# ## Use it
#
# - [Usage](../docs/usage.md). Install it, and run the commands.
# - [Audit your own model](../docs/audit.md). From a table of its outputs to a report.
# - [The table of model outputs](../docs/tables.md). The columns and file types that an audit reads.
# - [Monitor your own model](../docs/monitor.md). Check a log of its outputs.
# - [Datasets](../docs/datasets.md). The built-in benchmarks, and your own images.
# - [Extending](../docs/extending.md). Add a network, a loss or a method.
# - [A follow-up study](examples/follow_up.ipynb). A worked example, from your own code to a result.
# - [Examples on text and tables](../docs/examples.md). Scripts to copy for other kinds of data.
# - [Paper scale](../docs/scale.md). Run the paper's whole study on GPUs.
#
# ## Reference
#
# - [Parameters](../docs/parameters.md). Every setting of a notebook or a command.
# - [API reference](../docs/api.md). The Python functions and classes.
# - [Methods](../docs/methods.md). The choices that the paper leaves open, and ours.
# - [Corruptions](../docs/corruptions.md). The 15 ways of damaging an image.
# - [File formats](../docs/formats.md). What is stored, and how.
# - [Performance](../docs/performance.md). Measured speeds.
# - [Contributing](../docs/contributing.md). The layout of the code, and its checks.
#
# The introduction, the discussion, the index of the paper's tables and figures, and the references are on the
# web site, which `make paper` builds in `_site/`.
