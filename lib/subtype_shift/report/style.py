"""The figures' shared look. Colours are Okabe and Ito's, and never the only cue."""

import textwrap
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from subtype_shift.predictions import Evaluated
from subtype_shift.report.display import standing

BLUE, VERMILION, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
ORANGE, INK, GREY = "#E69F00", "#222222", "#777777"
SIDES: dict[str, dict[str, Any]] = {
    "test_seen": {"label": "Seen subtypes", "color": BLUE, "marker": "o"},
    "test_unseen": {"label": "Unseen subtypes", "color": VERMILION, "marker": "s"},
}
SERIES: list[dict[str, Any]] = [
    {"color": colour, "marker": marker}
    for colour, marker in zip((BLUE, ORANGE, GREEN, PURPLE), "os^D", strict=True)
]
SMALLEST_BIN = 0.005  # of the images; the accuracy of a smaller bin is noise, and is not drawn
WIDTH = 8.0  # inches
SETTINGS = {
    **sns.axes_style("ticks"),
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 10.5,
    "axes.titlesize": 11.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.dpi": 140,
    "figure.constrained_layout.use": True,
    "text.parse_math": False,  # a class name with dollar signs stays text
}

# A name in a script that the font lacks is drawn as boxes. The table beside each figure has it.
warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from font")


def styled[**Arguments](draw: Callable[Arguments, Figure]) -> Callable[Arguments, Figure]:
    """Draw in our style without touching the user's, and show the figure only when returned."""

    @wraps(draw)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Figure:
        plt.close(plt.figure())  # starts the backend, which resets settings when it loads
        with plt.rc_context(SETTINGS):
            figure = draw(*args, **kwargs)
            _wrap_labels_of_narrow_panels(figure)
            figure.draw_without_rendering()
        plt.close(figure)
        return figure

    return wrapper


def _wrap_labels_of_narrow_panels(figure: Figure) -> None:
    for panel in figure.axes:
        if (grid := panel.get_gridspec()) and grid.ncols > 2 and "\n" not in panel.get_xlabel():
            panel.xaxis.label.set_text(textwrap.fill(panel.get_xlabel(), 24))


def footnote(figure: Figure, text: str) -> None:
    """Say what a figure shows within it, so that a copy keeps its label and credit."""
    figure.text(1, 0, text, ha="right", va="top", fontsize=8.5, color=GREY)


def panel_grid(
    runs: Sequence[Evaluated], rows: int, height: float, shared: bool = True, **options: object
) -> tuple[Figure, np.ndarray]:
    """A titled column of panels for each run."""
    size = (max(WIDTH, 2.3 * len(runs)) if len(runs) > 1 else 5.5, height)
    settings: dict[str, Any] = ({"sharex": True, "sharey": "row"} if shared else {}) | options
    figure, grid = plt.subplots(rows, len(runs), figsize=size, squeeze=False, **settings)
    for run, panel in zip(runs, grid[0], strict=True):
        panel.set_title(run.title)
    footnote(figure, standing(runs))
    return figure, grid


def legend_above(figure: Figure) -> None:
    """The first panel's legend, clear of all the data."""
    handles, labels = figure.axes[0].get_legend_handles_labels()
    columns = len(labels) if figure.get_figwidth() >= WIDTH else 2
    figure.legend(handles, labels, loc="outside upper center", ncols=columns)


def diagonal(panel: Axes) -> None:
    panel.plot([0, 100], [0, 100], color=GREY, linestyle=":", linewidth=1, zorder=0)
    panel.set(xlim=(0, 102), ylim=(-2, 102))
