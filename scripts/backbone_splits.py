"""Train a head on frozen backbones for each of ten CIFAR-100 splits, and write the estimates.

It also lists the subtypes whose names are those of ImageNet-22K classes.
"""

import argparse
import json
from pathlib import Path

from timm.data import ImageNetInfo

from subtype_shift.analysis.gaps import estimate_metrics
from subtype_shift.data.sources.cifar100 import HIERARCHY
from subtype_shift.jobs.work import train
from subtype_shift.study import Study
from subtype_shift.study.controls import opinion_study
from subtype_shift.study.shipped import BACKBONES
from subtype_shift.study.tidy import collect

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--backbones", nargs="+", default=BACKBONES)
parser.add_argument("--splits", type=int, default=10)
parser.add_argument("--data", type=Path)
parser.add_argument("--runs-dir", type=Path)
parser.add_argument("--out", type=Path, required=True)
arguments = parser.parse_args()


def named_in_imagenet() -> list[str]:
    """The subtypes that share a name with one of the classes, in any sense of the word."""
    classes = ImageNetInfo("imagenet-22k").label_descriptions()
    names = {name.strip().lower() for synonyms in classes for name in synonyms.split(",")}
    subtypes = " ".join(HIERARCHY.values()).split()
    return sorted(s for s in subtypes if s.removesuffix("_tree").replace("_", " ") in names)


runs = []
for backbone in arguments.backbones:
    for seed in range(arguments.splits):
        places = {"data": arguments.data, "runs_dir": arguments.runs_dir}
        runs += train(opinion_study(Study(opinion_backbone=backbone, split_seed=seed, **places)))
estimates = collect(runs, lambda r: estimate_metrics(r.seen, r.unseen, resamples=0))
content = {
    "format_version": 1,
    "command": f"python scripts/backbone_splits.py --backbones {' '.join(arguments.backbones)} "
    f"--splits {arguments.splits} --out FILE",
    "estimates": estimates[["model", "split_seed", "metric", "split", "value"]]
    .round(5)
    .to_dict("list"),
    "named_in_imagenet_22k": named_in_imagenet(),
}
arguments.out.write_text(json.dumps(content, indent=1) + "\n")
