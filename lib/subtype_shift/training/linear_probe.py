"""Training a linear head on the stored features of a network that stays fixed."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from subtype_shift.analysis.novelty import class_moments
from subtype_shift.data.stored_rows import StoredRows
from subtype_shift.specs import RunSpec
from subtype_shift.training.feeding import Inputs, Labelled, feed
from subtype_shift.training.loop import History, Trainer, fit
from subtype_shift.training.machine import Machine

MOST_IN_MEMORY = 50_000_000  # numbers; more features than this are read from disk for each batch


class HeadTrainer(Trainer):
    """Trains a linear layer on features that are centred and scaled by the training set's."""

    def __init__(self, spec: RunSpec, train: Labelled) -> None:
        assert isinstance(train.inputs, StoredRows)
        (mean,), (variance,) = class_moments(train.inputs, np.zeros(len(train.labels), int))
        # Adam moves a logit by the sum of its inputs, so in these units one recipe suits any body.
        self.scale = float(np.sqrt(variance.mean())) * len(mean) / 512 or 1.0
        self.centre = torch.from_numpy(mean).float().to(train.labels.device)
        torch.manual_seed(spec.seed)
        self.head = nn.Linear(len(mean), int(train.labels.max()) + 1).to(self.centre.device)
        super().__init__(self.head, spec, self.head.out_features, Machine())

    def prepare(self, batch: Tensor) -> Tensor:
        return (batch - self.centre) / self.scale

    @torch.no_grad()
    def logits(self, inputs: Inputs) -> Iterator[Tensor]:
        for batch in feed(inputs, torch.arange(len(inputs)).split(128), self.device):
            yield self.head(self.prepare(batch))


def linear_probe(
    train: Labelled, val: Labelled, spec: RunSpec, resume_file: Path
) -> tuple[nn.Linear, History]:
    """A head for the features in `train`, with its epoch chosen on those in `val`."""
    trainer = HeadTrainer(spec, train)
    if len(train.inputs) * train.inputs.shape[1] <= MOST_IN_MEMORY:
        train, val = (
            s._replace(inputs=torch.from_numpy(np.asarray(s.inputs))) for s in (train, val)
        )
    history, head = fit(trainer, train, val, resume_file), trainer.head
    with torch.no_grad():  # back to the features' own units
        head.weight.div_(trainer.scale)
        head.bias.sub_(head.weight @ trainer.centre)
    return head, history
