"""From an image file to the square of RGB pixels that the cache keeps."""

import warnings
from contextlib import suppress

import numpy as np
from PIL import Image, ImageOps

from subtype_shift.data.stored_rows import Rows
from subtype_shift.errors import SubtypeShiftError

# At 224 px the cache keeps a margin, which training crops from at random and evaluation cuts off.
STORED_SIZES = {32: 32, 64: 64, 224: 256}
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")  # told by content, not name

# Photographs often have malformed metadata, which does not affect their pixels.
warnings.filterwarnings("ignore", ".*EXIF|Metadata Warning|Truncated File Read", module="PIL")


class UnreadableImageError(SubtypeShiftError):
    """An image file cannot be decoded. The message names the file and the cause."""


def decode(path: str, size: int) -> np.ndarray:
    """Return the image's central square, `size` px wide."""
    return np.asarray(ImageOps.fit(open_rgb(path, size), (size, size), Image.Resampling.BILINEAR))


def open_rgb(path: str, needed_size: int | None = None) -> Image.Image:
    """Return the image upright and in RGB, with any transparency over white.

    With `needed_size`, a large JPEG is decoded at a fraction of its size, which is much faster.
    """
    try:
        with Image.open(path, formats=FORMATS) as file:
            if needed_size:
                file.draft(None, (needed_size, needed_size))
            file.load()
            # It turns the pixels first, and then fails if any of the other tags is mistyped.
            with suppress(Exception):
                ImageOps.exif_transpose(file, in_place=True)
        image: Image.Image = file
        if image.mode.startswith("I"):  # Pillow would clip 16-bit grey to white
            image = Image.fromarray((np.asarray(image) // 257).astype(np.uint8))
        if image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        return image.convert("RGB")
    except Exception as error:  # on a malformed file, Pillow's parsers raise almost any type
        cause = str(error).replace(repr(path), "").strip() or type(error).__name__
        raise UnreadableImageError(f"{path}: {cause}") from None


def image_size(path: str) -> tuple[int, int] | None:
    """Read the width and height from the file's header. Decoding reports an unreadable file."""
    with suppress(Exception), Image.open(path, formats=FORMATS) as file:
        return file.size
    return None


def centre(shape: tuple[int, ...]) -> slice:
    """The rows, and the columns, of stored NHWC images that evaluation uses."""
    margin = (STORED_SIZES[224] - 224) // 2 if shape[1] == STORED_SIZES[224] else 0
    return slice(margin, shape[1] - margin)


def as_evaluated(images: Rows) -> np.ndarray:
    return np.asarray(images)[:, centre(images.shape), centre(images.shape)]
