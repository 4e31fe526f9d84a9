"""More novelty scores from a finished run's checkpoint. They are fitted on `train` alone."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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
from subtype_shift.runs.recipes import HEAD_RECIPE
from subtype_shift.runs.run import DETECTORS_FILE, Run
from subtype_shift.training.classifier import Classifier
from subtype_shift.training.feeding import Images, Labelled, labelled
from subtype_shift.training.frozen import linear_probe
from subtype_shift.training.inference import infer
from subtype_shift.training.protocols import load_model


def run_detectors(run: Run, catalog: Catalog, device: torch.device) -> None:
    model, _ = load_model(run.folder, run.record.spec, len(run.manifest.supertypes), device)
    with ExitStack() as stack:

        def scratch() -> Path:
            return stack.enter_context(files.scratch_file(run.folder))

        splits = {name: labelled(run.manifest, catalog, name, device, "subtype") for name in SPLITS}
        found = {
            name: _features(model, s.images, scratch(), scratch()) for name, s in splits.items()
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
            "subtype_head": lambda features: _doubt(head, features),
        }
        of_early, scores = Mahalanobis.fit(early, subtypes), dict[str, np.ndarray]()
        for split in SPLITS[1:]:
            scores |= {f"{split}.{name}": score(found[split][0]) for name, score in of_last.items()}
            scores[f"{split}.early_mahalanobis"] = of_early.score(found[split][1])
    files.write_arrays(
        run.folder / DETECTORS_FILE, {k: v.astype(np.float32) for k, v in scores.items()}
    )


def _features(
    model: Classifier, images: Images, last: Path, early: Path
) -> tuple[StoredRows, StoredRows]:
    """The penultimate features, and those that enter the layer two thirds of the way up."""
    with _recording(_middle_layer(model), early):
        features = infer(model, images, last)[1]
    width = early.stat().st_size // 4 // len(images)
    return features, StoredRows.of({early: len(images)}, (width,), np.float32)


def _middle_layer(model: Classifier) -> nn.Module:
    convolutions = [layer for layer in model.body.modules() if isinstance(layer, nn.Conv2d)]
    norms = [layer for layer in model.body.modules() if isinstance(layer, nn.LayerNorm)]
    layers = convolutions if len(convolutions) > 2 else norms or convolutions
    return layers[len(layers) * 2 // 3]


@contextmanager
def _recording(layer: nn.Module, path: Path) -> Iterator[None]:
    def record(_: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        maps = inputs[0].float()
        if isinstance(layer, nn.Conv2d):
            pooled = F.adaptive_avg_pool2d(maps, 1).flatten(1)
        else:  # a transformer's tokens
            pooled = maps.flatten(1, -2).mean(1)
        file.write(pooled.cpu().contiguous().numpy().tobytes())

    with path.open("wb") as file, layer.register_forward_pre_hook(record):
        yield


@torch.no_grad()
def _doubt(head: nn.Linear, features: Rows) -> np.ndarray:
    """Minus the log of the top subtype's probability."""
    logits = (head(torch.from_numpy(block).to(head.weight)) for _, block in blocks(features))
    return np.concatenate([-part.double().log_softmax(1).amax(1).cpu().numpy() for part in logits])
