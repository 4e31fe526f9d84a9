"""The remedies on the page: one table and one figure, then detectors and conformal sets."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from subtype_shift.remedies.choosing import BASELINE, PLAIN, Method
from subtype_shift.remedies.comparison import ORACLE, Comparison
from subtype_shift.report.display import estimate, number, points
from subtype_shift.report.gap_tables import SCORES
from subtype_shift.report.style import GREY, INK, SIDES, WIDTH, footnote, legend_above, styled

TARGET_RATIO, HOPED_ECE, HOPED_AUROC = 0.6, 0.05, 0.8
TRAININGS = {
    PLAIN: "Plain",
    "label_smoothing": "Smoothing",
    "subtype_loss": "Subtype loss",
    "ensemble": "Ensemble",
}
CALIBRATIONS = {
    "none": "uncalibrated",
    BASELINE: "seen T",
    "stand_in_temperature": "stand-in T",
    "novelty_temperature": "per-image T",
    "oracle_temperature": "oracle T",
}
DETECTORS = SCORES | {
    "neighbours": "Nearest neighbours",
    "relative_mahalanobis": "Relative Mahalanobis",
    "subtype_mahalanobis": "Subtype centroids",
    "early_mahalanobis": "Earlier layer",
    "subtype_head": "Subtype head",
    "disagreement": "Disagreement",
    "combined": "All combined",
}
# Each metric's title, scale and decimals.
METRICS = {
    "ece": ("ECE", 100, 1),
    "nll": ("NLL", 1, 2),
    "brier": ("Brier", 1, 2),
    "accuracy": ("Accuracy", 100, 1),
    "failure_auroc": ("Failure AUROC", 1, 2),
}


def title(method: Method) -> str:
    return f"{TRAININGS[method.training]}, {CALIBRATIONS[method.calibration]}"


def _available(comparison: Comparison) -> list[Method]:
    return [method for method in comparison.methods if not comparison.lacking(method)]


def _plus_minus(row: pd.Series, scale: int = 1, digits: int = 2) -> str:
    value, margin = scale * row["value"], scale * (row["high"] - row["value"])
    return number(value, digits) + f"\u00a0±{number(margin, digits)}" * bool(np.isfinite(margin))


def lacking_note(comparison: Comparison) -> str:
    reasons = dict.fromkeys(filter(None, map(comparison.lacking, comparison.methods)))
    code = (reason.replace(" with: ", " with:\n\n    ") for reason in reasons)
    return "\n\n".join(f"**Some methods have no result.** {reason}" for reason in code)


def choice_table(comparison: Comparison) -> pd.DataFrame:
    rows = [
        (
            f"**{title(method)}**" if method == comparison.recommended else title(method),
            *map(points, (found.worse_ece, *found.accuracies)),
        )
        for method, found in comparison.fitted.items()
        if np.isfinite(found.worse_ece)
    ]
    accuracies = ["Accuracy: seen-val", "Folds' seen images", "Stand-ins"]
    return pd.DataFrame(rows, columns=["Method", "Worse ECE", *accuracies])


def main_table(comparison: Comparison, estimates: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for method in _available(comparison):
        found, cost = estimates.T[method.name], comparison.cost(method)
        name = f"**{title(method)}**" if method == comparison.recommended else title(method)
        costs = f"{cost['training_cost']:.1f}\u00a0/\u00a0{cost['inference_cost']}"
        for side in ("seen", "unseen"):
            scores = (_plus_minus(found[f"{k}_{side}"], *form[1:]) for k, form in METRICS.items())
            once = name, _plus_minus(found["novelty_auroc"]), costs
            first, *last = once if side == "seen" else ("", "", "")
            rows.append((first, side, *scores, *last))
    titles = [form[0] for form in METRICS.values()]
    return pd.DataFrame(rows, columns=["Method", "Split", *titles, "Novelty AUROC", "Cost"])


@styled
def main_figure(comparison: Comparison, estimates: pd.DataFrame) -> Figure:
    methods = _available(comparison)
    places, size = np.arange(len(methods)), (WIDTH, 2.2 + 0.46 * len(methods))
    figure, grid = plt.subplots(2, 4, figsize=size, sharey=True)
    *paired, novelty, training, inference = panels = list(grid.flat)

    def draw(panel: plt.Axes, name: str, scale: int, offset: float, **look: object) -> None:
        value, low, high = (scale * estimates.T[[(m.name, name) for m in methods]]).to_numpy()
        bars = np.nan_to_num([value - low, high - value])
        panel.errorbar(value, places + offset, xerr=bars, linestyle="", ms=4, lw=1, **look)  # type: ignore[arg-type]

    for panel, (name, (heading, scale, _)) in zip(paired, METRICS.items(), strict=True):
        for offset, (side, look) in zip((-0.16, 0.16), SIDES.items(), strict=True):
            draw(panel, f"{name}_{side.removeprefix('test_')}", scale, offset, **look)
        panel.set_title(heading)
    target = 100 * TARGET_RATIO * estimates["value"][BASELINE, "worse_ece"]
    paired[0].axvline(target, color=INK, linestyle="--", linewidth=0.8, label="Target")
    draw(novelty, "novelty_auroc", 1, 0, color=INK, marker="D")
    novelty.set_title("Novelty AUROC")
    for panel, kind in ((training, "training"), (inference, "inference")):
        panel.barh(places, [comparison.cost(m)[f"{kind}_cost"] for m in methods], color=GREY)
        panel.set_title(f"{kind.capitalize()} cost")
    chosen = methods.index(comparison.recommended)
    for panel in panels:
        panel.axhspan(chosen - 0.5, chosen + 0.5, color="#EEEEEE", zorder=0)
    panels[0].set_yticks(places, list(map(title, methods)))
    panels[0].set_ylim(len(methods) - 0.5, -0.5)
    legend_above(figure)
    footnote(figure, f"{comparison.run.title} on {comparison.run.source}. Shaded: recommended")
    return figure


def detector_table(detection: pd.DataFrame) -> pd.DataFrame:
    """Each detector on the plain model, and then the best on each other training."""
    names = [(PLAIN, name) for name in DETECTORS if (PLAIN, name) in detection.index]
    for training in (t for t in TRAININGS if t != PLAIN and t in detection.index.unique(0)):
        own = detection["stand_ins"][training].dropna()
        names += [
            (training, name) for name in own.index if name == "disagreement" or name == own.idxmax()
        ]
    rows = [
        (
            TRAININGS[training],
            DETECTORS.get(name, name),
            number(detection["stand_ins"][training, name]),
            estimate(detection.T[training, name], in_points=False),
        )
        for training, name in names
    ]
    return pd.DataFrame(
        rows, columns=["Training", "Detector", "On stand-ins", "On unseen subtypes"]
    )


def detector_finding(detection: pd.DataFrame) -> str:
    if detection["stand_ins"].isna().all():
        return ""
    training, name = best = detection.index[int(detection["stand_ins"].argmax())]
    found, usual = detection.T[best], detection["value"][PLAIN, "msp"]
    return (
        f"The stand-ins' best detector is **{DETECTORS.get(name, name).lower()}** "
        f"({TRAININGS[training].lower()}). Its real AUROC is {estimate(found, False)}, "
        f"against {number(usual)} for plain MSP, so it "
        f"{'reaches' if found['value'] >= HOPED_AUROC else '**does not reach**'} {HOPED_AUROC}."
    )


def coverage_table(coverage: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (
            f"Folds, {share:.0%} stand-ins" if share else "Seen-val, as usual",
            *(estimate(coverage.T[share, side, "coverage"].clip(0, 1)) for side in (0, 1)),
            *(number(coverage["value"][share, side, "size"], 1) for side in (0, 1)),
        )
        for share in coverage.index.unique(0)
    ]
    columns = ["Seen coverage", "Unseen coverage", "Seen size", "Unseen size"]
    return pd.DataFrame(rows, columns=["Threshold from", *columns])


def finding(comparison: Comparison, estimates: pd.DataFrame) -> str:
    chosen = comparison.recommended
    if not comparison.sides[PLAIN].folds:
        return "Without stand-ins there is nothing to choose on, so the seen-val temperature stays."
    ours, usual, oracle = (estimates.T[name] for name in (chosen.name, BASELINE, ORACLE.name))
    return (
        f"The stand-ins recommend **{title(chosen)}**. On the real test sets its ECE is "
        f"{points(ours['ece_seen']['value'])} points on seen subtypes and "
        f"{points(ours['ece_unseen']['value'])} on unseen ones, where the seen-val temperature has "
        f"{points(usual['ece_seen']['value'])} and {points(usual['ece_unseen']['value'])}. "
        f"{against_target(pd.DataFrame(ours))} "
        f"It {'reaches' if ours['worse_ece']['value'] <= HOPED_ECE else '**does not reach**'} "
        f"{points(HOPED_ECE)} points on both. The plain model's oracle temperature, fitted on the "
        f"test labels, leaves {points(oracle['worse_ece']['value'])}."
    )


def against_target(found: pd.DataFrame) -> str:
    """Each half of the target, judged by the estimate and qualified by its interval."""
    ratio, seen, unseen = (
        found[name] for name in ("ece_ratio", "accuracy_change_seen", "accuracy_change_unseen")
    )
    calibration = f"**misses** our target of {TARGET_RATIO}"
    if ratio["value"] <= TARGET_RATIO:
        unsure = ", though its interval reaches past it" * bool(ratio["high"] > TARGET_RATIO)
        calibration = f"meets our target of {TARGET_RATIO}{unsure}"
    accuracy = "none is lost"
    if losses := [change for change in (seen, unseen) if change["value"] < -1e-9]:
        unsure = ", by less than its uncertainty" * all(loss["high"] > 0 for loss in losses)
        accuracy = f"it **misses** our target of no loss{unsure}"
    return (
        f"The ratio of the worse ECEs is {estimate(ratio, False)}, which {calibration}. Accuracy "
        f"changes by {estimate(seen)} points on seen subtypes and {estimate(unseen)} on unseen "
        f"ones, so {accuracy}."
    )


def plain_finding(estimates: pd.DataFrame) -> str:
    if "novelty_temperature" not in estimates.index.unique(0):
        return ""
    one, each = (estimates["value"][f"{kind}_temperature"] for kind in ("stand_in", "novelty"))
    ratio = estimates.T["stand_in_temperature", "ece_ratio"]
    return (
        "On the plain model, the stand-in temperature changes no answer, and has a ratio of "
        f"{estimate(ratio, False)}. A temperature for each image takes its worse ECE from "
        f"{points(one['worse_ece'])} points to {points(each['worse_ece'])}, and unseen NLL from "
        f"{number(one['nll_unseen'], 2)} to {number(each['nll_unseen'], 2)}."
    )


def training_finding(comparison: Comparison, estimates: pd.DataFrame) -> str:
    lines = [
        f"- {TRAININGS[training]}: a ratio of {estimate(found['ece_ratio'], False)}, and a change "
        f"in seen accuracy of {estimate(found['accuracy_change_seen'])} points."
        for training in comparison.trainings
        if training != PLAIN
        for found in [estimates.T[Method(training, BASELINE).name]]
    ]
    opening = "What training does by itself, under the seen-val temperature:\n"
    return "\n".join([opening, *lines]) if lines else ""
