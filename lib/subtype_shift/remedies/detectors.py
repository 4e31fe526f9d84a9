"""Feature-based scores for unseen subtypes of known classes. Higher is more novel."""

from collections.abc import Callable

import numpy as np

from subtype_shift.analysis.novelty import Mahalanobis, blocks
from subtype_shift.data.stored_rows import Rows

NEIGHBOUR, MOST_STORED = 10, 30_000
Score = Callable[[Rows], np.ndarray]


def nearest_neighbours(train: Rows) -> Score:
    """Return a function that scores features by their cosine distance to the tenth nearest row of
    `train` (Sun et al. 2022). A large training set is thinned evenly."""
    bank = _directions(np.asarray(train[:: 1 + (len(train) - 1) // MOST_STORED]))
    place = min(NEIGHBOUR, len(bank))

    def score(features: Rows) -> np.ndarray:
        parts = (
            part
            for _, block in blocks(features)
            for part in np.array_split(block, 1 + len(block) // 500)
        )
        return np.concatenate(
            [1 - np.partition(_directions(p) @ bank.T, -place)[:, -place] for p in parts]
        )

    return score


def _directions(features: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(features, axis=1, keepdims=True)
    return (features / np.where(lengths > 0, lengths, 1)).astype(np.float32)


def relative_mahalanobis(train: Rows, labels: np.ndarray) -> Score:
    """A function that scores features by their distance to the nearest class, minus that to all
    of `train` (Ren et al. 2021)."""
    near, background = Mahalanobis.fit(train, labels), Mahalanobis.fit(train, np.zeros(len(train)))
    return lambda features: near.score(features) - background.score(features)
