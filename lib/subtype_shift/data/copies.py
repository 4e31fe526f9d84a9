"""Recognising copies of an image by their decoded pixels, whatever file they are saved in."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pandas as pd
from platformdirs import user_cache_path
from tqdm import tqdm

from subtype_shift import files
from subtype_shift.data.decoding import UnreadableImageError, open_rgb
from subtype_shift.locations import usable_cores


def image_digests(paths: pd.Series, root: Path) -> pd.DataFrame:
    """Return the columns `file` and `pixels`: digests of each file's bytes and of its image.

    Decoding is slow, so the pixel digests of the dataset at `root` are kept in the user's cache
    folder. An unreadable file counts as an image of its own, for the image cache to report.
    """
    cache = user_cache_path("subtype-shift") / f"pixels-{files.digest(str(root))[:10]}.json"
    known: dict[str, str] = {}
    with suppress(*files.DECODING_ERRORS):
        known = files.read_json(cache)

    def digests(path: str) -> tuple[str, str]:
        file = _file_digest(path)
        return file, known.get(file) or _pixel_digest(path) or file

    with ThreadPoolExecutor(usable_cores()) as pool:
        rows = list(tqdm(pool.map(digests, paths), "finding copies", len(paths), delay=2))
    if new := {file: pixels for file, pixels in rows if file not in known and pixels != file}:
        with suppress(OSError):  # on a read-only home folder, the images are decoded again
            files.write_json(cache, known | new)
    return pd.DataFrame(rows, paths.index, ["file", "pixels"])


def _file_digest(path: str) -> str:
    content = b""
    with suppress(OSError):
        content = Path(path).read_bytes()
    return hashlib.sha256(content or os.fsencode(path)).hexdigest()[:16]


def _pixel_digest(path: str) -> str | None:
    try:
        image = open_rgb(path)
    except UnreadableImageError:
        return None
    return hashlib.sha256(str(image.size).encode() + image.tobytes()).hexdigest()[:16]
