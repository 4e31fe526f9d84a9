"""`corrupt`: checks its arguments, then works through the batch in cache-sized chunks."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from numbers import Integral

import torch
from torch import Tensor

from subtype_shift.corruptions import blur, digital, noise, weather
from subtype_shift.corruptions.constants import (
    CONSTANTS,
    DETERMINISTIC,
    FAMILY_OF,
    NAMES,
    SEVERITIES,
    SIZES,
)
from subtype_shift.corruptions.draws import Draws, pixel_keys
from subtype_shift.corruptions.filters import to_bytes
from subtype_shift.errors import SubtypeShiftError, unknown

MODULES = {"noise": noise, "blur": blur, "weather": weather, "digital": digital}
FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    name: getattr(MODULES[family], name) for name, family in FAMILY_OF.items()
}
CPU_CHUNK_PIXELS, GPU_CHUNK_PIXELS = 1 << 18, 1 << 24
# These hold several padded copies at once, which fit a CPU's cache only in chunks half as large.
HALF_CHUNKS = ("defocus_blur", "glass_blur")


def corrupt(
    images: Tensor, name: str, severity: int, seed: int = 0, *, start: int | None = None
) -> Tensor:
    """Apply one ImageNet-C corruption to a batch, on the batch's device.

    Args:
        images: uint8, shaped (N, 3, S, S) with S one of 32, 64 and 224. It is left unchanged.
        name: one of `subtype_shift.CORRUPTIONS`.
        severity: 1 to 5.
        seed: the same seed gives the same result. Torch's global generator is not touched.
        start: the position of `images[0]` in its dataset. With it, an image's random draws depend
            on the seed and its position. Without it, they depend on the seed and its pixels.

    Returns:
        A new uint8 tensor of the same shape.
    """
    _check_images(images)
    _check_settings(name, severity, seed, 0 if start is None else start)
    (count, _, size, _), device = images.shape, images.device
    constants = CONSTANTS[name][size][severity - 1]
    chunk = (CPU_CHUNK_PIXELS if images.is_cpu else GPU_CHUNK_PIXELS) // size**2
    if name in HALF_CHUNKS:
        chunk //= 2
    first = int(start or 0)
    by_pixels = start is None and name not in DETERMINISTIC
    keys = pixel_keys(images) if by_pixels else range(first, first + count)

    def corrupted(part: Tensor, keys: Sequence[int]) -> Tensor:
        draws = Draws((int(seed), name, int(severity)), keys, device)
        return to_bytes(FUNCTIONS[name](part.contiguous(), draws, *constants))

    mixed = torch.is_autocast_enabled(kind := "cpu" if images.is_cpu else device.type)
    with torch.autocast(kind, enabled=False) if mixed else nullcontext():
        if 0 < count <= chunk and images.is_contiguous():
            return corrupted(images, keys).contiguous()
        output = torch.empty_like(images)
        for row in range(0, count, chunk):
            output[row : row + chunk] = corrupted(
                images[row : row + chunk], keys[row : row + chunk]
            )
    return output


def _check_images(images: object) -> None:
    if not isinstance(images, Tensor):
        raise SubtypeShiftError(
            f"images must be a torch.Tensor, not {type(images).__name__}. Use torch.as_tensor."
        )
    if images.dtype != torch.uint8:
        raise SubtypeShiftError(
            f"images must have dtype torch.uint8, not {images.dtype}. Corrupt before normalising."
        )
    if images.ndim != 4 or images.shape[1] != 3:
        raise SubtypeShiftError(
            f"images must have shape (N, 3, size, size), not {tuple(images.shape)}. "
            "For NHWC use .permute(0, 3, 1, 2), and for one image [None]."
        )
    height, width = images.shape[2:]
    if height != width or height not in SIZES:
        raise SubtypeShiftError(
            f"The image size {height} x {width} has no corruption constants. "
            "Resize and crop to a square of 32, 64 or 224 px first."
        )


def _check_settings(name: object, severity: object, seed: object, start: object) -> None:
    if name not in NAMES:
        raise SubtypeShiftError(unknown("corruption", str(name), NAMES))
    for label, value in {"severity": severity, "seed": seed, "start": start}.items():
        if isinstance(value, bool) or not isinstance(value, (int, Integral)):
            raise SubtypeShiftError(f"{label} must be a whole number, not {value!r}.")
    if severity not in SEVERITIES:
        raise SubtypeShiftError(f"Unknown severity {severity}. Choose from 1 to 5.")
