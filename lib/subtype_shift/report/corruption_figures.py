"""RQ2's figures: the gallery, the severity paths and the paper's Figure 3."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from subtype_shift.analysis.matching import Matching
from subtype_shift.corruptions.constants import FAMILIES, FAMILY_OF, NAMES
from subtype_shift.data import glyphs
from subtype_shift.data.benchmarks import BENCHMARKS
from subtype_shift.report.corruption_tables import Matchings
from subtype_shift.report.display import plain
from subtype_shift.report.style import (
    GREY,
    INK,
    SERIES,
    VERMILION,
    WIDTH,
    footnote,
    legend_above,
    panel_grid,
    styled,
)
from subtype_shift.runs import Run

FAMILY_LOOKS = dict(zip(FAMILIES, SERIES, strict=True))
SHIFT = {"color": VERMILION, "marker": "*", "markersize": 17, "markeredgecolor": "white"}


def gallery_image(run: Run) -> tuple[np.ndarray, str]:
    """One of the run's images and its credit, or a drawn one if they may not be shown."""
    if credit := BENCHMARKS[run.record.split.benchmark].credit:
        return next(iter(run.thumbnails().values())), credit
    return glyphs.specimen(run.record.spec.recipe.size), BENCHMARKS["glyphs"].credit


@styled
def gallery(clean: np.ndarray, corrupted: Mapping[str, np.ndarray], credit: str) -> Figure:
    """`clean` is one HWC image, and `corrupted` has its five severities for each name."""
    figure, panels = plt.subplots(8, 2, figsize=(WIDTH, 8.6))
    strips = {"clean": clean[None], **corrupted}
    for panel, (name, images) in zip(panels.T.flat, strips.items(), strict=True):
        padded = np.pad(images, [(0, 5 - len(images)), (0, 0), (0, 1), (0, 0)], constant_values=255)
        panel.imshow(np.hstack(list(padded)), interpolation="nearest")
        panel.set_title(plain(name), loc="left", fontsize=10, pad=3)
        panel.axis("off")
    footnote(figure, f"Severity 1 to 5. {credit}")
    return figure


def _path(panel: Axes, result: Matching, name: str, **look: object) -> None:
    curve = 100 * result.curves.loc[name]
    panel.plot(curve["accuracy_loss"], curve["confidence_loss"], markersize=3.5, lw=1.1, **look)  # type: ignore[arg-type]


def _shift(panel: Axes, result: Matching, label: str | None) -> None:
    x, y = 100 * result["accuracy_loss"]["value"], 100 * result["subtype"]["value"]
    panel.axvline(x, color=VERMILION, linestyle="--", linewidth=0.8, zorder=0)
    panel.axline((0, 0), slope=1, color=GREY, linestyle=":", linewidth=1, zorder=0)
    panel.plot(x, y, linestyle="", label=label, zorder=5, **SHIFT)  # type: ignore[arg-type]


@styled
def paths_figure(matchings: Matchings) -> Figure:
    figure, grid = panel_grid(list(matchings), 1, 4.3)
    for panel, result in zip(grid[0], matchings.values(), strict=True):
        for name, family in FAMILY_OF.items():
            label = family if name == FAMILIES[family][0] else None
            _path(panel, result, name, label=label, **FAMILY_LOOKS[family])
        _shift(panel, result, "subtype shift")
        panel.set_xlabel("Accuracy lost (points)")
    grid[0, 0].set_ylabel("Confidence lost (points)")
    legend_above(figure)
    return figure


@styled
def family_figure(matchings: Matchings) -> Figure:
    figure, grid = panel_grid(list(matchings), len(FAMILIES), 9.5, sharey=True)
    for line, (family, names) in zip(grid, FAMILIES.items(), strict=True):
        for panel, result in zip(line, matchings.values(), strict=True):
            for name, look in zip(names, SERIES, strict=False):
                _path(panel, result, name, label=plain(name), **look)
            _shift(panel, result, None)
        line[0].set_ylabel(f"{family.capitalize()}:\nconfidence lost")
        line[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=9.5)
    for panel in grid[-1]:
        panel.set_xlabel("Accuracy lost (points)")
    return figure


@styled
def figure_3(matchings: Matchings) -> Figure:
    names = [name for name in NAMES if any(name in r.matched for r in matchings.values())]
    labels = {"subtype": "Subtype shift", "all": "Corruption, mean", **{n: plain(n) for n in names}}
    figure, grid = panel_grid(list(matchings), 1, 1.6 + 0.3 * len(labels))
    for panel, result in zip(grid[0], matchings.values(), strict=True):
        for y, name in enumerate(labels):
            value, low, high = 100 * result[name]
            if np.isnan(value):
                note = {"color": GREY, "fontsize": 9, "va": "center"}
                panel.text(0.02, y, "not matched", note, transform=panel.get_yaxis_transform())
                continue
            if y < 2:
                panel.barh(y, value, 0.75, color=(VERMILION, GREY)[y], alpha=0.55, linewidth=0)
            look = FAMILY_LOOKS[FAMILY_OF[name]] if y >= 2 else {"color": INK, "marker": "|"}
            panel.plot([low, high], [y, y], color=look["color"], linewidth=1.3)
            panel.plot(value, y, **look)
        panel.axvline(100 * result["subtype"]["value"], color=VERMILION, ls="--", linewidth=0.8)
        panel.set(xlabel="Confidence lost (points)", ylim=(len(labels) - 0.4, -0.7))
    grid[0, 0].set_yticks(range(len(labels)), list(labels.values()))
    for tick in grid[0, 0].get_yticklabels()[:2]:
        tick.set_fontweight("bold")
    return figure
