"""From an image file to the square of RGB pixels that the cache keeps."""

import warnings

import numpy as np
from PIL import Image, ImageOps

from subtype_shift.data.stored_rows import Rows

# At 224 px the cache keeps a margin, which training crops from at random and evaluation cuts off.
STORED_SIZES = {32: 32, 64: 64, 224: 256}
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")  # told by content, not name
UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError)

# Photographs often have odd metadata, and their pixels are none the worse for it.
warnings.filterwarnings("ignore", ".*EXIF|Metadata Warning|Truncated File Read", module="PIL")


def decode(path: str, size: int) -> np.ndarray:
    """The upright image's central square, `size` px wide, with any transparency over white."""
    with Image.open(path, formats=FORMATS) as file:
        file.draft(None, (size, size))  # a large JPEG decodes much faster at a fraction of its size
        image = ImageOps.exif_transpose(file)
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey to white
        image = Image.fromarray((np.asarray(image) // 257).astype(np.uint8))
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    return np.asarray(ImageOps.fit(image.convert("RGB"), (size, size), Image.Resampling.BILINEAR))


def centre(shape: tuple[int, ...]) -> slice:
    """The rows, and the columns, of stored NHWC images that evaluation uses."""
    margin = (STORED_SIZES[224] - 224) // 2 if shape[1] == STORED_SIZES[224] else 0
    return slice(margin, shape[1] - margin)


def as_evaluated(images: Rows) -> np.ndarray:
    return np.asarray(images)[:, centre(images.shape), centre(images.shape)]
