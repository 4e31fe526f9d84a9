"""Forecasts of the gap beside the truth, on the page."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from subtype_shift.analysis.gaps import HEADLINE_GAPS, compare
from subtype_shift.remedies import stand_ins
from subtype_shift.remedies.trainings import Training
from subtype_shift.report.display import escape, estimate, number, plain, points
from subtype_shift.report.style import GREY, SERIES, legend_above, styled
from subtype_shift.study import Study


class Forecast(NamedTuple):
    title: str
    overall: pd.DataFrame  # `forecast`, with the `true` gaps on the same supertypes
    supertypes: pd.DataFrame  # the rise in overconfidence: `forecast` and `true`
    without: int  # supertypes with one seen subtype, which get no forecast

    @property
    def errors(self) -> tuple[float, float]:
        """The mean error by supertype, and that of a rival that gives each the mean forecast."""
        predicted, true = self.supertypes["forecast"], self.supertypes["true"]
        return (predicted - true).abs().mean(), (predicted.mean() - true).abs().mean()


def forecasts(studies: Iterable[Study]) -> list[Forecast]:
    """For each of the one-model studies whose auxiliary runs are all there."""
    found = []
    for study in studies:
        if not ((training := Training.find([study])) and training.folds):
            continue
        (run,), folds = training.runs, training.seen_side().folds
        predicted = stand_ins.forecast_by_supertype(folds)["overconfidence"]
        seen, unseen = (
            s.select(np.isin(s.labels, predicted.index)) for s in (run.seen, run.unseen)
        )
        true = compare(seen, unseen, study.bins, resamples=0)["value"]["gaps"]
        supertypes = pd.DataFrame(
            {
                "forecast": predicted,
                "true": stand_ins.gaps_by_supertype(seen, unseen)["overconfidence"],
            }
        )
        found.append(
            Forecast(
                f"{run.source}, split {run.record.split.seed}",
                stand_ins.forecast(folds, study.bins, study.resamples).assign(true=true),
                supertypes.rename(index=dict(enumerate(seen.classes))),
                len(seen.classes) - len(supertypes),
            )
        )
    return found


def overall_table(found: Sequence[Forecast]) -> pd.DataFrame:
    rows = [
        (
            each.title * (gap == "accuracy"),
            gap.capitalize(),
            points(row["raw"]),
            estimate(row),
            points(row["true"]),
        )
        for each in found
        for gap in HEADLINE_GAPS
        for row in [each.overall.T[gap]]
    ]
    return pd.DataFrame(rows, columns=["Benchmark", "Gap", "On stand-ins", "Forecast", "True"])


def supertype_table(found: Sequence[Forecast]) -> pd.DataFrame:
    rows = []
    for each in found:
        predicted, true = each.supertypes["forecast"], each.supertypes["true"]
        rho = (
            predicted.corr(true, "spearman")
            if min(predicted.nunique(), true.nunique()) > 1
            else np.nan
        )
        errors = map(points, each.errors)
        rows.append((each.title, len(true), each.without, number(rho, 2), *errors))
    columns = [
        "Supertypes",
        "Too few subtypes",
        "Spearman ρ",
        "Mean error",
        "Of one number for all",
    ]
    return pd.DataFrame(rows, columns=["Benchmark", *columns])


def supertype_values(found: Sequence[Forecast]) -> pd.DataFrame:
    rows = [
        (each.title, escape(plain(name)), points(predicted), points(true))
        for each in found
        for name, predicted, true in each.supertypes.itertuples()
    ]
    return pd.DataFrame(rows, columns=["Benchmark", "Supertype", "Forecast", "True"])


@styled
def supertype_figure(found: Sequence[Forecast]) -> Figure:
    figure, panel = plt.subplots(figsize=(6.2, 5))
    for each, look in zip(found, cycle(SERIES), strict=False):
        panel.scatter(*(100 * each.supertypes.T.to_numpy()), label=each.title, alpha=0.8, **look)
    panel.axline((0, 0), slope=1, color=GREY, linestyle=":", linewidth=1)
    panel.set(xlabel="Forecast rise in overconfidence (points)", ylabel="True rise (points)")
    legend_above(figure)
    return figure


def finding(found: Sequence[Forecast]) -> str:
    if not found:
        return ""
    rows = pd.DataFrame([each.overall.T["calibration"] for each in found])
    raw, allowed = ((rows[column] - rows["true"]).abs().mean() for column in ("raw", "value"))
    verdict = "helps" if allowed < raw else "**does not help**"
    inside = rows["true"].between(rows["low"], rows["high"]).sum()
    own, rival = np.mean([each.errors for each in found], axis=0)
    return (
        f"Over {len(rows)} split{'s' * (len(rows) > 1)}, the forecast of the calibration gap is "
        f"off by {points(allowed)} points on average, and its interval holds the truth in {inside} "
        f"of them. Without the allowance it is off by {points(raw)}, so the allowance {verdict}. "
        f"For a single supertype it is off by {points(own)} points, where one number for all "
        f"would be off by {points(rival)}."
    )
