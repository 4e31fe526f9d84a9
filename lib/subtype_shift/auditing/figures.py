"""The figures of an audit's report. Each has one panel, so that it can be read on a phone."""

import base64
import io
from collections.abc import Callable, Iterable
from functools import partial

import matplotlib as mpl
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from subtype_shift.analysis.breakdowns import reliability, risk_coverage_curve
from subtype_shift.analysis.detection import novelty_scores
from subtype_shift.auditing.findings import Findings
from subtype_shift.auditing.sections import score_label
from subtype_shift.report.figures import MARKERS, SMALLEST_BIN, THEME, finish

STYLES: dict[str, dict] = {
    "seen": {"color": THEME["palette"][0], "marker": "o", "label": "Seen subtypes"},
    "unseen": {"color": THEME["palette"][1], "marker": "s", "label": "Unseen subtypes"},
}
REFERENCE: dict = {"color": "grey", "linestyle": ":"}


def _reliability(panel: Axes, found: Findings) -> str:
    for side, split in {"seen": found.seen, "unseen": found.unseen}.items():
        curve = reliability(split, found.bins)
        curve, style = curve[curve["share"] >= SMALLEST_BIN], STYLES[side]
        panel.plot(curve["confidence"], curve["accuracy"], **style)
        panel.fill_between(
            curve["confidence"], curve["low"], curve["high"], color=style["color"], alpha=0.15
        )
    panel.plot([0, 1], [0, 1], label="Perfect calibration", **REFERENCE)
    panel.set(xlabel="Confidence (%)", ylabel="Accuracy (%)")
    return (
        "Accuracy at each level of confidence, with 95% bands. Below the diagonal, the model is "
        "overconfident."
    )


def _risk_coverage(panel: Axes, found: Findings) -> str:
    for side, split in {"seen": found.seen, "unseen": found.unseen}.items():
        curve = risk_coverage_curve(split)
        panel.plot(curve["coverage"], curve["risk"], markevery=10, **STYLES[side])
    panel.set(xlabel="Answers kept, most confident first (%)", ylabel="Error rate (%)")
    return "The error rate that is left when only the most confident answers are kept."


def _roc_curves(panel: Axes, found: Findings) -> str:
    seen, unseen = novelty_scores(found.seen), novelty_scores(found.unseen)
    for name, marker in zip(found.novelty.index, MARKERS, strict=False):
        both = np.hstack([seen[name], unseen[name]])
        cuts = np.quantile(both, np.linspace(0, 1, 51), method="inverted_cdf")
        false_alarms = [1, *(found.seen.weights @ (seen[name] > cut) for cut in cuts)]
        flagged = [1, *(found.unseen.weights @ (unseen[name] > cut) for cut in cuts)]
        panel.plot(false_alarms, flagged, marker=marker, markevery=0.15, label=score_label(name))
    panel.plot([0, 1], [0, 1], label="Chance", **REFERENCE)
    panel.set(xlabel="Seen inputs flagged (%)", ylabel="Unseen inputs flagged (%)")
    return "ROC curves: what each score flags as its threshold moves. The top left is perfect."


def _coverage(panel: Axes, found: Findings) -> str:
    coverage = found.coverage["coverage"]
    for side, style in STYLES.items():
        panel.plot(coverage.index, coverage[side], **style)
    panel.plot(coverage.index, coverage.index, label="Target", **REFERENCE)
    panel.set(xlabel="Target coverage (%)", ylabel="Actual coverage (%)")
    return "Below the dotted line, the sets miss the true class more often than promised."


# By section. Each draws on a panel, and returns its caption.
FIGURES: dict[str, Callable[..., str]] = {
    "gaps": _reliability,
    "scores": _risk_coverage,
    "detection": _roc_curves,
    "conformal": _coverage,
}


def draw_figures(found: Findings, sections: Iterable[str]) -> dict[str, dict[str, str]]:
    """Draw the figure of each section that has one."""
    return {
        name: draw_figure(partial(FIGURES[name], found=found), "the audited test rows", "xy")
        for name in filter(FIGURES.__contains__, sections)
    }


def draw_figure(draw: Callable[[Axes], str], source: str, percent: str) -> dict[str, str]:
    """Return the `caption` that `draw` returns, and what it draws as a `png` in base64."""
    with mpl.rc_context():  # the caller's own figures keep their style
        sns.set_theme(**THEME | {"font_scale": 1.15})
        figure = Figure(figsize=(5.5, 4.4))
        caption = draw(figure.subplots())
        finish(figure, [source], percent)
        figure.savefig(png := io.BytesIO(), format="png", dpi=140)
    return {"caption": caption, "png": base64.b64encode(png.getvalue()).decode()}
