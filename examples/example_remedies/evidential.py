"""An evidential loss (Sensoy et al. 2018): the network gives a Dirichlet over class probabilities.

Its concentrations are exp(logits), so that its mean is the softmax that every metric reads.
"""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.distributions import Dirichlet, kl_divergence

PENALTY = 0.1  # on evidence for wrong classes


def loss(logits: Tensor, labels: Tensor) -> Tensor:
    alpha, true = logits.clamp(-10, 10).exp(), F.one_hot(labels, logits.shape[1]).bool()
    misfit = alpha.sum(1).log() - alpha[true].log()  # minus the log marginal likelihood
    misleading, flat = Dirichlet(alpha.masked_fill(true, 1)), Dirichlet(torch.ones_like(alpha))
    return (misfit + PENALTY * kl_divergence(misleading, flat)).mean()
