"""Muon (Jordan et al. 2024) for a network's convolutions, with SGD for its other parameters.

A kernel's momentum, read as a matrix with a row for each filter, is made nearly orthogonal before
it is applied. Rare directions then move as fast as common ones, and training needs fewer epochs.

`torch.optim.Muon` refuses kernels, which are not matrices, and always multiplies in bfloat16, which
is slow on a processor that has no units for it.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

MOMENTUM = 0.9
KERNEL_RATE = 0.125  # as a share of the learning rate
# Jordan's polynomial, which pushes every singular value in (0, 1] towards one.
LINEAR, CUBIC, QUINTIC = 3.4445, -4.7750, 2.0315
ITERATIONS = 3


def orthogonalised(matrix: Tensor, dtype: torch.dtype) -> Tensor:
    """The same singular vectors with singular values near one, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:  # the smaller Gram matrix is cheaper
        return orthogonalised(matrix.T, dtype).T
    matrix = (matrix / matrix.norm().clamp(min=1e-12)).to(dtype)
    for _ in range(ITERATIONS):
        gram = matrix @ matrix.T
        factor = torch.addmm(gram, gram, gram, beta=CUBIC, alpha=QUINTIC)
        matrix = torch.addmm(matrix, factor, matrix, beta=LINEAR)
    return matrix


class Muon(torch.optim.SGD):
    """`dtype` is the precision of the orthogonalisation."""

    def __init__(
        self, parameters: Iterable[nn.Parameter], weight_decay: float, dtype: torch.dtype
    ) -> None:
        super().__init__(parameters, momentum=MOMENTUM, nesterov=True, weight_decay=weight_decay)
        self.dtype = dtype

    def step(self, closure: Any = None) -> Any:  # noqa: ANN401 (as its base class has it)
        loss = closure() if closure else None
        (group,) = self.param_groups
        for parameter in group["params"]:
            if parameter.ndim == 4 and parameter.grad is not None:
                self._move_kernel(parameter, parameter.grad, group["lr"], group["weight_decay"])
                parameter.grad = None  # so that SGD passes over it
        super().step()
        return loss

    @torch.no_grad()
    def _move_kernel(self, kernel: Tensor, gradient: Tensor, rate: float, decay: float) -> None:
        state = self.state[kernel]
        if not state:
            state["momentum_buffer"] = torch.zeros_like(kernel)
        momentum = state["momentum_buffer"].mul_(MOMENTUM).add_(gradient)
        # The order of the columns does not matter, and this one needs no copy in channels-last.
        direction = gradient.add(momentum, alpha=MOMENTUM).permute(0, 2, 3, 1)
        update = orthogonalised(direction.flatten(1), self.dtype).reshape(direction.shape)
        kernel.mul_(1 - rate * decay / (1 - MOMENTUM))  # as fast as it shrinks under SGD
        kernel.sub_(update.permute(0, 3, 1, 2), alpha=rate * KERNEL_RATE)
