"""Write params/groupings: CIFAR-100's 100 subtypes in 20 classes of five, in three other ways.

`clustered` joins the subtypes whose training images have the closest mean DINOv2 features.
`shuffled` swaps 40 subtypes' classes at random, and `random` swaps all of them.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from subtype_shift.data.sources.cifar100 import SUBTYPES, SUPERTYPE_OF
from subtype_shift.locations import PROJECT
from subtype_shift.study import Study
from subtype_shift.study.dataset import Dataset
from subtype_shift.training.features import Evaluator
from subtype_shift.training.machine import ANY_MACHINE
from subtype_shift.training.models import network_for

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", type=Path)
parser.add_argument("--runs-dir", type=Path)
parser.add_argument("names", nargs="*", default=["clustered", "shuffled", "random"])
arguments = parser.parse_args()
usual = np.unique([SUPERTYPE_OF[name] for name in SUBTYPES], return_inverse=True)[1]


def shuffled(count: int) -> np.ndarray:
    generator, groups = np.random.default_rng(0), usual.copy()
    moved = generator.choice(len(groups), count, replace=False)
    groups[moved] = generator.permutation(groups[moved])
    return groups


def clustered() -> np.ndarray:
    """The best of 200 starts of k-means with clusters of exactly five."""
    (study,) = Study(data=arguments.data, runs_dir=arguments.runs_dir).control("opinion")
    catalog, model = Dataset(study).catalog, network_for(study.specs[0], 2, download=True)
    train = catalog.table.query("pool == 'train'")
    with Evaluator(model.eval(), catalog, study.store, ANY_MACHINE.cache(study.store)) as evaluator:
        features = pd.DataFrame(np.asarray(evaluator.features(train)))
    means = features.groupby(train["subtype"].to_numpy()).mean().loc[SUBTYPES]
    points = (means - means.mean()).to_numpy()
    points = points / np.linalg.norm(points, axis=1, keepdims=True)
    generator, found = np.random.default_rng(0), []
    for _ in range(200):
        groups = generator.permutation(usual)
        for _ in range(20):
            closeness = points @ pd.DataFrame(points).groupby(groups).mean().to_numpy().T
            groups = linear_sum_assignment(closeness.repeat(5, axis=1), maximize=True)[1] // 5
        found.append((np.square(pd.DataFrame(points).groupby(groups).mean()).sum().sum(), groups))
    return max(found, key=lambda pair: pair[0])[1]


MAKERS = {"clustered": clustered, "shuffled": lambda: shuffled(40), "random": lambda: shuffled(100)}
for name in arguments.names:
    classes = [f"class_{group:02}" for group in MAKERS[name]()]
    grouping = pd.DataFrame({"subtype": SUBTYPES, "supertype": classes})
    path = PROJECT / "params" / "groupings" / f"{name}.csv"
    grouping.sort_values(["supertype", "subtype"]).to_csv(path, index=False)
