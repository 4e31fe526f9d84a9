"""A linear head on a frozen network: one trained on subtypes, or on ImageNet."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from subtype_shift import files
from subtype_shift.analysis.novelty import class_moments
from subtype_shift.data.stored_rows import StoredRows
from subtype_shift.specs import RunSpec
from subtype_shift.training.classifier import Classifier
from subtype_shift.training.feeding import Labelled
from subtype_shift.training.inference import infer
from subtype_shift.training.loop import History, fit
from subtype_shift.training.machine import Machine

FEWEST_STEPS = 32  # in an epoch


class _Head(Classifier):
    """As one-pixel images with a channel per feature, features pass through the usual loop."""

    def __init__(self, centre: Tensor, scale: float, class_count: int) -> None:
        super().__init__(nn.Identity(), len(centre), class_count)
        self.centre, self.scale = centre, scale

    def features(self, images: Tensor) -> Tensor:
        return (images.flatten(1) - self.centre) / self.scale


def fit_head(
    model: Classifier, spec: RunSpec, train: Labelled, val: Labelled, resume_file: Path
) -> History:
    """Give `model` a new head. Its body only ever runs in evaluation mode, once over each image,
    so neither its weights nor its BatchNorm statistics can move."""
    folder = resume_file.parent
    with files.scratch_file(folder) as first, files.scratch_file(folder) as second:
        fitted = Labelled(infer(model, train.images, first)[1], train.labels)
        held_out = Labelled(infer(model, val.images, second)[1], val.labels)
        model.head, history = linear_probe(fitted, held_out, spec, resume_file)
    return history


def linear_probe(
    train: Labelled, val: Labelled, spec: RunSpec, resume_file: Path
) -> tuple[nn.Linear, History]:
    """A head for splits whose "images" are stored features."""
    assert isinstance(train.images, StoredRows) and isinstance(val.images, StoredRows)
    (mean,), (variance,) = class_moments(train.images, np.zeros(len(train.labels), int))
    # Adam moves a logit by the sum of its inputs, so in these units one recipe suits any body.
    scale = float(np.sqrt(variance.mean())) * len(mean) / 512 or 1.0
    centre = torch.from_numpy(mean).float().to(train.labels.device)
    torch.manual_seed(spec.seed)
    probe = _Head(centre, scale, int(train.labels.max()) + 1).to(centre.device)
    # A small set is gone over several times an epoch, or the head would stop short and seem unsure.
    passes = math.ceil(FEWEST_STEPS * spec.recipe.batch_size / len(train.labels))
    repeated = train.images[np.tile(np.arange(len(train.labels)), passes)]
    train = Labelled(replace(repeated, row_shape=(1, 1, len(mean))), train.labels.repeat(passes))
    val = val._replace(images=replace(val.images, row_shape=(1, 1, len(mean))))
    history, _ = fit(probe, spec, train, val, resume_file, Machine())
    with torch.no_grad():  # back to the features' own units
        probe.head.weight.div_(scale)
        probe.head.bias.sub_(probe.head.weight @ centre)
    return probe.head, history
