"""Reading and checking a table of model outputs, from files or from memory."""

from subtype_shift.auditing.reading.arguments import class_names, table_argument
from subtype_shift.auditing.reading.checking import Checked
from subtype_shift.auditing.reading.table import Source, read_table, source_paths

__all__ = ["Checked", "Source", "class_names", "read_table", "source_paths", "table_argument"]
