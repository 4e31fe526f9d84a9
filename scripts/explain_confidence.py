"""Train the runs behind notebooks/why.ipynb, and write their accuracy and confidence.

`groupings` has a run for each split under each of params/groupings and the dataset's own classes.
`blends` has the latter runs' answers on seen test images that are blended with something else.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from subtype_shift.analysis.gaps import estimate_metrics
from subtype_shift.data.sweeps import SweepSpec, sweep_rows
from subtype_shift.jobs.work import train
from subtype_shift.locations import PROJECT
from subtype_shift.runs import Run
from subtype_shift.study import Study
from subtype_shift.study.dataset import Dataset, located
from subtype_shift.study.tidy import collect
from subtype_shift.training.protocols import load_model

GROUPINGS = ("clustered", "own", "shuffled", "random")
SHARES = (0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.45, 0.5, 0.6, 0.7, 0.8, 0.9, 1)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", type=Path)
parser.add_argument("--runs-dir", type=Path)
parser.add_argument("--out", type=Path, required=True)
arguments = parser.parse_args()
study = Study(
    models=["resnet9_fast"],
    split_seeds=range(3, 8),
    data=arguments.data,
    runs_dir=arguments.runs_dir,
)


def runs_of(grouping: str) -> list[Run]:
    file = None if grouping == "own" else PROJECT / "params" / "groupings" / f"{grouping}.csv"
    regrouped = study.varied(hierarchy=file)
    trained = not regrouped.missing() and not any(run.shipped for run in regrouped.runs())
    return regrouped.runs() if trained else train(regrouped)


@torch.inference_mode()
def blends(run: Run) -> pd.DataFrame:
    """Blend 2,000 images with each partner. Of a blend, the label is the first image's."""
    model = load_model(run.folder, run.spec, run.manifest, torch.device("cpu"))[0].eval()
    rows, generator = sweep_rows(run.manifest, SweepSpec()), np.random.default_rng(0)
    labels = run.seen.labels[rows]

    def images_of(split: str, rows: np.ndarray) -> Tensor:
        sources = run.manifest.rows(split)["source"].iloc[rows]
        return torch.from_numpy(catalog.read(sources)).permute(0, 3, 1, 2).float()

    def of_other_classes(split: str) -> Tensor:
        theirs = run.predictions(split).labels
        return images_of(split, [generator.choice(np.flatnonzero(theirs != own)) for own in labels])

    images, familiar = images_of("test_seen", rows), of_other_classes("test_seen")
    shrunk = F.interpolate(images, 4, mode="area")
    partners = {
        "grey": torch.full_like(images, 127.5),
        "scrambled pixels": familiar.flatten(2)[..., generator.permutation(32 * 32)].view_as(
            images
        ),
        "itself at 4 px": F.interpolate(shrunk, 32, mode="bilinear"),
        "a seen subtype": familiar,
        "an unseen subtype": of_other_classes("test_unseen"),
    }
    found = []
    for name, partner in partners.items():
        for share in SHARES:
            logits = torch.cat([model(batch) for batch in images.lerp(partner, share).split(250)])
            confidence, answers = logits.softmax(1).max(1)
            accuracy = (answers.numpy() == labels).mean()
            found.append((name, share, accuracy, confidence.mean().item()))
    return pd.DataFrame(found, columns=["partner", "share", "accuracy", "confidence"])


def both_sides(run: Run) -> pd.DataFrame:
    return estimate_metrics(run.seen, run.unseen, ["accuracy", "confidence"], resamples=0)


catalog = Dataset(located(study)).catalog
groupings = pd.concat(collect(runs_of(g), both_sides).assign(grouping=g) for g in GROUPINGS)
tables = {
    "groupings": groupings[["grouping", "split_seed", "metric", "split", "value"]],
    "blends": collect(runs_of("own"), blends).melt(
        ["split_seed", "partner", "share"], ["accuracy", "confidence"], "metric"
    ),
}
content = {"format_version": 1, "command": "python scripts/explain_confidence.py --out FILE"}
content |= {name: frame.round(5).to_dict("list") for name, frame in tables.items()}
arguments.out.write_text(json.dumps(content) + "\n")
