"""Measure on CLINC150 how the gaps shrink as more subtypes are seen, and save the estimates.

The sweep trains on k = 1 to 12 intents of each domain, with the same number of sentences each time.
The forecasts test the √(m/n) correction: each is made by cross-validation over n seen intents of
each domain, and is saved beside the true gap on all the other intents. As many further splits
get only the forecasts, to confirm an interval that was designed on the first ones.
"""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from clinc150 import MODELS, intent_places, model_and_inputs, read_sentences, split_rows
from sklearn.base import BaseEstimator
from train_and_import import folds_table, outputs_table, parser_for

from subtype_shift.analysis.gaps import compare
from subtype_shift.predictions import Predictions
from subtype_shift.remedies.stand_ins import Outputs, forecast

INTENTS, MOST_SEEN = 15, 12  # of a domain; the sweep's unseen intents are the last three
BUDGET = 96  # the sweep's training sentences for each domain. One intent has about 100.
FORECAST_SEEN = (3, 6, 9, 12)  # each of the three folds then trains on m = 2n/3 intents
GAPS = ["accuracy", "confidence", "calibration"]


def as_outputs(table: pd.DataFrame) -> Outputs:
    """Turn a table of one model's `logit_` or `prob_` columns into its three `Predictions`."""
    with np.errstate(divide="ignore"):
        logits = table.filter(like="logit_").join(np.log(table.filter(like="prob_")))
    classes = [column.split("_", 1)[1] for column in logits]
    labels, subtypes = table["label"].map(classes.index), table["subtype"].to_numpy(str)
    everything = Predictions(logits.to_numpy(), labels.to_numpy(), subtypes, classes)
    splits = "seen_val", "test_seen", "test_unseen"
    return Outputs(*(everything.select((table["split"] == name).to_numpy()) for name in splits))


def true_gaps(estimator: BaseEstimator, inputs: np.ndarray, rows: pd.DataFrame) -> dict[str, float]:
    """Train, and measure the three gaps and the overconfidence on unseen intents."""
    _, seen, unseen = as_outputs(outputs_table(estimator, inputs[rows.index], rows))
    found = compare(seen, unseen, resamples=0)["value"]
    overconfidence = found["test_unseen", "confidence"] - found["test_unseen", "accuracy"]
    return {**found["gaps"][GAPS], "overconfidence": overconfidence}


def within_budget(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Keep `BUDGET` training sentences of each domain, taken from its intents in turn."""
    train = rows.query("split == 'train'").sample(frac=1, random_state=seed)
    in_turn = train.iloc[np.argsort(train.groupby("subtype").cumcount(), kind="stable")]
    return pd.concat([in_turn.groupby("label").head(BUDGET), rows.query("split != 'train'")])


def sweep(
    estimator: BaseEstimator, inputs: np.ndarray, sentences: pd.DataFrame, seed: int
) -> Iterator[dict]:
    """Each seen set contains the one before it, and the unseen set stays the same."""
    place = intent_places(sentences, seed)
    for k in range(1, MOST_SEEN + 1):
        rows = within_budget(split_rows(sentences, place < k, place >= MOST_SEEN), seed)
        yield {"k": k, **true_gaps(estimator, inputs, rows)}


def forecasts(
    estimator: BaseEstimator, inputs: np.ndarray, sentences: pd.DataFrame, seed: int
) -> Iterator[dict]:
    """As in real use, these models train on every training sentence of their intents."""
    place = intent_places(sentences, seed)
    for n in FORECAST_SEEN:
        rows = split_rows(sentences, place < n, place >= n)
        table = folds_table(estimator, inputs[rows.index], rows)
        folds = [as_outputs(fold) for _, fold in table.groupby("fold")]
        predicted = forecast(folds, resamples=200, new_per_class=INTENTS - n)
        truth = true_gaps(estimator, inputs, rows)
        for gap in GAPS:
            yield {"n": n, "metric": gap, **predicted.loc[gap], "truth": truth[gap]}


def main(argv: list[str] | None = None) -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--splits", type=int, default=10, help="how many split seeds, from 0")
    parser.add_argument("--out", type=Path, required=True, help="the JSON file to write")
    arguments = parser.parse_args(argv)
    arguments.out.parent.mkdir(parents=True, exist_ok=True)

    sentences = read_sentences(arguments.data)
    first, further = range(arguments.splits), range(arguments.splits, 2 * arguments.splits)
    plan = [
        ("sweep", sweep, first),
        ("forecasts", forecasts, first),
        ("confirmation", forecasts, further),
    ]
    found: dict[str, list[dict]] = {table: [] for table, *_ in plan}
    for name in arguments.models:
        estimator, inputs = model_and_inputs(name, sentences)
        for table, experiment, seeds in plan:
            for seed in seeds:
                for row in experiment(estimator, inputs, sentences, seed):
                    found[table].append({"model": name, "split_seed": seed, **row})
                print(f"Finished the {table} of {name} on split {seed}", flush=True)
    command = (
        f"python examples/diversity_law.py --models {' '.join(arguments.models)} "
        f"--splits {arguments.splits} --out FILE"
    )
    columns = {name: pd.DataFrame(rows).round(5).to_dict("list") for name, rows in found.items()}
    content = {"format_version": 1, "command": command, **columns}
    arguments.out.write_text(json.dumps(content, indent=1) + "\n")


if __name__ == "__main__":
    main()
