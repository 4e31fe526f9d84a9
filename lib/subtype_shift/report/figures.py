"""The figures' theme, and the few drawing steps that seaborn lacks."""

import re
import warnings
from collections.abc import Iterable
from math import ceil
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from subtype_shift.report.text import LABELS, label

# For `sns.set_theme(**THEME)`. The colours are Okabe and Ito's, and are never the only cue.
THEME: dict[str, Any] = {
    "style": "ticks",
    "palette": ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"],
    "font": "DejaVu Sans",
    "rc": {
        "figure.dpi": 120,
        "font.size": 11,
        "axes.labelsize": 11,
        "legend.columnspacing": 1,
        "legend.handletextpad": 0.5,
        "legend.handlelength": 1.6,
        "text.parse_math": False,  # a class name with dollar signs stays text
    },
}
MARKERS = ["o", "s", "^", "D", "v", "P", "X", "*"] * 4
WIDTH = 6  # inches; at this width, a figure's text is still legible when it fills a phone's screen
SMALLEST_BIN = 0.005  # of the examples; the accuracy of a smaller bin is noise, and is not drawn

# A name in a script that the font lacks is drawn as boxes. The table beside each figure has it.
warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from font")


def line_with_band(data: pd.DataFrame, x: str, y: str, **style: Any) -> None:  # noqa: ANN401
    """For `FacetGrid.map_dataframe`: draw a line for each run, in a band from `low` to `high`."""
    for _, run in data.groupby("repeat") if "repeat" in data else [("", data)]:
        plt.plot(run[x], run[y], markersize=4, **style)
        plt.fill_between(run[x], run["low"], run["high"], color=style["color"], alpha=0.15, lw=0)


def dots_with_intervals(data: pd.DataFrame, y: str, **style: Any) -> None:  # noqa: ANN401
    """For `FacetGrid.map_dataframe`: draw each `value` on a line from `low` to `high`.

    `y` is a categorical column, whose first category is drawn at the top. The rows of one category
    are set slightly apart, and an `offset` in `hue_kws` moves a whole series.
    """
    names, same = data[y].cat.categories, data.groupby(y, observed=True)[y]
    apart = 0.3 * ((same.cumcount() + 0.5) / same.transform("size") - 0.5)
    places = data[y].cat.codes + style.pop("offset", 0) + apart
    plt.hlines(places, data["low"], data["high"], color=style["color"], linewidth=1.2)
    style.setdefault("marker", "o")
    plt.plot(data["value"], places, linestyle="", markersize=5, **style)
    plt.yticks(range(len(names)), list(map(label, names)))
    plt.ylim(len(names) - 0.5, -0.5)


def diagonal(grid: sns.FacetGrid, meaning: str) -> None:
    """Draw the line y = x in every panel, without changing the panel's limits."""
    for panel in grid.axes.flat:
        panel.set(xlim=panel.get_xlim(), ylim=panel.get_ylim())
        panel.axline((0, 0), slope=1, color="grey", ls=":", lw=1, zorder=0, label=meaning)


def finish(
    drawing: sns.FacetGrid | Figure, sources: Iterable[str], percent: str = "", credit: str = ""
) -> None:
    """Put one legend above a figure and its sources below. A saved figure includes both.

    Your titles and sizes are kept. Only seaborn's defaults change: a title such as "model =
    AlexNet" is shortened, and a grid of square panels is fitted to the page's width.

    Args:
        drawing: a seaborn grid, or any figure.
        sources: the benchmarks behind it, such as a frame's `benchmark` column.
        percent: "x", "y" or "xy", for the axes whose fractions are to read as percentages.
        credit: the attribution for any images in the figure.
    """
    figure = drawing if isinstance(drawing, Figure) else drawing.figure
    entries: dict[str, Any] = {}
    width = figure.get_figwidth()
    if isinstance(drawing, sns.FacetGrid):
        width = _grid_width(drawing)
        _name_panels(drawing)
    for legend in figure.legends:  # seaborn's
        entries |= dict(zip((t.get_text() for t in legend.texts), legend.legend_handles))  # noqa: B905
    figure.legends.clear()
    for panel in figure.axes:
        handles, names = panel.get_legend_handles_labels()
        entries |= {k: v for k, v in zip(names, handles, strict=True) if k not in entries}
        for name in percent:
            axis = panel.xaxis if name == "x" else panel.yaxis
            axis.set_major_formatter(
                lambda value, _: f"{round(100 * value, 6):zg}".replace("-", "−")
            )
    names = [label(name) for name in entries]
    across = _legend_columns(names, width)
    # The legend's rows and the sources get room of their own.
    figure.set_size_inches(width, figure.get_figheight() + 0.4 + 0.24 * ceil(len(names) / across))
    figure.set_layout_engine("constrained")
    if entries:
        figure.legend(
            list(entries.values()),
            names,
            loc="outside upper center",
            ncols=across,
            frameon=False,
            title=figure.get_suptitle(),  # as a suptitle, it would be printed over the legend
            title_fontsize="large",
        )
        if figure.get_suptitle():
            figure.suptitle("")
    note = f"{figure.get_supxlabel()}\nComputed on {'; '.join(dict.fromkeys(sources))}. {credit}"
    figure.supxlabel(note.strip(), x=0.99, ha="right", size="small", color="dimgrey", wrap=True)


def _grid_width(grid: sns.FacetGrid) -> float:
    """The inches that `height` and `aspect` gave the panels, or the page's if they are square."""
    figure = grid.figure
    legends = sum(legend.get_window_extent().width for legend in figure.legends) / figure.dpi
    width = float(figure.get_figwidth() - legends)  # seaborn widened the figure for its legend
    rows, columns = grid.axes.flat[0].get_gridspec().get_geometry()
    square = np.isclose(width / columns, figure.get_figheight() / rows, rtol=0.01)
    return float(max(WIDTH, 2 * columns)) if square else width


def _legend_columns(names: list[str], inches: float) -> int:
    """Count the most columns that fit, judging a name's width by its number of letters."""
    widths = 0.55 + 0.085 * np.array([len(name) for name in names])
    fitting = (
        count
        for count in range(1, len(names) + 1)
        if sum(column.max() for column in np.array_split(widths, count)) <= inches
    )
    return max(fitting, default=1)


def _name_panels(grid: sns.FacetGrid) -> None:
    """Shorten seaborn's titles to the column's value over the row's, and hide an empty panel."""
    first_column = {panel for panel in grid.axes.flat if panel.get_subplotspec().is_first_col()}
    for key, panel in grid.axes_dict.items():
        parts = reversed(key) if isinstance(key, tuple) else [key]
        names = (LABELS.get(part, part[:1].upper() + part[1:]) for part in map(str, parts))
        values = map(str, key) if isinstance(key, tuple) else [str(key)]
        seaborns = r" \| ".join(f"[^|=]+ = {re.escape(value)}" for value in values)
        if re.fullmatch(seaborns, panel.get_title()):
            # The line of sources under the figure says which benchmark is an extension.
            panel.set_title("\n".join(names).replace(" (extension)", ""), fontsize="medium")
        shared = panel.get_shared_y_axes().get_siblings(panel)
        if panel not in first_column and first_column.intersection(shared):
            panel.tick_params(labelleft=False)  # seaborn hides only the labels that exist so far
    if grid.row_names:
        used = {(row, column) for (row, column, _), data in grid.facet_data() if len(data)}
        for position, panel in np.ndenumerate(grid.axes):
            panel.set_visible(position in used)
