"""How often our intervals hold the truth, in a simulated world where the truth is known."""

import numpy as np
import pandas as pd
from scipy.special import logit

from subtype_shift.analysis import BINS, resampling
from subtype_shift.analysis.gaps import measurer
from subtype_shift.predictions import Predictions

CONFIDENCE = (0.8, 1.0)  # drawn evenly, whatever the outcome
ACCURACY = 0.45  # every bin is overconfident, so the true ECE is mean confidence minus this


def simulated_split(
    generator: np.random.Generator, supertypes: int, subtypes: int, images: int, spread: float
) -> Predictions:
    """`subtypes` per supertype and `images` per subtype. Each subtype has its own accuracy, drawn
    from a beta distribution with mean `ACCURACY` and standard deviation `spread`."""
    strength = ACCURACY * (1 - ACCURACY) / spread**2 - 1
    skill = generator.beta(ACCURACY * strength, (1 - ACCURACY) * strength, supertypes * subtypes)
    subtype = np.repeat(np.arange(len(skill)), images)
    labels = subtype // subtypes
    wrong = generator.random(len(labels)) >= skill[subtype]
    logits = np.full((len(labels), supertypes), -np.log(supertypes - 1))
    top = logit(generator.uniform(*CONFIDENCE, len(labels)))
    logits[np.arange(len(labels)), (labels + wrong) % supertypes] = top
    return Predictions(logits, labels, subtype, [str(label) for label in range(supertypes)])


def interval_coverage(
    supertypes: int, subtypes: int, images: int, spread: float, trials: int, resamples: int = 100
) -> pd.DataFrame:
    """Count, for each `method` and `metric`, the share of trials (`value`) in which the 95%
    interval holds the true value."""
    generator = np.random.default_rng(0)
    truth = np.array([ACCURACY, np.mean(CONFIDENCE) - ACCURACY])
    rows = []
    for trial in range(trials):
        split = simulated_split(generator, supertypes, subtypes, images, spread)
        measure = measurer(split, ["accuracy", "ece"], BINS)
        errors = np.abs(list(measure(split.weights).values()) - truth)
        without_subtypes = Predictions(split.logits, split.labels, split.labels, split.classes)
        methods = {
            "Images only": (without_subtypes, True, np.inf),
            "Plain bootstrap of subtypes": (split, False, np.inf),
            "Ours": (split, True, resampling.degrees_of_freedom(split)),
        }
        for method, (sample, rescaled, freedom) in methods.items():
            replicates = resampling.replicates(measure, [sample], resamples, trial, rescaled)
            for metric, error, values in zip(("accuracy", "ece"), errors, replicates, strict=True):
                rows.append((method, metric, error <= resampling.margin(values, freedom)))
    hits = pd.DataFrame(rows, columns=["method", "metric", "value"])
    return hits.groupby(["method", "metric"], sort=False, as_index=False).mean()
