"""3 x 3 convolution by minimal filtering (Lavin and Gray 2016), for small maps on a CPU.

Most of a 32 px network's time goes on small maps, which PyTorch's CPU kernels convolve
directly. Moving to a basis in which convolution is an elementwise product needs a quarter of the
multiplications, and every step is a matrix product that autograd already differentiates.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

# On larger maps, or with fewer channels, the transforms cost more than they save.
MAP_SIZES = (2, 4, 8, 12)
MIN_CHANNELS = 64


@cache
def _transforms(size: int) -> tuple[Tensor, Tensor, Tensor]:
    """Matrices such that, along one axis, output = back @ ((into @ input) * (kernel @ taps))."""
    if size == 2:  # zero padding leaves a 2 x 2 Toeplitz product: three multiplications
        into = np.array([[1, 1], [0, 1], [1, 0]])
        kernel = np.array([[0, 1, 0], [0, -1, 1], [1, -1, 0]])
        back = np.array([[1, 1, 0], [1, 0, 1]])
    else:  # overlapping tiles of six inputs give four outputs each
        tiles = size // 4
        padded, tiled = np.zeros((6, tiles, size + 2)), np.zeros((size, 6, tiles))
        for tile in range(tiles):
            padded[:, tile, 4 * tile : 4 * tile + 6] = np.linalg.inv(_evaluation(6)).T
            tiled[4 * tile : 4 * tile + 4, :, tile] = _evaluation(4).T
        into, back = padded[..., 1:-1].reshape(-1, size), tiled.reshape(size, -1)
        kernel = _evaluation(3)
    with torch.inference_mode(False):  # cached tensors must stay usable for training
        return _float32(into), _float32(kernel), _float32(back)


def _evaluation(coefficients: int) -> np.ndarray:
    """Evaluates a polynomial at five points that keep rounding small, and at infinity."""
    finite = np.vander([0, 1, -1, 2, -0.5], coefficients, increasing=True)
    return np.vstack([finite, np.eye(coefficients)[-1]])


def _float32(matrix: np.ndarray) -> Tensor:
    return torch.tensor(matrix, dtype=torch.float32).contiguous()


def winograd_conv2d(images: Tensor, weight: Tensor) -> Tensor:
    """`conv2d(images, weight, padding=1)` for square maps of a size in `MAP_SIZES`."""
    batch, channels, size, _ = images.shape
    filters = len(weight)
    into, kernel, back = _transforms(size)
    points, side = len(kernel), len(into)
    tiles = side // points
    maps = images.permute(2, 3, 0, 1)
    taps = torch.kron(kernel, kernel) @ weight.permute(2, 3, 0, 1).reshape(9, -1)
    taps = taps.view(points, 1, points, filters, channels).expand(-1, tiles, -1, -1, -1)
    taps = taps.reshape(-1, filters, channels)
    if tiles == 1:  # both axes in one product
        maps = torch.kron(into, into) @ maps.reshape(size * size, -1)
        maps = torch.bmm(maps.view(-1, batch, channels), taps.mT)
        maps = torch.kron(back, back) @ maps.view(side * side, -1)
    else:
        maps = (into @ maps.reshape(size, -1)).view(side, size, -1)
        maps = torch.bmm(into.expand(side, -1, -1), maps)
        maps = torch.bmm(maps.view(-1, tiles * batch, channels), taps.mT)
        maps = torch.bmm(back.expand(side, -1, -1), maps.view(side, side, -1))
        maps = back @ maps.view(side, -1)
    maps = maps.view(size, size, batch, filters).permute(2, 3, 0, 1)
    return maps.contiguous(memory_format=torch.channels_last)


class WinogradConv2d(nn.Conv2d):
    """A padded 3 x 3 `Conv2d` with the same weights, using Winograd's method on small maps."""

    map_sizes: tuple[int, ...]

    def forward(self, images: Tensor) -> Tensor:
        height, width = images.shape[-2:]
        if not (images.is_cpu and height == width and height in self.map_sizes):
            return super().forward(images)
        output = winograd_conv2d(images, self.weight)
        return output if self.bias is None else output + self.bias[:, None, None]


def faster_map_sizes(dtype: torch.dtype) -> tuple[int, ...]:
    """The sizes at which the method beats direct convolution on this processor."""
    if dtype == torch.bfloat16:  # the larger transforms would multiply its rounding error by nine
        return (2,)
    # AVX-512 makes direct convolution up to twice as fast, and this method hardly faster.
    return (2, 4) if torch.backends.cpu.get_cpu_capability() == "AVX512" else MAP_SIZES


def use_winograd(model: nn.Module, dtype: torch.dtype) -> None:
    """Switch every suitable convolution over in place. The state dict does not change."""
    for layer in model.modules():
        if type(layer) is nn.Conv2d and layer.in_channels >= MIN_CHANNELS:
            shape = (layer.kernel_size, layer.stride, layer.padding, layer.dilation, layer.groups)
            if shape == ((3, 3), (1, 1), (1, 1), (1, 1), 1) and layer.padding_mode == "zeros":
                layer.__class__ = WinogradConv2d
                vars(layer)["map_sizes"] = faster_map_sizes(dtype)
