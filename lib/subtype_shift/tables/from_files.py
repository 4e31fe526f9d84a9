"""A table from a file, a chunk of rows at a time."""

import math
import zipfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.tables.columns import Columns, Header, Request, by_position, check_size
from subtype_shift.tables.delimited import DECOMPRESSORS, is_workbook
from subtype_shift.tables.from_memory import from_arrays
from subtype_shift.tables.from_text import arrow_cells, read_delimited, read_json_lines

NOT_READ = {".xls", ".ods", ".pkl", ".pickle", ".pt", ".pth", ".npy", ".zst", ".tar", ".h5"}
JSON_LINES = {".jsonl", ".ndjson", ".json"}
PARQUET_CHUNK_CELLS = 4_000_000


def read_file(path: Path, request: Request) -> Iterator[Columns]:
    if not path.is_file():
        raise SubtypeShiftError("It is a folder." if path.is_dir() else "There is no such file.")
    compressed = path.suffix.lower() in DECOMPRESSORS
    suffix = Path(path.stem if compressed else path).suffix.lower()
    if suffix in NOT_READ:
        raise SubtypeShiftError(
            f"A {suffix} file is not read. Save it as CSV, Parquet, Feather, JSON Lines, xlsx "
            "or NPZ."
        )
    with path.open("rb") as file:
        start = file.read(6)
    binary = {b"PAR1": _read_parquet, b"ARROW1": _read_feather}
    if not compressed and not is_workbook(path):
        binary[b"PK\x03\x04"] = _read_npz
    text = read_json_lines if suffix in JSON_LINES else read_delimited
    reader = next((read for mark, read in binary.items() if start.startswith(mark)), text)
    rows = 0
    for chunk in reader(path, request):
        rows += len(chunk.values)
        if len(chunk.values):
            yield chunk
    if not rows:
        raise SubtypeShiftError("There are no rows.")


def _read_parquet(path: Path, request: Request) -> Iterator[Columns]:
    # With these options Arrow holds a page of each column, not a whole row group or the file.
    with pq.ParquetFile(path, pre_buffer=False, buffer_size=2**16) as file:
        names = file.schema_arrow.names
        header = Header(names, request)
        used = [names[place] for place in (*header.text.values(), *header.numeric_places)]
        lists = any("" in group for group in header.numeric.values())  # of unknown length
        size = max(1, PARQUET_CHUNK_CELLS // (1000 if lists else len(used)))
        rows = file.metadata.num_rows
        if request.whole and not lists and rows > size:
            check_size(rows, len(header.numeric_places))
            # A chunk of rows needs a page of every column: several times a wide table's own size.
            yield header.columns(
                lambda place: arrow_cells(file.read([names[place]]), names, place),
                by_position(0),
                rows,
            )
        else:
            yield from _from_batches(file.iter_batches(size, columns=used), header, names, rows)


def _read_feather(path: Path, request: Request) -> Iterator[Columns]:
    with pa.OSFile(str(path)) as source, pa.ipc.open_file(source) as file:
        batches = map(file.get_batch, range(file.num_record_batches))
        yield from _from_batches(batches, Header(file.schema.names, request), file.schema.names)


def _from_batches(
    batches: Iterable[pa.RecordBatch], header: Header, names: list[str], rows_in_file: int = 0
) -> Iterator[Columns]:
    """`names` are the file's columns, of which the batches need only those that are used."""
    first = 0
    for batch in filter(len, batches):
        yield header.columns(partial(arrow_cells, batch, names), by_position(first), rows_in_file)
        first += len(batch)


def _read_npz(path: Path, request: Request) -> Iterator[Columns]:
    """NumPy loads an array whole, so the arrays' sizes are checked first."""
    with zipfile.ZipFile(path) as archive:
        numbers = 0
        for member in archive.namelist():
            shape, dtype = _array_header(archive, member)
            if dtype.hasobject:
                raise SubtypeShiftError(
                    f"{member.removesuffix('.npy')!r} holds Python objects, which only unpickling "
                    "could load. Save it with .astype(str)."
                )
            # Text counts too, at a number for every 16 characters.
            numbers += math.prod(shape) * (dtype.itemsize // 64 if dtype.kind in "SUV" else 1)
            if shape and shape[0]:
                check_size(shape[0], numbers // shape[0])
    with np.load(path, allow_pickle=False) as arrays:
        yield from_arrays(dict(arrays), request)


def _array_header(archive: zipfile.ZipFile, member: str) -> tuple[tuple[int, ...], np.dtype]:
    with archive.open(member) as file:
        formats = np.lib.format
        first = formats.read_magic(file) == (1, 0)
        shape, _, dtype = (
            formats.read_array_header_1_0 if first else formats.read_array_header_2_0
        )(file)
    return shape, dtype
