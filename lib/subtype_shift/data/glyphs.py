"""A synthetic benchmark that needs no download: letters as supertypes, typefaces as subtypes."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFont

from subtype_shift.data.catalog import Catalog

LETTERS = "acefghkrsz"  # none is another's mirror image, so flips keep the label
# Fonts that come with matplotlib, and the code point at which each alphabet starts.
TYPEFACES = {
    "sans": ("DejaVuSans.ttf", ord("a")),
    "italic": ("DejaVuSerif-Italic.ttf", ord("a")),
    "capital": ("DejaVuSansMono-Bold.ttf", ord("A")),
    "fraktur": ("STIXGeneral.ttf", 0x1D51E),
    "outline": ("STIXGeneral.ttf", 0x1D552),
    "script": ("STIXGeneralBolIta.ttf", 0x1D4EA),
}
SUPERTYPE_OF = {f"{typeface}_{letter}": letter for letter in LETTERS for typeface in TYPEFACES}
IMAGES_PER_SUBTYPE = {"train": 160, "test": 80}
SIZE = 32


def glyphs_catalog() -> Catalog:
    generator = np.random.default_rng(0)
    rows, images = [], []
    for letter in LETTERS:
        for typeface in TYPEFACES:
            glyph, subtype = _draw(letter, typeface), f"{typeface}_{letter}"
            for pool, count in IMAGES_PER_SUBTYPE.items():
                rows += [(f"{subtype}-{pool}{i}", subtype, letter, pool) for i in range(count)]
                images += [_vary(glyph, generator) for _ in range(count)]
    table = pd.DataFrame(rows, columns=["source", "subtype", "supertype", "pool"])
    return Catalog(table, np.stack(images))


def _draw(letter: str, typeface: str) -> Image.Image:
    import matplotlib  # slow to import, and needed only for its fonts

    file, first = TYPEFACES[typeface]
    font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", file), 24)
    character = chr(first + ord(letter) - ord("a"))
    left, top, right, bottom = font.getbbox(character)
    glyph = Image.new("L", (SIZE, SIZE))
    corner = ((SIZE - left - right) / 2, (SIZE - top - bottom) / 2)
    ImageDraw.Draw(glyph).text(corner, character, fill=255, font=font)
    return glyph


def _vary(glyph: Image.Image, generator: np.random.Generator) -> np.ndarray:
    """Tilt and shift the glyph, colour it and its background, and add noise."""
    angle, across, down = generator.uniform(-1, 1, 3) * (20, 3, 3)
    moved = glyph.rotate(angle, Image.Resampling.BILINEAR, translate=(across, down))
    ink, paper = generator.uniform(0, 130, 3), generator.uniform(125, 255, 3)
    image = paper + (ink - paper) * np.asarray(moved)[..., None] / 255
    return (image + generator.normal(0, 25, (SIZE, SIZE, 1))).clip(0, 255).astype(np.uint8)
