"""What the example scripts share: finding a data file, and storing a classifier as a run."""

import argparse
import tempfile
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import fetch_file

from subtype_shift import cross_predict
from subtype_shift.cli import main as subtype_shift_command

Inputs = np.ndarray | pd.DataFrame  # with a row for each example


def data_file(folder: Path | None, source: str, name: str, sha256: str) -> Path:
    """Find a file in the user's folder. Without one, download it and verify its checksum."""
    if folder is None:
        return fetch_file(f"{source}/{quote(name)}", local_filename=name, sha256=sha256)
    if not (folder / name).is_file():
        raise SystemExit(f"error: {folder} has no file {name}. Check --data.")
    return folder / name


def parser_for(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, help="a folder with the files; default: download")
    return parser


def outputs_table(estimator: BaseEstimator, inputs: Inputs, rows: pd.DataFrame) -> pd.DataFrame:
    """Train on the rows whose `split` is "train", and return the others with their logits."""
    train = (rows["split"] == "train").to_numpy()
    model = clone(estimator).fit(inputs[train], rows["label"][train])
    scores = model.decision_function(inputs[~train])
    if scores.ndim == 1:  # with two classes, it gives only the second one's log-odds
        scores = np.column_stack([-scores, scores]) / 2
    logits = pd.DataFrame(scores, columns=model.classes_)
    names = rows.loc[~train, ["split", "label", "subtype"]].reset_index(drop=True)
    names["prediction"] = model.predict(inputs[~train])
    return names.join(logits.add_prefix("logit_"))


def folds_table(estimator: BaseEstimator, inputs: Inputs, rows: pd.DataFrame) -> pd.DataFrame:
    """Cross-validate over the subtypes of the training rows. No other row takes part."""
    train = (rows["split"] == "train").to_numpy()
    labels, subtypes = rows["label"][train], rows["subtype"][train]
    table = cross_predict(estimator, inputs[train], labels, subtypes, cv=3)
    return table.drop(columns="row")


def train_and_import(
    estimator: BaseEstimator, inputs: Inputs, rows: pd.DataFrame, options: list[str]
) -> None:
    """Give a model's outputs, and then its folds', to `subtype-shift import` with `options`."""
    with tempfile.TemporaryDirectory() as folder:
        for make_table in (outputs_table, folds_table):
            make_table(estimator, inputs, rows).to_parquet(path := f"{folder}/table.parquet")
            if status := subtype_shift_command(["import", path, *options]):
                raise SystemExit(status)
