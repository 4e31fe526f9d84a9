"""A run's predictions as a table that `audit` reads."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from subtype_shift import files
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.runs import Run
from subtype_shift.specs import SPLITS
from subtype_shift.tables.writing import SEPARATORS, spreadsheet_safe


def run_table(run: Run, features: Mapping[str, np.ndarray] | None = None) -> pd.DataFrame:
    """Make a table that `audit` reads, with a row for each validation and test image of a run.

    `features`, from `Study.features`, adds a column for each feature, and the rows of `train`.
    """
    frames = []
    for name in SPLITS if features else SPLITS[1:]:
        if not run.has_split(name) and (name == "train" or (name == "seen_val" and run.imported)):
            continue
        split = run.predictions(name)
        text = {
            "split": name,
            "label": np.array(split.classes)[split.labels],
            "subtype": split.subtypes,
        }
        logits = zip(split.classes, split.logits.astype(np.float32).T, strict=True)
        scores = {f"score_{score}": values for score, values in split.scores.items()}
        columns = text | {f"logit_{c}": values for c, values in logits} | scores
        if features:
            columns |= {f"feature_{n:04}": values for n, values in enumerate(features[name].T)}
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def write_table(table: pd.DataFrame, path: Path) -> None:
    """In the format that the path's extension names."""
    if (suffix := path.suffix.lower()) not in (*SEPARATORS, ".parquet", ".npz"):
        raise SubtypeShiftError(f"{path} should end in .csv, .tsv, .parquet or .npz.")
    text = [name for name in table.columns if not pd.api.types.is_numeric_dtype(table[name])]
    with files.atomic(path) as scratch, scratch.open("wb") as file:
        if suffix == ".parquet":
            table.to_parquet(file, index=False)
        elif suffix == ".npz":
            arrays = {n: table[n].to_numpy(str if n in text else None) for n in table.columns}
            np.savez_compressed(file, allow_pickle=False, **arrays)
        else:
            safe = spreadsheet_safe(table)
            safe.to_csv(file, sep=SEPARATORS[suffix], index=False, lineterminator="\n")
