"""Write the metrics of the leaderboard's runs, and the second opinion's ablation.

First train, into one store, with the commands that `--commands` prints.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd

from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.analysis.gaps import split_metrics
from subtype_shift.predictions import Predictions
from subtype_shift.remedies.comparison import Comparison
from subtype_shift.remedies.second_opinion import SecondOpinion
from subtype_shift.remedies.signals import signal_names
from subtype_shift.study import Study, controls

WEAK = {"opinion_backbone": "resnet18.a1_in1k", "backbone_size": 32}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--runs-dir", type=Path)
wanted = parser.add_mutually_exclusive_group(required=True)
wanted.add_argument("--commands", action="store_true")
wanted.add_argument("--out", type=Path)
arguments = parser.parse_args()
study = Study(runs_dir=arguments.runs_dir)
bases = controls.leaderboard_bases(study)


def without(*columns: int | slice) -> type[SecondOpinion]:
    """Its inputs are the network's log-odds, the backbone's, a constant and the novelty scores."""

    class Ablated(SecondOpinion):
        def _inputs(self, split: Predictions) -> np.ndarray:
            inputs = super()._inputs(split)
            for column in columns:
                inputs[:, column] = 0
            return inputs

    return Ablated


class EveryScore(SecondOpinion):
    _scores_of = staticmethod(signal_names)


SCORES = slice(3, None)
VARIANTS = {
    "Temperature scaling": Temperature,
    "Backbone's probability": without(0, SCORES),
    "+ the network's": without(SCORES),
    "+ two novelty scores (ours)": SecondOpinion,
    "+ six more scores": EveryScore,
    "Ours, less the backbone's probability": without(1),
}


def ablation(base: Study, variants: dict) -> list[dict[str, object]]:
    comparison, rows = Comparison(base), []
    val, *tested = comparison.tested["plain"]
    for name, kind in variants.items():
        fitted = kind.fit(val, folds=comparison.folds["plain"])
        seen, unseen = (split_metrics(fitted(split), names=["ece", "auroc"]) for split in tested)
        values = {"worse_ece": max(seen["ece"], unseen["ece"]), "auroc": unseen["auroc"]}
        values["backbone_accuracy"] = tested[0].weights @ tested[0].opinion.correct
        labels = {"inputs": name, "split_seed": base.split_seed}
        rows += [labels | {"metric": k, "value": float(v)} for k, v in values.items()]
    return rows


def measured(base: Study) -> pd.DataFrame:
    comparison = Comparison(base)
    if reasons := set(map(comparison.lacking, comparison.methods)) - {None}:
        raise SystemExit("\n".join(reasons))
    found = comparison.estimates(resamples=0, choice=True).assign(split_seed=base.split_seed)
    return found[["split_seed", "method", "metric", "split", "value"]]


if arguments.commands:
    weak = " ".join(f"-p {name} {value}" for name, value in WEAK.items())
    for base in bases:
        train = base.command("train", base.specs[0])
        print(f"{train} -p controls remedies,second_opinion")
        print(f"{train} -p controls second_opinion {weak}")
        print(f"TINY_IMAGENET=FOLDER {train} -p mixing example_remedies.outlier_exposure:mix")
else:
    rows = [
        row
        for each in (*study.control("forecast_bases"), *bases)
        for row in ablation(each, VARIANTS)
    ]
    weaker = {"Ours, with a weak backbone": SecondOpinion}
    rows += [row for base in bases for row in ablation(base.varied(**WEAK), weaker)]
    tables = {"estimates": pd.concat(map(measured, bases)), "ablation": pd.DataFrame(rows)}
    content = {"format_version": 1, "command": "python scripts/leaderboard.py --out FILE"}
    for name, frame in tables.items():
        content[name] = frame.round(5).astype(object).where(frame.notna(), None).to_dict("list")
    arguments.out.write_text(json.dumps(content) + "\n")
