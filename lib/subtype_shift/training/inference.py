"""Running a trained model over images, a batch at a time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from subtype_shift.data.decoding import centre
from subtype_shift.data.stored_rows import StoredRows
from subtype_shift.training.classifier import Classifier
from subtype_shift.training.feeding import Inputs, feed, fetch


def inference_batch(model: Classifier, images: Inputs) -> int:
    """Large images go in batches that any card can hold."""
    return 32 if max(model.own_size or 0, model.input_size or 0, images.shape[1]) > 128 else 128


def evaluation_batches(model: Classifier, images: Inputs) -> Iterator[Tensor]:
    """NCHW on the model's device, in order, without the margin that training crops from."""
    batches = torch.arange(len(images)).split(inference_batch(model, images))
    return map(without_margin, feed(images, batches, model.device))


def without_margin(batch: Tensor) -> Tensor:
    """Stored NHWC images as NCHW, cut to the part that evaluation uses."""
    kept = centre(batch.shape)
    return batch[:, kept, kept].permute(0, 3, 1, 2)


@torch.inference_mode()
def device_outputs(model: Classifier, images: Inputs) -> Iterator[tuple[Tensor, Tensor]]:
    """Each batch's logits and penultimate features, in float32 on the model's device."""
    model.eval()
    for batch in evaluation_batches(model, images):
        logits, features = model.logits_and_features(batch)
        yield logits.float(), features.float()


def infer(model: Classifier, images: Inputs, spill: Path) -> tuple[np.ndarray, StoredRows]:
    """Logits, and features. Those can outgrow memory, so they go to the file `spill`."""
    logits = []
    with spill.open("wb") as file:
        for joined in fetch(torch.cat(pair, 1) for pair in device_outputs(model, images)):
            batch, features = np.hsplit(joined.numpy(), [-model.feature_count])
            logits.append(batch.copy())  # a view would keep the features in memory
            file.write(features.tobytes())
    stored = StoredRows.of({spill: len(images)}, (model.feature_count,), np.float32)
    return np.concatenate(logits), stored
