"""A table of strings as LaTeX that fits the page of a default `article` under pdflatex.

A table that is too wide gives way in steps: the names of its groups take rows in place of columns,
its type shrinks to 8 points, its cells wrap, and at last its columns are shared among several
tables. One that is too tall breaks across pages.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

import pandas as pd
from anyascii import anyascii
from pylatexenc.latexencode import unicode_to_latex

from subtype_shift.report.text import printable

# In points. The height leaves room for a caption.
PAGE_WIDTH, PAGE_HEIGHT, INDENT = 345, 450, 15
NORMAL_EM, NORMAL_LINE, NORMAL_GAP = 10, 12, 12
SMALL_EM, SMALL_LINE, SMALL_GAP = 8.5, 9.5, 6
# The most that a character of Computer Modern measures, in ems. Any other may take a whole one.
EMS = {
    character: width
    for characters, width in {
        ".,:;!'[]il|": 0.28,
        " \u00a0-fj": 0.34,
        "()rstI": 0.4,
        '0123456789acegoz–/*$?"': 0.5,
        "bdhknpquvxyJS": 0.56,
        "wABCDEFGHKLNOPQRTUVXYZ+=<>&_−±≤≥×÷": 0.79,
        "m%#@": 0.84,
        "MW": 1.03,
    }.items()
    for character in characters
}
WIDEST_WORD, WIDEST_INTERVAL = 8, 12  # in ems. A wider one may be broken.

WORDS = {
    "\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum",
    "<": "textless", ">": "textgreater", "|": "textbar",
}  # fmt: skip
OURS = (
    {sign: f"\\{word}{{}}" for sign, word in WORDS.items()}
    | {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[*`"}  # the row's end would take the first two as its own
    | {"\u00a0": "~", "–": "--", "−": "$-$", "√": r"$\surd$"}
)
# What pylatexenc writes for these needs no package: Latin, Greek, punctuation and common signs.
TYPESET = "¡-·¹-ĥĨ-ķĹ-ňŊ-ťŨ-žΆΈ-ΊΌΎΏΑ-ΡΣ-ώ—‘-‚“-„†-•…‰‹›⁰⁴-₎€℃™←-↕⇒⇔∀∂∃∆∇∈∉∑∞∩∪∼≈≠≡≤≥≪≫⊂⊃"
NEEDS_T1 = re.compile(r"\\(k|dh|th|dj|ng|guil\w+|quot\w+base)\b", re.IGNORECASE)
FOREIGN = re.compile(f"[^ -~\u00a0–−√{TYPESET}]+")
PIECE = re.compile(f"{FOREIGN.pattern}|.")


def escape_latex(text: str) -> str:
    """Keep text as text. What pdflatex has no type for, such as Chinese, it gets in Latin letters,
    while XeLaTeX and LuaLaTeX get the text itself."""

    def escaped(found: re.Match[str]) -> str:
        if FOREIGN.match(piece := found[0]):
            return rf"\ifdefined\Umathcode {piece}\else{{}}{escape_latex(_latin(piece))}\fi{{}}"
        if piece in "-–" and found.string[found.end() :].startswith(("-", "–")):
            return OURS.get(piece, piece) + "{}"  # or the two would join as one dash
        if piece.isascii() or piece in OURS:
            return OURS.get(piece, piece)
        macro = unicode_to_latex(piece)
        return rf"{{\fontencoding{{T1}}\selectfont{macro}}}" if NEEDS_T1.search(macro) else macro

    return PIECE.sub(escaped, _plain(text))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", printable(text))


def _latin(text: str) -> str:
    return anyascii(text) or "?"


@lru_cache(2**14)
def _ems(text: str) -> float:
    letters = unicodedata.normalize("NFD", FOREIGN.sub(lambda found: _latin(found[0]), text))
    return sum(EMS.get(letter, 1) for letter in letters if not unicodedata.combining(letter))


def _pieces(word: str) -> list[str]:
    """The parts between which a line may end. A long name breaks after a sign where it can."""
    if _ems(word) <= (WIDEST_INTERVAL if "\u00a0" in word else WIDEST_WORD):
        return [word]
    return list(word) if FOREIGN.search(word) else re.findall(r"[^\W_]{1,16}[\W_]?|.", word)


def _breakable(cell: str) -> str:
    words = (r"\allowbreak{}".join(map(escape_latex, _pieces(word))) for word in cell.split(" "))
    return " ".join(words)


def _lines(cell: str, width: float) -> int:
    lines, used = 1, 0.0
    for word in cell.split(" "):
        for piece in _pieces(word):
            if used and used + SMALL_EM * _ems(piece) > width:
                lines, used = lines + 1, 0.0
            used += SMALL_EM * _ems(piece)
        used += SMALL_EM * EMS[" "]
    return lines


@dataclass(frozen=True)
class Column:
    heading: str
    cells: list[str]
    numeric: bool

    @property
    def ems(self) -> float:
        return max(map(_ems, [self.heading, *self.cells]))

    @property
    def least(self) -> float:
        """The width in small type, with the cells and heading wrapped. Prose gets some room."""
        words = {word for cell in [self.heading, *self.cells] for word in cell.split(" ")}
        longest = max(_ems(piece) for word in words for piece in _pieces(word))
        prose = max(_ems(self.heading) / 6, max(map(_ems, self.cells), default=0) / 3)
        return SMALL_EM * max(longest, min(prose, 10)) + 0.5

    @property
    def roomy(self) -> float:
        """The width in small type, with only the heading wrapped."""
        return max(self.least, SMALL_EM * max(map(_ems, self.cells), default=0) + 0.5)


def _spare(columns: list[Column]) -> float:
    return PAGE_WIDTH - 1 - sum(c.least for c in columns) - SMALL_GAP * (len(columns) - 1)


def _widths(columns: list[Column]) -> list[float]:
    """Spend the spare width on unwrapping the numbers, the text and the headings, then on gaps."""
    widths, spare = [column.least for column in columns], _spare(columns)
    numbers = [c.roomy if c.numeric else c.least for c in columns]
    if sum(numbers) - sum(widths) > spare:  # every interval goes under its value, or none does
        numbers = widths
    text = [width if c.numeric else c.roomy for c, width in zip(columns, numbers, strict=True)]
    headings = [
        max(width, SMALL_EM * _ems(c.heading)) for c, width in zip(columns, text, strict=True)
    ]
    for wanted in (numbers, text, headings, [width + SMALL_GAP for width in headings]):
        if (extra := sum(wanted) - sum(widths)) > 0:
            share = min(1, max(spare, 0) / extra)
            widths = [w + share * (want - w) for w, want in zip(widths, wanted, strict=True)]
            spare -= share * extra
    return widths


def _panels(columns: list[Column], groups: list[str]) -> list[list[Column]]:
    """Share the columns among the fewest tables that fit. Each repeats those that name a row."""
    if _spare(columns) >= 0 or len(columns) == 1:
        return [columns]
    keys = columns[:1]
    for column in columns[1:-1]:
        named = len(set(zip(groups, *(key.cells for key in keys), strict=True))) == len(groups)
        if named or _spare([*keys, column]) < PAGE_WIDTH / 2:
            break
        keys.append(column)
    others = columns[len(keys) :]

    def filled(most: int) -> list[list[Column]]:
        panels = [[*keys, others[0]]]
        for column in others[1:]:
            if len(panels[-1]) - len(keys) == most or _spare([*panels[-1], column]) < 0:
                panels.append([*keys])
            panels[-1].append(column)
        return panels

    return min(map(filled, range(1, len(others) + 1)), key=len)  # the most even of the fewest


def _environment(spec: str, heading: str, rows: list[str], long: bool) -> list[str]:
    top = [r"\toprule", heading, r"\midrule"]
    if long:
        top += [r"\endhead", r"\bottomrule", r"\endfoot"]
        return [rf"\begin{{longtable}}{{{spec}}}", *top, *rows, r"\end{longtable}"]
    return [rf"\begin{{tabular}}{{{spec}}}", *top, *rows, r"\bottomrule", r"\end{tabular}"]


def _columns(cells: pd.DataFrame, numeric: list[bool], groups: int) -> list[Column]:
    """A group is named only in its first row."""
    columns = []
    for at, (heading, column) in enumerate(cells.items()):
        if at < groups:
            names = cells.iloc[:, : at + 1]
            column = column.mask((names == names.shift()).all(axis=1), "")
        columns.append(Column(_plain(str(heading)), list(map(_plain, column)), numeric[at]))
    return columns


def _natural(columns: list[Column]) -> list[str]:
    rows = zip(*([column.heading, *column.cells] for column in columns), strict=True)
    heading, *body = (" & ".join(map(escape_latex, row)) + r" \\" for row in rows)
    spec = "".join("r" if column.numeric else "l" for column in columns)
    return _environment(spec, heading, body, NORMAL_LINE * (len(body) + 2) > PAGE_HEIGHT)


def _fitted(columns: list[Column], groups: list[str]) -> list[str]:
    """Widths are shares of the line, so that they follow a wider page."""
    starts = [bool(name) and [name] != groups[at - 1 : at] for at, name in enumerate(groups)]
    panels = [(panel, _widths(panel)) for panel in _panels(columns, groups)]
    lines_high = 0
    for panel, widths in panels:
        wrapped = zip(panel, widths, strict=True)
        heights = ([_lines(cell, width) for cell in [c.heading, *c.cells]] for c, width in wrapped)
        lines_high += sum(map(max, zip(*heights, strict=True))) + 2 * sum(starts) + 2
    long = SMALL_LINE * lines_high > PAGE_HEIGHT

    lines = [rf"\par{{\footnotesize\setlength{{\tabcolsep}}{{{_share(SMALL_GAP / 2)}}}"]
    for panel, widths in panels:
        sides = (r"\raggedleft" if column.numeric else r"\raggedright" for column in panel)
        spec = "".join(
            rf">{{{side}\arraybackslash}}p{{{_share(width)}}}"
            for side, width in zip(sides, widths, strict=True)
        )
        rows = zip(*([column.heading, *column.cells] for column in panel), strict=True)
        heading, *body = (" & ".join(map(_breakable, row)) + r" \\" for row in rows)
        across = _share(sum(widths) + SMALL_GAP * (len(panel) - 1))
        for at in (at for at, start in enumerate(starts) if start):
            name = rf"\raggedright\itshape {_breakable(groups[at])}"
            title = rf"\multicolumn{{{len(panel)}}}{{@{{}}p{{{across}}}@{{}}}}{{{name}}} \\"
            space = "\\addlinespace\n" if at else ""
            body[at] = f"{space}{title}{'*' if long else ''}\n{body[at]}"
        table = _environment(f"@{{}}{spec}@{{}}", heading, body, long)
        lines += table if long else [r"\noindent", *table, r"\par\medskip"]
    return [*lines, "}"]


def _share(points: float) -> str:
    return rf"{points / PAGE_WIDTH:.4f}\linewidth"


def latex_table(cells: pd.DataFrame, numeric: list[bool], groups: int, caption: str) -> str:
    """Write unescaped `cells`, whose first `groups` columns name groups of rows."""
    columns = _columns(cells, numeric, groups)
    if sum(NORMAL_EM * column.ems + NORMAL_GAP for column in columns) <= PAGE_WIDTH - INDENT:
        lines, packages = _natural(columns), ["booktabs"]
    else:
        while groups and not cells.iloc[:, :groups].duplicated().any():
            groups -= 1  # a group of one row keeps its column
        names = [_plain(", ".join(row)) for row in cells.iloc[:, :groups].to_numpy()]
        lines, packages = _fitted(columns[groups:], names), ["array", "booktabs"]
    long = r"\end{longtable}" in lines
    needs = rf"% Needs \usepackage{{{','.join(packages + ['longtable'] * long)}}}."
    if long:
        needs += " It breaks across pages, so keep it out of a table environment."
    return "\n".join([needs, *([f"% {printable(caption)}"] if caption else []), *lines]) + "\n"
