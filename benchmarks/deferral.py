"""Whether the threshold of `audit --max-error` meets its target on the real unseen subtypes.

    python benchmarks/deferral.py                  # ResNet-9 on three splits, and CLINC150
    python benchmarks/deferral.py mine.yml         # each split seed and model of a study

Half of the inputs are unseen. All numbers are in percent. `said` is the share of answers that the
audit expects to keep. `oracle` is the most that any threshold keeps of the test rows, within the
target. `seen_val` is the error of a threshold that is tuned on those rows alone.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from subtype_shift import audit
from subtype_shift.predictions import Predictions
from subtype_shift.remedies.trainings import outputs
from subtype_shift.study import Study
from subtype_shift.study.parameters import read_parameter_file


def curve(*splits: Predictions) -> pd.DataFrame:
    """The share kept and its error, at each confidence. The splits weigh equally."""
    rows = pd.concat(
        pd.DataFrame({"kept": s.weights, "error": s.weights * ~s.correct}, s.confidence)
        for s in splits
    )
    sums = rows.groupby(level=0).sum()[::-1].cumsum()
    return pd.DataFrame({"kept": sums["kept"] / len(splits), "error": sums["error"] / sums["kept"]})


def trials(study: Study) -> Iterator[dict[str, object]]:
    (run,) = study.runs()
    val, *tested = outputs([run])
    for target in (0.05, 0.1, 0.2):
        result = audit(study, max_error=target, unseen_share=0.5)
        rule = result.to_dict()["deferral"]
        calibrator = result.findings.recommendation.fit(result.findings.deployed)
        true, tuned = curve(*map(calibrator, tested)), curve(calibrator(val))
        usual = tuned.index[tuned["error"] <= target].min()
        ours = true[true.index >= (np.inf if rule["threshold"] is None else rule["threshold"])]
        yield {
            "model": f"{run.title} on {run.source}",
            "target": 100 * target,
            "split": study.split_seed,
            "error": 100 * ours["error"].iloc[-1] if len(ours) else np.nan,
            "said": 100 * rule["kept"] if len(ours) else 0,
            "kept": 100 * ours["kept"].iloc[-1] if len(ours) else 0,
            "oracle": 100 * true["kept"][true["error"] <= target].max(),
            "seen_val": 100 * true["error"][true.index >= usual].iloc[-1],
        }


if __name__ == "__main__":
    given = [Study.from_values(read_parameter_file(Path(path))) for path in sys.argv[1:]]
    own = [r.varied(models=[model]) for each in given for r in each.repeats for model in r.models]
    text = [Study(benchmark="clinc150", models=model) for model in ("tf-idf", "minilm")]
    studies = own or [*Study().control("forecast_bases"), *text]
    table = pd.DataFrame(row for study in studies for row in trials(study))
    means = table.drop(columns="split").groupby(["model", "target"]).mean()
    print(table.round(1).to_string(index=False), "Means:", means.round(1).to_string(), sep="\n\n")
