"""More novelty scores from a finished run's checkpoint. They are fitted on `train` alone."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from subtype_shift import files
from subtype_shift.analysis.novelty import Mahalanobis, blocks
from subtype_shift.data.catalog import Catalog
from subtype_shift.data.manifest import SPLITS
from subtype_shift.data.stored_rows import Rows, StoredRows
from subtype_shift.remedies.detectors import Score, nearest_neighbours, relative_mahalanobis
from subtype_shift.runs import Run
from subtype_shift.runs.recipes import HEAD_RECIPE
from subtype_shift.runs.record import DETECTORS_FILE
from subtype_shift.training.classifier import Classifier
from subtype_shift.training.feeding import Inputs, Labelled, labelled
from subtype_shift.training.inference import outputs
from subtype_shift.training.linear_probe import linear_probe
from subtype_shift.training.protocols import load_model


def run_detectors(run: Run, catalog: Catalog, device: torch.device) -> None:
    model, _ = load_model(run.folder, run.spec, run.manifest, device)
    with ExitStack() as stack:

        def scratch() -> Path:
            return stack.enter_context(files.scratch_file(run.folder))

        splits = {name: labelled(run.manifest, catalog, name, device, "subtype") for name in SPLITS}
        found = {
            name: _features(model, s.inputs, scratch(), scratch()) for name, s in splits.items()
        }
        (last, early), subtypes = found["train"], splits["train"].labels.cpu().numpy()
        supertypes = run.manifest.rows("train")["supertype"].factorize()[0]
        fitted = [Labelled(found[name][0], splits[name].labels) for name in SPLITS[:2]]
        spec = run.record.spec.model_copy(update={"recipe": HEAD_RECIPE})
        head, _ = linear_probe(fitted[0], fitted[1], spec, scratch())
        of_last: dict[str, Score] = {
            "neighbours": nearest_neighbours(last),
            "relative_mahalanobis": relative_mahalanobis(last, supertypes),
            "subtype_mahalanobis": Mahalanobis.fit(last, subtypes).score,
            "subtype_head": lambda features: _subtype_uncertainty(head, features),
        }
        of_early, scores = Mahalanobis.fit(early, subtypes), dict[str, np.ndarray]()
        for split in SPLITS[1:]:
            scores |= {f"{split}.{name}": score(found[split][0]) for name, score in of_last.items()}
            scores[f"{split}.early_mahalanobis"] = of_early.score(found[split][1])
    files.write_arrays(
        run.folder / DETECTORS_FILE, {k: v.astype(np.float32) for k, v in scores.items()}
    )


def _features(
    model: Classifier, images: Inputs, last: Path, early: Path
) -> tuple[StoredRows, StoredRows]:
    """The penultimate features, and those that enter the layer two thirds of the way up."""
    layer, entering = _middle_layer(model), list[Tensor]()
    hook = layer.register_forward_pre_hook(lambda _, inputs: entering.append(inputs[0]))
    with hook, last.open("wb") as last_file, early.open("wb") as early_file:
        for _, features in outputs(model, images):
            pooled = _pooled(entering[0], layer) if entering else features
            entering.clear()
            last_file.write(features.numpy().tobytes())
            early_file.write(pooled.numpy().tobytes())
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
        return F.adaptive_avg_pool2d(inputs.float(), 1).flatten(1).cpu()
    return inputs.float().reshape(len(inputs), -1, inputs.shape[-1]).mean(1).cpu()


@torch.no_grad()
def _subtype_uncertainty(head: nn.Linear, features: Rows) -> np.ndarray:
    """Minus the log of the top subtype's probability."""
    # MPS has no float64, so that is used only on the CPU.
    inputs = (torch.from_numpy(block).float() for _, block in blocks(features))
    logits = (head(block.to(head.weight.device)).cpu().double() for block in inputs)
    return np.concatenate([-part.log_softmax(1).amax(1).numpy() for part in logits])
