"""More novelty scores from a finished run's checkpoint. They are fitted on `train` alone."""

from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from subtype_shift import files
from subtype_shift.analysis.novelty import Mahalanobis, blocks
from subtype_shift.data.catalog import Catalog
from subtype_shift.data.stored_rows import Rows, StoredRows
from subtype_shift.predictions import SPLITS
from subtype_shift.remedies.detectors import Score, nearest_neighbours, relative_mahalanobis
from subtype_shift.runs import Run
from subtype_shift.runs.recipes import HEAD_RECIPE
from subtype_shift.runs.record import DETECTORS_FILE
from subtype_shift.training.classifier import Classifier
from subtype_shift.training.features import Evaluator
from subtype_shift.training.feeding import Inputs, Labelled, fetch, images_of, labels_of
from subtype_shift.training.inference import device_outputs
from subtype_shift.training.linear_probe import linear_probe
from subtype_shift.training.protocols import load_model


def run_detectors(run: Run, catalog: Catalog, device: torch.device, cache: Path) -> None:
    """A frozen backbone is not run again, so it has no earlier layer to score. It gets the relative
    distance to the nearest subtype instead."""
    model, _ = load_model(run.folder, run.spec, run.manifest, device)
    with Evaluator(model, catalog, run.folder, cache) as evaluator:

        def scratch() -> Path:
            return evaluator.enter_context(files.scratch_file(run.folder))

        def features_of(split: str) -> tuple[StoredRows, StoredRows | None]:
            if evaluator.cache:
                return evaluator.features(run.manifest.rows(split)), None
            images = images_of(catalog, run.manifest.rows(split), device)
            return _features(model, images, scratch(), scratch())

        found = {split: features_of(split) for split in run.manifest.splits}
        labels = {split: labels_of(run.manifest, split, "subtype") for split in SPLITS[:2]}
        (last, early), subtypes = found["train"], labels["train"].numpy()
        supertypes = run.manifest.rows("train")["supertype"].factorize()[0]
        fitted = [Labelled(found[split][0], labels[split].to(device)) for split in labels]
        spec = run.record.spec.model_copy(update={"recipe": HEAD_RECIPE})
        head, _ = linear_probe(fitted[0], fitted[1], spec, scratch())
        of_last: dict[str, Score] = {
            "neighbours": nearest_neighbours(last),
            "relative_mahalanobis": relative_mahalanobis(last, supertypes),
            "subtype_mahalanobis": Mahalanobis.fit(last, subtypes).score,
            "subtype_head": lambda features: _subtype_uncertainty(head, features),
        }
        if early is None:
            of_last["relative_subtype_mahalanobis"] = relative_mahalanobis(last, subtypes)
        of_early = None if early is None else Mahalanobis.fit(early, subtypes)
        scores = dict[str, np.ndarray]()
        for split in run.manifest.splits[1:]:
            scores |= {f"{split}.{name}": score(found[split][0]) for name, score in of_last.items()}
            if of_early and (earlier := found[split][1]) is not None:
                scores[f"{split}.early_mahalanobis"] = of_early.score(earlier)
    files.write_arrays(
        run.folder / DETECTORS_FILE, {k: v.astype(np.float32) for k, v in scores.items()}
    )


def _features(
    model: Classifier, images: Inputs, last: Path, early: Path
) -> tuple[StoredRows, StoredRows]:
    """The penultimate features, and those that enter the layer two thirds of the way up."""
    layer, entering = _middle_layer(model), list[Tensor]()
    hook = layer.register_forward_pre_hook(lambda _, inputs: entering.append(inputs[0]))

    def both(features: Tensor) -> Tensor:
        pooled = _pooled(entering[0], layer) if entering else features
        entering.clear()
        return torch.cat([features, pooled], 1)

    with hook, last.open("wb") as last_file, early.open("wb") as early_file:
        for joined in fetch(both(features) for _, features in device_outputs(model, images)):
            features, pooled = np.hsplit(joined.numpy(), [model.feature_count])
            last_file.write(features.tobytes())
            early_file.write(pooled.tobytes())
    return (
        StoredRows.of({last: len(images)}, (features.shape[1],), np.float32),
        StoredRows.of({early: len(images)}, (pooled.shape[1],), np.float32),
    )


def _middle_layer(model: Classifier) -> nn.Module:
    convolutions = [layer for layer in model.body.modules() if isinstance(layer, nn.Conv2d)]
    norms = [layer for layer in model.body.modules() if isinstance(layer, nn.LayerNorm)]
    linear = [layer for layer in model.body.modules() if isinstance(layer, nn.Linear)]
    layers = convolutions if len(convolutions) > 2 else norms or convolutions or linear
    return layers[len(layers) * 2 // 3] if layers else model.body


def _pooled(inputs: Tensor, layer: nn.Module) -> Tensor:
    """The mean over a feature map's positions, or over a transformer's tokens."""
    if isinstance(layer, nn.Conv2d):
        return F.adaptive_avg_pool2d(inputs.float(), 1).flatten(1)
    return inputs.float().reshape(len(inputs), -1, inputs.shape[-1]).mean(1)


@torch.no_grad()
def _subtype_uncertainty(head: nn.Linear, features: Rows) -> np.ndarray:
    """Minus the log of the top subtype's probability."""
    # MPS has no float64, so that is used only on the CPU.
    inputs = (torch.from_numpy(block).float() for _, block in blocks(features))
    logits = (head(block.to(head.weight.device)).cpu().double() for block in inputs)
    return np.concatenate([-part.log_softmax(1).amax(1).numpy() for part in logits])
