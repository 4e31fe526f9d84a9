"""A run, or a study's folds, as a table that `audit` reads; and a run's log of new images."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from subtype_shift.data.sources.own_folders import images_below
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import Outputs, Predictions
from subtype_shift.remedies.trainings import seen_side
from subtype_shift.runs import Run
from subtype_shift.specs import SPLITS
from subtype_shift.study import Study
from subtype_shift.tables import Checked, read_table


def run_table(run: Run, features: Mapping[str, np.ndarray] | None = None) -> pd.DataFrame:
    """Make a table that `audit` reads, with a row for each validation and test image of a run.

    `features`, from `Study.features`, adds a column for each feature, and the rows of `train`.
    """
    frames = []
    for name in SPLITS if features else SPLITS[1:]:
        if not run.has_split(name) and (
            name == "train" or run.imported or name not in run.manifest.splits
        ):
            continue
        split = run.predictions(name) if name == "train" else run.with_detectors(name)
        classes = np.array(split.classes)
        text = {"split": name, "label": classes[split.labels], "subtype": split.subtypes}
        if np.array_equal(text["label"], split.subtypes) and run.imported:  # it had no such column
            del text["subtype"]
        widened = split.logits.astype(np.result_type(split.logits, np.float32))
        logits = zip(split.classes, widened.T, strict=True)
        scores = {f"score_{score}": values for score, values in split.scores.items()}
        columns = text | {f"logit_{c}": values for c, values in logits} | scores
        if run.seen.answers is not None:
            columns["prediction"] = classes[split.predicted]
        if features:
            columns |= _feature_columns(features[name])
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def _feature_columns(features: np.ndarray) -> dict[str, np.ndarray]:
    return {f"feature_{n:04}": values for n, values in enumerate(features.T)}


def image_log(run: Run, folder: Path, device: str) -> Iterator[pd.DataFrame]:
    """Yield, in blocks, the `path`, the logits and the features of each image below a folder."""
    if not folder.is_dir():
        raise SubtypeShiftError(f"{folder} is not a folder.")
    if not (paths := list(images_below(folder.resolve(), set()))):
        raise SubtypeShiftError(f"{folder} has no images.")
    from subtype_shift.training.pipeline import file_outputs  # loads torch

    for block, logits, features in file_outputs(run, paths, device):
        named = zip(run.seen.classes, logits.T, strict=True)
        columns = {"path": block} | {f"logit_{name}": values for name, values in named}
        yield pd.DataFrame(columns | _feature_columns(features))


def only_run(study: Study) -> Run:
    if len(study.repeats) > 1:
        raise SubtypeShiftError("A table holds one run. Choose it with -p seed and -p split_seed.")
    if len(runs := study.runs()) > 1:
        choices = " or ".join(f"-p models {run.spec.model}" for run in runs)
        raise SubtypeShiftError(f"A table holds one run. Choose it with {choices}.")
    return runs[0]


def read_runs(
    subject: Run | Study, weights: str, logits_only: bool
) -> tuple[Checked, str, Predictions | None]:
    """Read a run's table; or that of a study's folds, or of its run if they are not trained.
    With `logits_only`, the folds have nothing for a calibrator to use that a log would lack.

    Returns:
        The table, its title, and with folds, the deployed model's answers on seen_val.
    """
    run, folds = (subject, []) if isinstance(subject, Run) else (only_run(subject), subject.folds())
    tables = [run_table(fold).assign(fold=number) for number, fold in enumerate(folds)]
    table = read_table(pd.concat(tables or [run_table(run)], join="inner"), keep=["fold"])
    if run.record.imported and run.record.imported.probabilities:
        splits = {k: replace(v, zero_step=run.seen.zero_step) for k, v in table.splits.items()}
        table = replace(table, kind="prob", splits=splits)
    title = f"{run.title} on {run.source}"
    if isinstance(subject, Run) or run.auxiliary:
        return table, title, None
    if not folds:
        how = "Import a fold table" if run.imported else "Train with -p controls forecast"
        note = f"A forecast needs this model's cross-validation runs. {how}."
        return replace(table, notes=[*table.notes, note]), title, None
    val, outputs = seen_side(subject, None if run.imported else subject.control("opinion")[0])
    if weights == "balanced":  # as `remedies` has them: in their order, with any second opinion
        table = replace(table, folds=outputs)
    if logits_only:
        val = replace(val, scores={}, opinion=None)
        bare = [Outputs(*(replace(s, scores={}, opinion=None) for s in f)) for f in table.folds]
        table = replace(table, folds=bare)
    return table, f"The folds of {title}", val
