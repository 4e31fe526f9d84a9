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
# # Are foundation models overconfident on unseen subtypes?
#
# The paper leaves this open, so this chapter is our extension. We train a linear head on two frozen
# [backbones](../docs/glossary.md#backbone), DINOv2 ViT-S/14 (Oquab et al. 2024) and an ImageNet-1K
# ResNet-50, which see CIFAR-100 enlarged to 112 px.

# %% tags=["parameters"]
# Parameters. This page always shows the shipped runs, so only these change it.
bins = 15  # of ECE, in all but the results over ten splits
resamples = 1000  # bootstrap resamples behind each 95% interval; this page uses 100 at most

# %%
import pandas as pd

from subtype_shift.analysis.calibrators import Temperature, VectorScaling
from subtype_shift.analysis.detection import estimate_detection
from subtype_shift.analysis.matching import match
from subtype_shift.analysis.recalibration import estimate_recalibration
from subtype_shift.analysis.repeats import over_repeats
from subtype_shift.data.class_lists import class_list
from subtype_shift.report.display import banner, say, table
from subtype_shift.report.text import estimate, listed, number, points, readable
from subtype_shift.runs import Run
from subtype_shift.study import Study
from subtype_shift.study.parameters import notebook_study
from subtype_shift.study.shipped import read_result, shipped_runs
from subtype_shift.study.tidy import collect

study = notebook_study(globals())
fewer_resamples = min(study.resamples, 100)
dino, resnet = backbones = shipped_runs("backbones")  # DINOv2 and ResNet-50, on split 0
ONE_RUN = ["benchmark", "split_seed", "seed", "repeat"]  # the same in every row of a table
say(
    f"{banner(backbones).data} These are shipped runs, which do not count as reproducing the paper."
)

# %% [markdown]
# ## What did the backbones see in pretraining?
#
# Here "unseen" means unseen by the head. DINOv2 was trained without labels on 142 million images,
# ImageNet-22K among them. Oquab et al. removed near-copies of CIFAR-100's images from their web
# images, but are unclear on whether CIFAR-100 helped to select those (their Tables 15 and 18
# disagree).

# %%
subtypes = {*dino.seen.subtypes, *dino.unseen.subtypes}
named = subtypes & set(read_result("cifar100-backbones", "named_in_imagenet_22k").iloc[:, 0])
in_imagenet_1k = subtypes - set(class_list("outside_imagenet")["cifar100"])
say(
    f"{len(named)} of CIFAR-100's {len(subtypes)} subtypes share a name with a class of "
    f"ImageNet-22K: all but {listed(map(readable, sorted(subtypes - named)))}. ImageNet-1K has a "
    f"class for {len(in_imagenet_1k)} of the {len(subtypes)}, as a language model judged from the "
    "class names.",
)

# %% [markdown]
# So DINOv2 has very likely seen nearly every "unseen" subtype. The test favours the backbones, and
# says nothing of subtypes that are new to them too.
#
# ## The three gaps

# %%
# The column "split" says what a row measures: "seen", "unseen", or the "gap" between them.
each_split = read_result("cifar100-backbones", "estimates")
means = over_repeats(each_split).drop(columns=["sd_seeds", "sd_splits"])
caption = "Accuracy, confidence and ECE over ten splits, in percentage points, with 95% intervals."
table(means, caption, columns="split", points=True)

# %% [markdown]
# ## Corruption at equal accuracy
#
# We repeat [RQ2](rq2_corruption.ipynb) with the paper's method, on 1,000 images of split 0.

# %%
sweep = Study(corruption_images=1000).sweep
matched = collect(
    backbones, lambda run: match(run.sweep(sweep), run.seen, run.unseen, fewer_resamples)
)
corruption = matched.query(
    "level in ['subtype', 'all'] and metric in ['confidence_loss', 'excess']"
)
corruption = corruption.replace({"shift": {"subtype": "unseen subtypes", "all": "corruption"}})
corruption = corruption.drop(columns=["level", *ONE_RUN])
caption = "Confidence lost at equal accuracy on split 0, in percentage points, with 95% intervals."
table(corruption, caption, columns=["metric", "shift"], points=True)

# %% [markdown]
# ## Recalibration and detection
#
# As in [RQ3a](rq3a_recalibration.ipynb), each calibrator is fitted on seen subtypes.


# %%
def recalibrated_ece(run: Run) -> pd.DataFrame:
    val = run.predictions("seen_val")
    fitted = {
        "none": Temperature(1),
        "temperature": Temperature.fit(val),
        "vector": VectorScaling.fit(val),
    }
    found = estimate_recalibration(fitted, run.seen, run.unseen, study.bins, fewer_resamples)
    return found.query("metric == 'ece'").drop(columns="metric")


recalibrated = collect(backbones, recalibrated_ece).drop(columns=ONE_RUN)
caption = "ECE under each calibrator on split 0, in percentage points, with 95% intervals."
table(recalibrated, caption, columns="split", points=True)

# %% [markdown]
# To [the paper's three novelty scores](rq3b_detection.ipynb), we add five for DINOv2. *Neighbours*
# is the distance to the tenth nearest training image (Sun et al. 2022). A *relative* Mahalanobis
# distance subtracts that to the whole training set (Ren et al. 2021). The *subtype* scores use the
# seen subtypes in place of the classes, and *subtype head* is a linear classifier's doubt about
# which of them it sees.

# %%
detection = collect(
    backbones,
    lambda run: estimate_detection(
        run.with_detectors("test_seen"), run.with_detectors("test_unseen"), fewer_resamples
    ),
)
detection = detection.query("metric == 'novelty_auroc'").drop(columns=["metric", *ONE_RUN])
table(detection, "Novelty AUROC on split 0, with 95% intervals.", columns="model")

# %% [markdown]
# The best scores need subtype labels in training. A backbone can also repair *another* network's
# confidence, as a [second opinion](remedies.ipynb#the-second-opinion).
#
# To remake the ten splits, run `python scripts/backbone_splits.py --out FILE`. For the corruptions,
# run `subtype-shift train` and then `subtype-shift corrupt`, each with
# `-p models MODEL -p backbone_size 112 -p corruption_images 1000`.

# %% [markdown]
# ## Answer

# %% tags=["answer"]
gaps = means.query("split == 'gap'").set_index(["model", "metric"]).sort_index()
verdict = "Yes" if gaps["low"][:, "ece"].min() > 0 else "Not clearly"
falls = (
    f"{model} loses {points(gaps['value'][model, 'accuracy'])} points of accuracy and "
    f"{points(gaps['value'][model, 'confidence'])} of confidence, for a calibration gap of "
    f"{estimate(gaps.loc[model, 'ece'])}"
    for model in (dino.title, resnet.title)
)
scaled = recalibrated.query("calibrator != 'none' and split == 'gap'")["value"]
say(
    f"**{verdict}.** Over ten splits, {'; '.join(falls)}. Recalibration leaves a gap of at least "
    f"{points(scaled.min())}, and the best novelty AUROC is {number(detection['value'].max(), 2)}."
)
