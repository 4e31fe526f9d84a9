"""The ways to name a table: in Python, and on the command line."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from subtype_shift.errors import SubtypeShiftError, unknown
from subtype_shift.predictions import SPLITS
from subtype_shift.tables.delimited import tidy
from subtype_shift.tables.name_lists import typed_names

File = str | os.PathLike[str]
Source = File | pd.DataFrame | Mapping[str, Any] | Sequence[File | tuple[str, File]]
# The split of a file, by which of these words are in its name. Any other mix is unclear.
SPLIT_WORDS = {"train", "val", "test", "seen", "unseen", "un", "not", "non", "never"}
SPLIT_OF_WORDS = {
    **dict.fromkeys(("train", "seen train"), "train"),
    **dict.fromkeys(("val", "seen val"), "seen_val"),
    **dict.fromkeys(("seen", "seen test"), "test_seen"),
    **dict.fromkeys(("unseen", "test unseen"), "test_unseen"),
}


class Part(NamedTuple):
    """One file, DataFrame or set of arrays, with the split that the caller says it holds."""

    content: Path | pd.DataFrame | Mapping[str, Any]
    split: str | None

    @property
    def name(self) -> str:
        """For messages. A table in memory needs none, unless it is one of several."""
        return str(self.content) if isinstance(self.content, Path) else self.split or ""


def parts_of(table: Source) -> list[Part]:
    whole = (str, os.PathLike, pd.DataFrame, Mapping)
    pairs: list[Any]
    if isinstance(table, Mapping) and table and all(isinstance(v, whole) for v in table.values()):
        pairs = list(table.items())
    elif isinstance(table, list | tuple) and table:
        pairs = [
            item if isinstance(item, tuple) and len(item) == 2 else (None, item) for item in table
        ]
    else:
        pairs = [(None, table)]
    parts = []
    for split, content in pairs:
        if not isinstance(content, whole):
            raise SubtypeShiftError(
                f"A table is a DataFrame or a path, not {type(content).__name__}. Pass arrays by "
                "name: audit(logits=..., labels=..., split=...)."
            )
        if split is not None and split_name(split) not in SPLITS:
            raise SubtypeShiftError(unknown("split", str(split), SPLITS))
        path = Path(content).expanduser() if isinstance(content, str | os.PathLike) else content
        parts.append(Part(path, split and split_name(split)))
    return parts


def source_paths(table: Source) -> list[Path]:
    """The files that `table` names."""
    return [part.content for part in parts_of(table) if isinstance(part.content, Path)]


def split_name(text: object) -> str:
    """In our spelling: `Test seen` becomes `test_seen`."""
    return "_".join(re.split(r"[\s_-]+", tidy(text).lower())).strip("_")


def split_of_file(path: Path) -> str | None:
    name = re.sub(r"valid(ation)?", "val", path.name.lower()).replace("training", "train")
    return SPLIT_OF_WORDS.get(" ".join(sorted(SPLIT_WORDS & set(re.findall("[a-z]+", name)))))


def table_argument(words: Sequence[str]) -> Source:
    """From the command line's FILE or SPLIT=FILE, once or several times."""
    parts: list[File | tuple[str, File]] = []
    for word in words:
        split, equals, path = word.partition("=")
        is_pair = equals and re.fullmatch(r"[\w-]+", split) and not Path(word).exists()
        parts.append((split, path) if is_pair else word)
    return parts


def class_names(argument: str | None) -> list[str] | None:
    """Read --classes: names with commas between, or a file with a name on each line."""
    if argument is None:
        return None
    names = typed_names(argument)
    if len(names) == 1 and "," not in names[0]:
        raise SubtypeShiftError(f"--classes {argument} is neither a file nor a list of classes.")
    return names if len(names) != 1 else [tidy(name) for name in names[0].split(",")]
