"""A linear head on a frozen network: one trained on subtypes, or on ImageNet."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from subtype_shift import files
from subtype_shift.analysis.novelty import class_moments
from subtype_shift.machine import Machine
from subtype_shift.specs import RunSpec
from subtype_shift.training.classifier import Classifier
from subtype_shift.training.feeding import Labelled
from subtype_shift.training.inference import infer
from subtype_shift.training.loop import History, fit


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
    device, folder = model.head.weight.device, resume_file.parent
    with files.scratch_file(folder) as first, files.scratch_file(folder) as second:
        fitted, held_out = infer(model, train.images, first)[1], infer(model, val.images, second)[1]
        (mean,), (variance,) = class_moments(fitted, np.zeros(len(fitted), int))
        # Adam moves a logit by the sum of its inputs, so in these units one recipe suits any body.
        scale = float(np.sqrt(variance.mean())) * len(mean) / 512 or 1.0
        centre = torch.from_numpy(mean).float().to(device)
        torch.manual_seed(spec.seed)
        probe = _Head(centre, scale, int(train.labels.max()) + 1).to(device)
        splits = [
            Labelled(replace(features, row_shape=(1, 1, len(mean))), split.labels)
            for features, split in ((fitted, train), (held_out, val))
        ]
        history, _ = fit(probe, spec, splits[0], splits[1], resume_file, Machine())
    model.head = probe.head
    with torch.no_grad():  # back to the features' own units
        model.head.weight.div_(scale)
        model.head.bias.sub_(model.head.weight @ centre)
    return history
