"""Reading and checking a table of model outputs, from files or from memory.

The `from_*` modules turn each format into chunks of `Columns`. `rows.check_rows` checks a chunk or
a whole table alike, and `checking.check` divides a whole table into its splits.
"""

from subtype_shift.tables.checking import Checked
from subtype_shift.tables.rows import CheckedRows
from subtype_shift.tables.sources import Source, class_names, source_paths, table_argument
from subtype_shift.tables.table import (
    read_chunks,
    read_folds,
    read_outputs,
    read_reference,
    read_table,
)

__all__ = [
    "Checked",
    "CheckedRows",
    "Source",
    "class_names",
    "read_chunks",
    "read_folds",
    "read_outputs",
    "read_reference",
    "read_table",
    "source_paths",
    "table_argument",
]
