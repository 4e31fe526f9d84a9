"""Running a trained model over images, a batch at a time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from subtype_shift.data.decoding import centre
from subtype_shift.data.stored_rows import StoredRows
from subtype_shift.training.classifier import Classifier
from subtype_shift.training.feeding import Images, feed


def inference_batch(model: Classifier, images: Images) -> int:
    """Large images go in batches that any card can hold."""
    return 32 if max(model.own_size or 0, model.input_size or 0, images.shape[1]) > 128 else 128


def evaluation_batches(model: Classifier, images: Images) -> Iterator[Tensor]:
    """NCHW on the model's device, in order, without the margin that training crops from."""
    batches, kept = (
        torch.arange(len(images)).split(inference_batch(model, images)),
        centre(images.shape),
    )
    for batch in feed(images, batches, model.head.weight.device):
        yield batch[:, kept, kept].permute(0, 3, 1, 2)


@torch.inference_mode()
def outputs(model: Classifier, images: Images) -> Iterator[tuple[Tensor, Tensor]]:
    """Each batch's logits and penultimate features, in float32 on every device."""
    model.eval()
    for batch in evaluation_batches(model, images):
        features = model.features(batch)
        yield model.head(features).cpu(), features.cpu()


def infer(model: Classifier, images: Images, spill: Path) -> tuple[np.ndarray, StoredRows]:
    """Logits, and features. Those can outgrow memory, so they go to the file `spill`."""
    logits, start = np.empty((len(images), model.head.out_features), np.float32), 0
    with spill.open("wb") as file:
        for batch, features in outputs(model, images):
            logits[start : start + len(batch)] = batch
            file.write(features.numpy().tobytes())
            start += len(batch)
    return logits, StoredRows.of({spill: len(images)}, (model.head.in_features,), np.float32)
