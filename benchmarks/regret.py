"""How far the recommended calibrator falls short of the best one on the real unseen subtypes.

    python benchmarks/regret.py                    # the shipped runs that have folds
    python benchmarks/regret.py mine.yml           # each split seed and model of a study

Regret is in points of expected ECE. `gain` is over leaving the model alone.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from subtype_shift.analysis.gaps import split_metrics
from subtype_shift.remedies.choosing import recommend
from subtype_shift.remedies.trainings import outputs
from subtype_shift.study import Study
from subtype_shift.study.parameters import read_parameter_file


def shipped() -> list[Study]:
    networks = Study().control("forecast_bases")
    return [
        *networks,
        *(network.control("opinion")[0] for network in networks),
        *Study(models=["resnet9_fast"], split_seeds=[3, 4, 5]).repeats,
        Study().on_each_benchmark()[1].control("remedy_base")[0],
        *(Study(benchmark="clinc150", models=model) for model in ("tf-idf", "minilm")),
        Study(benchmark="nsl-kdd", models="boosting"),
    ]


def regrets(study: Study) -> Iterator[dict[str, object]]:
    (run,), folds = study.runs(), [outputs([fold]) for fold in study.folds()]
    val, *tested = outputs([run])
    for share in (0.1, 0.5, 0.9):
        choice, true = recommend(folds, share, reference=val), {}
        for name in choice.fits:
            splits = map(choice.fit(val, name), tested)
            ece = np.array([split_metrics(split, names=["ece"])["ece"] for split in splits])
            true[name] = 100 * np.sqrt([1 - share, share] @ ece**2)
        yield {
            "run": f"{run.title} on {run.source}, split {study.split_seed}",
            "share": share,
            "recommended": choice.name,
            "regret": true[choice.name] - min(true.values()),
            "gain": true["none"] - true[choice.name],
        }


if __name__ == "__main__":
    given = [Study.from_values(read_parameter_file(Path(path))) for path in sys.argv[1:]]
    own = [r.varied(models=[model]) for each in given for r in each.repeats for model in r.models]
    rows = [row for study in own or shipped() if study.folds() for row in regrets(study)]
    print(pd.DataFrame(rows).round(1).to_string(index=False))
