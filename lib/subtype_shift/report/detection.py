"""RQ3b on the page: the paper's Tables 3 and 10, and the scores' distributions."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from subtype_shift.analysis.detection import alarm_threshold, novelty_scores
from subtype_shift.predictions import Evaluated
from subtype_shift.report.display import estimate, number, points
from subtype_shift.report.gap_tables import SCORES
from subtype_shift.report.style import INK, SIDES, legend_above, panel_grid, styled
from subtype_shift.runs import Run

Detections = Mapping[Run, pd.DataFrame]  # each run's `detection` table
UNITS = {"msp": " (log-odds against the top class)", "mahalanobis": " (squared distance)"}


def table_3(detections: Detections) -> pd.DataFrame:
    rows = [
        (
            run.title if name == "msp" else "",
            label,
            estimate(result.T[f"{name} auroc"], in_points=False),
            estimate(result.T[f"{name} tpr"]),
            estimate(result.T[f"{name} correct_only"], in_points=False),
        )
        for run, result in detections.items()
        for name, label in SCORES.items()
    ]
    columns = ["Model", "Score", "AUROC", "TPR at 5% FPR", "AUROC, right answers only"]
    return pd.DataFrame(rows, columns=columns)


def table_10(transfers: Mapping[Run, pd.DataFrame], detections: Detections) -> pd.DataFrame:
    rows = [
        (
            run.title,
            *(
                points(transfers[run]["value"][f"{m} gap"])
                for m in ("none", "temperature", "vector")
            ),
            *(number(result["value"][f"{name} auroc"]) for name in ("msp", "energy")),
        )
        for run, result in detections.items()
    ]
    gaps = ["Gap: no calibrator", "Gap: temperature", "Gap: vector"]
    return pd.DataFrame(rows, columns=["Model", *gaps, "AUROC: MSP", "AUROC: energy"])


def finding(run: Run, result: pd.DataFrame) -> str:
    value = result["value"]
    best = max(SCORES, key=lambda name: value[f"{name} auroc"])
    text = (
        f"The best score for **{run.title}** is {SCORES[best]}, at an AUROC of "
        f"{number(value[f'{best} auroc'], 2)}. For 5% of false alarms it catches "
        f"{points(value[f'{best} tpr'])}% of the unseen images. "
    )
    right, distance = result.T[f"{best} correct_only"], result.T["mahalanobis auroc"]
    if np.isnan(right["value"]):
        text += "One split has no right answer, so the control for errors is undefined. "
    else:
        reading = "more than errors" if right["low"] > 0.5 else "errors, and perhaps nothing else"
        text += (
            f"On right answers alone it scores {number(right['value'], 2)}, so it sees {reading}. "
        )
    side = "above" if distance["low"] > 0.5 else "below" if distance["high"] < 0.5 else "close to"
    return text + f"Mahalanobis is {side} chance, at {number(distance['value'], 2)}."


@styled
def distribution_figure(runs: Sequence[Evaluated], names: Sequence[str] = tuple(SCORES)) -> Figure:
    figure, grid = panel_grid(runs, len(names), 1 + 2 * len(names), shared=False)
    for column, run in zip(grid.T, runs, strict=True):
        scores = {side: novelty_scores(run.predictions(side)) for side in SIDES}
        for panel, name in zip(column, names, strict=True):
            pooled = np.hstack([scores[side][name] for side in SIDES])
            ends = np.quantile(np.nan_to_num(pooled, neginf=-1e3), [0.005, 0.995])
            for side, look in SIDES.items():
                weights, filled = 100 * run.predictions(side).weights, side == "test_seen"
                mass, edges = np.histogram(scores[side][name], 40, tuple(ends), weights=weights)
                style = {"fill": filled, "alpha": 0.4 if filled else 1, "linewidth": 1.6}
                panel.stairs(mass, edges, color=look["color"], label=look["label"], **style)
            alarm = float(
                alarm_threshold(scores["test_seen"][name], run.predictions("test_seen").weights)
            )
            panel.axvline(alarm, color=INK, linestyle="--", linewidth=1, label="5% false alarms")
            panel.set_xlabel(SCORES[name] + UNITS.get(name, ""))
    for panel in grid[:, 0]:
        panel.set_ylabel("Images (%)")
    legend_above(figure)
    return figure
