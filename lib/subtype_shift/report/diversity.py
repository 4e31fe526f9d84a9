"""Diversity on the page: the paper's Tables 11 and 12, and its Figure 5."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from subtype_shift.analysis.diversity import (
    PREDICTORS,
    by_supertype,
    paired_change,
    regression,
    spearman,
    triage,
)
from subtype_shift.analysis.gaps import compare
from subtype_shift.report.display import escape, estimate, number, plain, points, standing
from subtype_shift.report.style import (
    GREY,
    INK,
    SIDES,
    VERMILION,
    WIDTH,
    footnote,
    legend_above,
    styled,
)
from subtype_shift.runs import Run

Supertypes = Mapping[str, pd.DataFrame]  # `by_supertype` tables, by the title to show
PREDICTOR_LABELS = ("Seen subtypes", "Seen accuracy", "Feature dispersion", "Confidence margin")
TABLE_11_COLUMNS = {
    "seen_accuracy": "Seen accuracy",
    "unseen_accuracy": "Unseen accuracy",
    "seen_ece": "Seen ECE",
    "unseen_ece": "Unseen ECE",
    "overconfidence": "Over\u00adconfidence",
}


def table_11(supertypes: pd.DataFrame) -> pd.DataFrame:
    shown = supertypes[list(TABLE_11_COLUMNS)].map(points).rename(columns=TABLE_11_COLUMNS)
    shown.insert(0, "$n_j$", supertypes["seen_subtypes"])
    return shown.rename(index=lambda name: escape(plain(name))).reset_index(names="Supertype")


def collapse_finding(title: str, supertypes: pd.DataFrame) -> str:
    over = supertypes["overconfidence"].rename(lambda name: escape(plain(name)))
    return (
        f"For **{title}**, overconfidence runs from {points(over.min())} points ({over.idxmin()}) "
        f"to {points(over.max())} ({over.idxmax()})."
    )


def predictor_table(tables: Supertypes) -> pd.DataFrame:
    def correlation(supertypes: pd.DataFrame, predictor: str) -> str:
        rho, p_value = spearman(supertypes, predictor)
        if supertypes[predictor].round(12).nunique() < 2:
            return "undefined: it is constant"
        if np.isnan(rho):
            return "undefined: too few different values"
        return f"{number(rho, 2)} (p\u00a0{'< 0.001' if p_value < 0.001 else f'= {p_value:.3f}'})"

    columns = {title: [correlation(t, name) for name in PREDICTORS] for title, t in tables.items()}
    return pd.DataFrame({"Predictor": PREDICTOR_LABELS, **columns})


def count_statistics(supertypes: pd.DataFrame) -> dict[str, float]:
    """What the paper reports about the number of seen subtypes, by the names in claims.yml."""
    t = regression(supertypes)["t"]
    return {
        "diversity_rho": spearman(supertypes, "seen_subtypes")[0],
        "diversity_t": t["inverse_root"],
        "seen_accuracy_t": t["seen_accuracy"],
        "overconfidence": 100 * supertypes["overconfidence"].mean(),
        "triaged_overconfidence": 100 * triage(supertypes),
    }


def count_finding(title: str, supertypes: pd.DataFrame) -> str:
    rho, p_value = spearman(supertypes, "seen_subtypes")
    if np.isnan(rho):
        return (
            f"For **{title}**, the correlation, the regression and the triage rule are undefined: "
            "they need supertypes that differ in their seen subtypes and their overconfidence."
        )
    reading = "less" if rho < 0 else "more"
    return (
        f"For **{title}**, supertypes with more seen subtypes are {reading} overconfident "
        f"(ρ = {number(rho, 2)})"
        + (
            ". "
            if p_value < 0.05
            else f", but {len(supertypes)} supertypes cannot tell that from chance. "
        )
        + f"Keeping the better-sampled half takes overconfidence from "
        f"{points(supertypes['overconfidence'].mean())} points to {points(triage(supertypes))}."
    )


@styled
def figure_5(tables: Supertypes, source: str) -> Figure:
    size = (min(WIDTH, 5 * len(tables)), 3.9)
    figure, grid = plt.subplots(1, len(tables), figsize=size, sharey=True, squeeze=False)
    for panel, (title, supertypes) in zip(grid[0], tables.items(), strict=True):
        counts, over = supertypes["seen_subtypes"], 100 * supertypes["overconfidence"]
        panel.scatter(counts, over, color=VERMILION, alpha=0.75, label="A supertype")
        smooth = np.geomspace(counts.min(), counts.max())
        guide = np.polyval(np.polyfit(counts**-0.5, over, 1), smooth**-0.5)
        panel.plot(smooth, guide, color=INK, label="Fit of a + b/√n")
        panel.axhline(0, color=GREY, linestyle=":", linewidth=1)
        rho = number(spearman(supertypes, "seen_subtypes")[0], 2)
        panel.set(title=f"{title}\nSpearman ρ = {rho}", xlabel="Seen subtypes, n")
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
        if counts.max() > 20 * counts.min():
            panel.set_xscale("log")
    grid[0, 0].set_ylabel("Unseen overconfidence (points)")
    legend_above(figure)
    footnote(figure, source)
    return figure


def sweep_note(runs: Sequence[Run]) -> str:
    if not runs:
        return ""
    counts = runs[-1].manifest.seen_subtype_counts
    short = int((counts < counts.max()).sum())
    return (
        f"> Computed from {len(runs)} runs of {runs[0].title} on **{standing(runs)}**: each has "
        f"{len(runs[0].manifest.rows('train')):,} training images and "
        f"{runs[0].record.spec.recipe.epochs} epochs."
    ) + bool(short) * (
        f" At k = {counts.max()}, {short} of the {len(counts)} supertypes have fewer subtypes to "
        "train on, and use all that they have."
    )


def sweep_results(runs: Sequence[Run], bins: int) -> pd.DataFrame:
    """By k: every value of `compare`, and the `paired_change` in overconfidence from the first."""
    tables = [by_supertype(run, bins) for run in runs]
    rows = {
        run.record.split.seen_per_supertype: pd.concat(
            [
                compare(run.seen, run.unseen, bins, resamples=0)["value"],
                pd.concat({"change": paired_change(tables[0], supertypes)}),
            ]
        )
        for run, supertypes in zip(runs, tables, strict=True)
    }
    return pd.DataFrame(rows).T


def table_12(results: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (
            k,
            *(points(row[side, "accuracy"]) for side in SIDES),
            *(points(row[side, "ece"]) for side in SIDES),
            points(row["gaps", "calibration"]),
            estimate(row["change"]) if k != results.index[0] else "–",
        )
        for k, row in results.iterrows()
    ]
    columns = ["k", *list(TABLE_11_COLUMNS.values())[:4], "Calibration gap"]
    return pd.DataFrame(rows, columns=[*columns, "Change in unseen overconfidence"])


def sweep_finding(results: pd.DataFrame) -> str:
    if len(results) < 2:
        return ""
    gap, change = results["gaps", "calibration"], results.iloc[-1]["change"]
    clear = change["high"] < 0 or change["low"] > 0
    return (
        f"From k = {gap.index[0]} to {gap.index[-1]} the calibration gap goes from "
        f"{points(gap.iloc[0])} points to {points(gap.iloc[-1])}, and it "
        f"{'falls' if gap.is_monotonic_decreasing else 'does not fall'} at every step. "
        f"Overconfidence on the same unseen images changes by {estimate(change)}, which is "
        f"{'clear' if clear else 'not clear'} of zero."
    )
