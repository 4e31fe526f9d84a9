"""Combining several models' answers on the same inputs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import entr, logsumexp

from subtype_shift.predictions import Predictions


def ensemble(members: Sequence[Predictions]) -> Predictions:
    """Average several models' `Predictions`, and add their `disagreement` as a novelty score.

    Disagreement is the entropy of the mean probabilities minus the mean entropy. The result's
    energy score is the mean of the members' energy scores.
    """
    each = np.stack([member.log_probabilities for member in members])
    mean = logsumexp(each, axis=0) - np.log(len(members))
    disagreement = entr(np.exp(mean)).sum(axis=1) - entr(np.exp(each)).sum(axis=2).mean(axis=0)
    offset = np.mean([logsumexp(m.logits.astype(np.float64), axis=1) for m in members], axis=0)
    return replace(members[0], logits=mean + offset[:, None], scores={"disagreement": disagreement})
