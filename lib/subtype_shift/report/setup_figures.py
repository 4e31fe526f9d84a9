"""Figures of the set-up: example predictions (the paper's Figure 1) and learning curves."""

import textwrap
from collections.abc import Sequence

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from subtype_shift.data.benchmarks import BENCHMARKS
from subtype_shift.report.display import plain, standing
from subtype_shift.report.style import (
    BLUE,
    GREY,
    INK,
    SIDES,
    VERMILION,
    WIDTH,
    footnote,
    panel_grid,
    styled,
)
from subtype_shift.runs import Run


def _wrapped(name: str) -> str:
    return textwrap.fill(plain(name), 18)


@styled
def figure_1(run: Run, examples: pd.DataFrame) -> Figure:
    """Draw the rows of `stored_examples`, a supertype to a line."""
    thumbnails, supertypes = run.thumbnails(), examples["supertype"].unique()
    widths = examples.groupby(["split", "supertype"]).size().groupby("split").max()
    figure, grid = plt.subplots(
        len(supertypes), widths.sum(), figsize=(WIDTH, 2.15 * len(supertypes) + 0.4), squeeze=False
    )
    for panel in grid.flat:
        panel.set(xticks=[], yticks=[], visible=False)
    for line, supertype in zip(grid, supertypes, strict=True):
        line[0].set_ylabel(_wrapped(supertype), fontweight="bold", fontsize=9.5)
        for side, first in (("test_seen", 0), ("test_unseen", widths["test_seen"])):
            rows = examples[(examples["supertype"] == supertype) & (examples["split"] == side)]
            for panel, row in zip(line[first:], rows.to_dict("records"), strict=False):
                if (pixels := thumbnails[side, row["row"]]).size:
                    panel.imshow(pixels, interpolation="nearest" if len(pixels) < 100 else None)
                else:
                    panel.set(aspect=1, facecolor="#EEEEEE")
                panel.set_title(_wrapped(row["subtype"]), fontsize=10)
                answer = "✓" if row["correct"] else "✗"
                sure = f"{row['confidence']:.0%}".replace("100%", ">99%")
                panel.set_xlabel(
                    f"{answer} {sure} sure:\n{_wrapped(row['predicted'])}",
                    fontsize=9,
                    fontweight="normal" if row["correct"] else "bold",
                )
                panel.spines[:].set(visible=True, color=SIDES[side]["color"], linewidth=3)
                panel.set_visible(True)
    for side, column in (("test_seen", 0), ("test_unseen", widths["test_seen"])):
        label, colour = SIDES[side]["label"], SIDES[side]["color"]
        heading = grid[0, column].annotate(
            label, (0, 1), (0, 26), "axes fraction", "offset points", color=colour, weight="bold"
        )
        heading.set_in_layout(False)
    figure.suptitle(" ")  # room for the two headings
    credit = BENCHMARKS[run.record.split.benchmark].credit or "Its images may not be passed on"
    footnote(figure, f"{run.title} on {standing([run])}. {credit}")
    return figure


@styled
def learning_curves(runs: Sequence[Run]) -> Figure:
    figure, axes = panel_grid(runs, 2, 5.2, sharex="col")
    for run, (upper, lower) in zip(runs, axes.T, strict=True):
        history = pd.DataFrame(run.record.history).set_index("epoch")
        upper.plot(history["train_loss"], ".--", color=GREY, label="Train (augmented)")
        upper.plot(history["val_loss"], ".-", color=BLUE, label="Seen-val")
        lower.plot(100 * history["val_confidence"], ".--", color=VERMILION, label="Confidence")
        lower.plot(100 * history["val_accuracy"], ".-", color=INK, label="Accuracy")
        lower.axvline(run.record.selected_epoch, color=GREY, linestyle=":", label="Selected")
        lower.set_xlabel("Epoch")
        lower.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5], min_n_ticks=1))
    axes[0, 0].set(ylabel="Cross-entropy", ylim=(0, None))
    axes[1, 0].set(ylabel="Seen-val (%)", ylim=(0, 100))
    axes[0, 0].legend()
    axes[1, 0].legend(loc="lower center")
    return figure
