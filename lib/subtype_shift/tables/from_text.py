"""A table from CSV, TSV or a workbook, a chunk of rows at a time."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import batched, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from subtype_shift.errors import SubtypeShiftError
from subtype_shift.tables.cells import Cells
from subtype_shift.tables.columns import PREFIXED, UNNAMED, Columns, Header, Request
from subtype_shift.tables.delimited import (
    DECOMPRESSORS,
    Reading,
    Record,
    encoding_of,
    folded,
    is_workbook,
    readings,
    tidy,
)

TITLE_ROWS, CHUNK_CELLS, CHUNK_BYTES = 50, 200_000, 2**22


def read_delimited(path: Path, request: Request) -> Iterator[Columns]:
    """Arrow reads the rows while they are regular. Python's `csv`, which is slower but forgives
    more and knows line numbers, reads the rest."""
    candidates = readings(path)
    choice, skipped = _find_header(candidates, request, is_workbook(path))
    (_, names), *first = islice(candidates[choice](), skipped, skipped + 200)
    if not first:
        raise SubtypeShiftError("There are no rows under the header.")
    if all(len(cells) == len(names) + 1 and cells[-1].strip() for _, cells in first):
        names = ["", *names]  # R writes its index column without a name
    header, done, estimate = Header(names, request), 0, 0

    def records_from(row: int) -> Iterator[Record]:
        return islice(candidates[choice](), skipped + 1 + row, None)

    def line(start: int, row: int) -> str:
        return f"Line {next(records_from(start + row))[0]}"

    if not is_workbook(path):
        encoding = encoding_of(path)
        sample = "".join(choice.join(cells) + "\n" for _, cells in first).encode(encoding)
        # The estimate is given room to be wrong, since it can refuse the file.
        estimate = int(0.8 * path.stat().st_size * len(first) / len(sample))
        arrow_opens = path.suffix in (".gz", ".bz2") or path.suffix.lower() not in DECOMPRESSORS
        if encoding == "utf_8" and arrow_opens and names[-1].strip():
            with suppress(pa.ArrowInvalid):
                for batch in _regular_batches(path, choice, header, first):
                    cells = partial(arrow_cells, batch, batch.schema.names)
                    yield header.columns(cells, partial(line, done), estimate, typed=False)
                    done += len(batch)
                return
    for block in batched(whole_rows(records_from(done), names), max(1, CHUNK_CELLS // len(names))):
        columns = list(zip(*(cells for _, cells in block), strict=False))
        yield header.columns(columns.__getitem__, partial(line, done), estimate, typed=False)
        done += len(block)


def _find_header(
    candidates: Mapping[str, Reading], request: Request, sheets: bool
) -> tuple[str, int]:
    """The delimiter or sheet, and the row among the first few, with most of our column names."""
    found, fault = {}, SubtypeShiftError("It is empty, or is not a table.")
    for choice, read in candidates.items():
        try:
            for place, (_, cells) in enumerate(islice(read(), TITLE_ROWS)):
                named = sum(folded(cell) in request.text for cell in cells)
                numeric = sum(
                    bool(PREFIXED.fullmatch(tidy(c))) or folded(c) in UNNAMED for c in cells
                )
                found[choice, place] = bool(numeric) + named, numeric, -place, len(cells)
        except SubtypeShiftError as error:  # under the wrong delimiter, a field can run on
            fault = error
    if not found:
        raise fault
    best = max(found, key=found.__getitem__)
    for (other, _), score in found.items():
        if sheets and other != best[0] and score[1] and score[:2] == found[best][:2]:
            raise SubtypeShiftError(
                f"The sheets {best[0]!r} and {other!r} both hold a table. Save each as a file."
            )
    return best


def _regular_batches(
    path: Path, delimiter: str, header: Header, first: list[Record]
) -> Iterator[pa.RecordBatch]:
    """Raises ArrowInvalid at the first batch that Arrow and `csv` might not read alike."""
    numeric = set(header.numeric_places)
    types = {
        str(p): pa.float64() if p in numeric else pa.string() for p in range(len(header.names))
    }
    commas = any("," in cell for p, cell in enumerate(first[0][1]) if p in numeric)
    with pa.csv.open_csv(
        path,
        pa.csv.ReadOptions(
            use_threads=False,
            block_size=CHUNK_BYTES,
            skip_rows=first[0][0] - 1,
            column_names=list(types),
        ),
        pa.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
        pa.csv.ConvertOptions(
            column_types=types, null_values=[], decimal_point="," if commas else "."
        ),
    ) as reader:
        for batch in filter(len, reader):
            texts = (column.unique() for column in batch.columns if column.type == pa.string())
            if any(pc.any(pc.match_substring_regex(t, '^ +"|[\r\n]')).as_py() for t in texts):
                raise pa.ArrowInvalid("a quote after a space, or perhaps one that is left open")
            yield batch


def whole_rows(rows: Iterator[Record], names: list[str]) -> Iterator[Record]:
    """Empty cells at the end of a line do no harm. Any other difference in length is a fault."""
    width = max(place for place, name in enumerate(names) if name.strip()) + 1
    for line, cells in rows:
        if len(cells) != width and (len(cells) < width or any(map(str.strip, cells[width:]))):
            raise SubtypeShiftError(
                f"Line {line} has {len(cells)} fields, but the header has {width}. A name or a "
                "number that contains the separator must be in quotes."
            )
        yield line, cells


def arrow_cells(batch: pa.RecordBatch | pa.Table, names: list[str], place: int) -> Cells:
    """The column `names[place]`. Lists of equal length become a matrix."""
    column = batch[names[place]]
    if pa.types.is_floating(column.type):
        return column.to_numpy(zero_copy_only=False)
    lists = getattr(column.type, "value_field", None) and not column.null_count
    if lists and len(pc.list_value_length(column).unique()) == 1:
        return pc.list_flatten(column).to_numpy(zero_copy_only=False).reshape(len(column), -1)
    return column.to_pandas()
