"""RQ1's figures: the finding in one picture, and the paper's Figures 2 and 6."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from subtype_shift.analysis.ranking import risk_coverage
from subtype_shift.predictions import Evaluated
from subtype_shift.report.display import standing
from subtype_shift.report.gap_tables import LABELS, Results, cell
from subtype_shift.report.style import (
    INK,
    SIDES,
    SMALLEST_BIN,
    VERMILION,
    WIDTH,
    diagonal,
    footnote,
    legend_above,
    panel_grid,
    styled,
)
from subtype_shift.runs import Run

BySide = Mapping[str, pd.DataFrame]


def _panels[Model: Evaluated](
    runs: Sequence[Model], height: float
) -> tuple[Figure, dict[Model, Axes]]:
    figure, grid = panel_grid(runs, 1, height)
    return figure, dict(zip(runs, grid[0], strict=True))


@styled
def finding_figure(results: Results) -> Figure:
    figure, panels = _panels(list(results), 4)
    for run, panel in panels.items():
        confidence, accuracy = (
            np.array([100 * cell(results[run], side, metric)["value"] for side in SIDES])
            for metric in ("confidence", "accuracy")
        )
        panel.fill_between(
            [0, 1], accuracy, confidence, where=confidence > accuracy, interpolate=True,
            color=VERMILION, alpha=0.15, linewidth=0,
        )  # fmt: skip
        lines = [
            (confidence, accuracy, "How sure it is (confidence)", VERMILION, "s--"),
            (accuracy, confidence, "How often it is right (accuracy)", INK, "o-"),
        ]
        for values, others, label, colour, pattern in lines:
            panel.plot([0, 1], values, pattern, color=colour, linewidth=2.5, label=label)
            for x, (value, other) in enumerate(zip(values, others, strict=True)):
                above = value > other or (value == other and colour == INK)
                panel.annotate(
                    f"{value:.0f}%",
                    (x, value),
                    (9 if x else -9, 0),
                    textcoords="offset points",
                    ha="left" if x else "right",
                    va="bottom" if above else "top",
                    color=colour,
                    fontweight="bold",
                    fontsize=12,
                )
        room = 0.35 if len(panels) < 3 else 0.8  # for the numbers
        panel.set(xlim=(-room, 1 + room), ylim=(0, 104))
        panel.set_xticks([0, 1], ["Subtypes it\ntrained on", "Unseen\nsubtypes"], fontsize=9.5)
    figure.axes[0].set_ylabel("Percent")
    legend_above(figure)
    return figure


@styled
def figure_2(results: Results) -> Figure:
    figure, panels = plt.subplots(1, 3, figsize=(WIDTH, 3.5), sharey=True)
    for panel, metric in zip(panels, ("accuracy", "confidence", "ece"), strict=True):
        for offset, hatch, side in zip((-0.2, 0.2), ("", "//"), SIDES, strict=True):
            rows = 100 * pd.DataFrame([cell(result, side, metric) for result in results.values()])
            bars = panel.bar(
                np.arange(len(results)) + offset,
                rows["value"],
                width=0.38,
                yerr=[rows["value"] - rows["low"], rows["high"] - rows["value"]],
                color=SIDES[side]["color"],
                hatch=hatch,
                label=SIDES[side]["label"],
            )
            panel.bar_label(bars, fmt="%.0f", padding=2, fontsize=None if len(results) < 4 else 7)
        panel.set(title=LABELS[metric], ylim=(0, 108))
        slant = {"rotation": 35, "ha": "right"} if len(results) > 2 else {}
        panel.set_xticks(range(len(results)), [run.title for run in results], **slant)
    panels[0].set_ylabel("Percentage points")
    legend_above(figure)
    footnote(figure, standing(list(results)))
    return figure


@styled
def figure_6[Model: Evaluated](curves: Mapping[Model, BySide], bins: int) -> Figure:
    figure, axes = panel_grid(list(curves), 2, 5, height_ratios=(3.5, 1))
    for sides, (upper, lower) in zip(curves.values(), axes.T, strict=True):
        for offset, (side, fractions) in zip((0.28, 0.72), sides.items(), strict=True):
            curve, colour = 100 * fractions, SIDES[side]["color"]
            drawn = curve[fractions["mass"] >= SMALLEST_BIN]
            x = drawn["confidence"]
            upper.fill_between(x, drawn["low"], drawn["high"], color=colour, alpha=0.18, lw=0)
            upper.plot(x, drawn["accuracy"], markersize=4, **SIDES[side])
            centres = (curve.index + offset) * 100 / bins
            hatch = "////" * (side == "test_unseen")
            lower.bar(centres, curve["mass"], 44 / bins, color=colour, hatch=hatch, linewidth=0)
        diagonal(upper)
        lower.set_xlabel("Confidence (%)")
    axes[0, 0].set_ylabel("Accuracy (%)")
    axes[1, 0].set_ylabel("Images (%)")
    legend_above(figure)
    return figure


@styled
def subtype_figure(subtypes: Mapping[Run, BySide]) -> Figure:
    figure, panels = _panels(list(subtypes), 4)
    for run, panel in panels.items():
        for side, rows in subtypes[run].items():
            sns.scatterplot(100 * rows, x="confidence", y="accuracy", ax=panel, **SIDES[side])
        diagonal(panel)
        panel.set(xlabel="Mean confidence (%)", ylabel="Accuracy (%)")
        panel.legend(loc="upper left").set_visible(panel is figure.axes[0])
    return figure


@styled
def risk_coverage_figure(runs: Sequence[Evaluated]) -> Figure:
    figure, panels = _panels(runs, 3.4)
    for run, panel in panels.items():
        for side, look in SIDES.items():
            split = run.predictions(side)
            coverage, risk = risk_coverage(split.log_odds, split.correct, split.weights)
            shown = coverage >= 0.02  # below this, a handful of images make the curve jump
            panel.plot(100 * coverage[shown], 100 * risk[shown], markevery=0.15, **look)
        panel.set(xlabel="Images answered, most confident first (%)", xlim=(0, 100))
    figure.axes[0].set(ylabel="Errors among them (%)", ylim=(0, None))
    legend_above(figure)
    return figure
