"""Conformal sets on the page."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from subtype_shift.analysis.conformal import coverage_by_supertype
from subtype_shift.predictions import Evaluated
from subtype_shift.report.display import escape, estimate, number, plain, points
from subtype_shift.report.style import GREY, SIDES, panel_grid, styled
from subtype_shift.runs import Run

Coverages = Mapping[Run, pd.DataFrame]  # each run's `coverage_by_alpha` table


def coverage_table(coverages: Coverages) -> pd.DataFrame:
    rows = [
        (
            run.title if place == 0 else "",
            f"{100 * (1 - alpha):g}",
            *(estimate(result.T[side, "coverage", alpha]) for side in SIDES),
            *(number(result["value"][side, "size", alpha], 2) for side in SIDES),
        )
        for run, result in coverages.items()
        for place, alpha in enumerate(result.index.unique("alpha"))
    ]
    columns = ["Promised", "Seen coverage", "Unseen coverage", "Seen size", "Unseen size"]
    return pd.DataFrame(rows, columns=["Model", *columns])


def by_supertype(run: Run, alpha: float) -> pd.DataFrame:
    """Columns (split, measure); the worst unseen coverage first."""
    val = run.predictions("seen_val")
    sides = {side: coverage_by_supertype(val, run.predictions(side), alpha) for side in SIDES}
    worst_first = sides["test_unseen"].sort_values("coverage", kind="stable").index
    return pd.concat(sides, axis=1).loc[worst_first]


def supertype_table(supertypes: pd.DataFrame) -> pd.DataFrame:
    columns = {
        f"{side.removeprefix('test_').capitalize()} {measure}": supertypes[side, measure].map(show)
        for measure, show in (("coverage", points), ("size", "{:.2f}".format))
        for side in SIDES
    }
    named = pd.DataFrame(columns).rename(index=lambda name: escape(plain(name)))
    return named.reset_index(names="Supertype")


def finding(run: Run, result: pd.DataFrame, supertypes: pd.DataFrame, alpha: float) -> str:
    seen, unseen = (result.T[side, "coverage", alpha] for side in SIDES)
    sizes = [number(result["value"][side, "size", alpha], 1) for side in SIDES]
    worst = supertypes["test_unseen", "coverage"]
    return (
        f"Promised {100 * (1 - alpha):g}%, **{run.title}**'s sets hold the truth for "
        f"{points(seen['value'])}% of seen images and {points(unseen['value'])}% of unseen ones, "
        f"so the promise {'breaks' if unseen['high'] < 1 - alpha else 'is not shown to break'}. "
        f"The mean set goes from {sizes[0]} labels to {sizes[1]}. The worst supertype, "
        f"{escape(plain(worst.index[0]))}, is covered {points(worst.iloc[0])}% of the time."
    )


@styled
def coverage_figure[Model: Evaluated](coverages: Mapping[Model, pd.DataFrame]) -> Figure:
    figure, grid = panel_grid(list(coverages), 2, 6)
    for column, result in zip(grid.T, coverages.values(), strict=True):
        for panel, (measure, scale) in zip(column, (("coverage", 100), ("size", 1)), strict=True):
            for side, look in SIDES.items():
                curve = scale * result.loc[side].loc[measure]
                promised = 100 * (1 - curve.index)
                band = {"color": look["color"], "alpha": 0.18, "linewidth": 0}
                panel.fill_between(promised, curve["low"], curve["high"], **band)
                panel.plot(promised, curve["value"], markersize=4, **look)
        column[0].plot(promised, promised, ":", color=GREY, label="The promise")
        column[1].set_xlabel("Promised coverage (%)")
    grid[0, 0].set(ylabel="Coverage (%)", ylim=(0, 102))
    grid[1, 0].set(ylabel="Labels in a set", ylim=(0, None))
    grid[1, 0].legend(*grid[0, 0].get_legend_handles_labels(), loc="upper left")
    return figure
