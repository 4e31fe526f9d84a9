"""Combining several models' answers on the same inputs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import entr, logsumexp

from subtype_shift.predictions import Predictions


def ensemble(members: Sequence[Predictions]) -> Predictions:
    """Average the members' probabilities, with their `disagreement` as a novelty score.

    That is the entropy of the mean minus the mean entropy. The mean log-partition is put back
    into the logits, so that the energy score is the members' mean.
    """
    each = np.stack([member.log_probabilities for member in members])
    mean = logsumexp(each, axis=0) - np.log(len(members))
    disagreement = entr(np.exp(mean)).sum(axis=1) - entr(np.exp(each)).sum(axis=2).mean(axis=0)
    offset = np.mean([logsumexp(m.logits.astype(np.float64), axis=1) for m in members], axis=0)
    return replace(members[0], logits=mean + offset[:, None], scores={"disagreement": disagreement})
