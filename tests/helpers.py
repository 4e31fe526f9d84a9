import numpy as np
import pandas as pd
from scipy.special import softmax

from subtype_shift.predictions import Predictions


def predictions(logits, labels, subtypes=None):
    logits = np.asarray(logits)
    classes = [f"class{index}" for index in range(logits.shape[1])]
    return Predictions(logits, labels, labels if subtypes is None else subtypes, classes)


def random_predictions(seed, rows=300, classes=4, skill=2.0, scale=2.0):
    """Unbalanced classes, with three subtypes in each."""
    generator = np.random.default_rng(seed)
    shares = np.arange(1, classes + 1)
    labels = generator.choice(classes, rows, p=shares / shares.sum())
    logits = scale * (generator.normal(size=(rows, classes)) + skill * np.eye(classes)[labels])
    return predictions(logits, labels, labels * 3 + generator.integers(3, size=rows))


def rotated(top_logit, right, out_of):
    """Logits (top, 0, 0) over each of three classes, with the top class right so many times."""
    tops = np.repeat(np.arange(3), out_of)
    wrong = np.tile(np.arange(out_of) >= right, 3)
    return predictions(top_logit * np.eye(3)[tops], (tops + wrong) % 3)


def audit_table(classes=("cat", "dog", "fish"), skill=2.0, unseen_skill=0.3):
    """Three seen and two unseen subtypes of each class, with classes of different sizes."""
    generator, parts = np.random.default_rng(0), []
    for split, kinds in {"seen_val": "012", "test_seen": "012", "test_unseen": "34"}.items():
        for place, label in enumerate(classes):
            count, lead = 60 + 6 * (place % 3), unseen_skill if split == "test_unseen" else skill
            logits = 3 * (
                generator.normal(size=(count, len(classes))) + lead * np.eye(len(classes))[place]
            )
            text = {
                "split": split,
                "label": label,
                "subtype": [label + kinds[n % len(kinds)] for n in range(count)],
            }
            parts.append(
                pd.DataFrame(
                    text | {f"logit_{c}": v for c, v in zip(classes, logits.T, strict=True)}
                )
            )
    return pd.concat(parts, ignore_index=True)


def logits_of(table):
    return table.filter(regex="^(logit|prob)_").to_numpy(copy=True)


def with_probabilities(table, decimals=20):
    table = table.rename(columns=lambda name: name.replace("logit_", "prob_"))
    table[table.filter(regex="^prob_").columns] = softmax(logits_of(table), axis=1).round(decimals)
    return table
