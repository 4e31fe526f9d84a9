"""A run, or a study's folds, as a table that `audit` reads; and a run's log of new images."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from subtype_shift.data.sources.own_folders import images_below
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import SPLITS, Outputs, Predictions
from subtype_shift.remedies.trainings import seen_side, zero_step_of
from subtype_shift.runs import Run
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
        kind, given = "logit", split.logits.astype(np.result_type(split.logits, np.float32))
        if step := split.zero_step:  # the probabilities as they were imported, with their zeros
            kind, given = "prob", np.exp(given) * (given > np.log(0.75 * step))
        named = zip(split.classes, given.T, strict=True)
        scores = {f"score_{score}": values for score, values in split.scores.items()}
        columns = text | {f"{kind}_{c}": values for c, values in named} | scores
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
    subject: Run | Study, weights: str | None, for_logs: bool
) -> tuple[Checked, str, Predictions | None, str]:
    """Read a run's table; or that of a study's folds, or of its run if they are not trained.
    With `for_logs`, the folds offer a calibrator nothing that the run's logs would lack.

    Returns:
        The table; its title; with folds, the deployed model's answers on seen_val; and `weights`.
    """
    run, folds = (subject, []) if isinstance(subject, Run) else (only_run(subject), subject.folds())
    if not folds and not run.imported:
        _ = run.unseen  # which says what to do if it was trained on every subtype
    tables = [run_table(fold).assign(fold=number) for number, fold in enumerate(folds)]
    table = read_table(pd.concat(tables or [run_table(run)], join="inner"), keep=["fold"])
    if run.record.imported and run.record.imported.probabilities:
        splits = {k: replace(v, zero_step=zero_step_of(run)) for k, v in table.splits.items()}
        table = replace(table, kind="prob", splits=splits)
    title, val = f"{run.title} on {run.source}", None
    weights = weights or ("seen" if run.imported else "balanced")
    if isinstance(subject, Study) and folds:
        val, outputs = seen_side(subject, None if run.imported else subject.control("opinion")[0])
        # As `remedies` has them: in their order, with any second opinion.
        outputs = outputs if weights == "balanced" else table.folds
        if for_logs and not run.imported:
            val = replace(val, scores={}, opinion=None)
            outputs = [Outputs(*(replace(s, scores={}, opinion=None) for s in f)) for f in outputs]
        table, title = replace(table, folds=outputs), f"The folds of {title}"
    elif isinstance(subject, Study) and not run.auxiliary:
        how = "Import a fold table" if run.imported else "Train with -p controls forecast"
        note = f"A forecast needs this model's cross-validation runs. {how}."
        table = replace(table, notes=[*table.notes, note])
    return table, title, val, weights
