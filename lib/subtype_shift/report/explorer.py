"""The numbers behind explorer.html: every bin's sums, at every temperature."""

import json
from pathlib import Path

import numpy as np
from IPython.display import Markdown

from subtype_shift.analysis.calibration import equal_width_bins, log_losses
from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.analysis.weighting import group_sums, mean
from subtype_shift.predictions import Predictions

TEMPERATURES = (2 ** np.linspace(-1, 3, 49)).round(3)


def explorer_data(seen: Predictions, unseen: Predictions, bins: int) -> dict[str, object]:
    """Sums, unlike means, add up: so the page can mix the two sides exactly, in any share."""

    def at(split: Predictions, temperature: float) -> dict[str, object]:
        scaled = Temperature(temperature)(split)
        bin_of = equal_width_bins(scaled.confidence, bins)
        columns = {"mass": 1, "confidence": scaled.confidence, "right": split.correct}
        sums = {k: group_sums(bin_of, split.weights * v, bins) for k, v in columns.items()}
        sums["nll"] = mean(log_losses(scaled).clip(max=1e3), split.weights)
        # Twice, so that a value ending in 5 rounds the same way on every processor.
        return {name: values.round(9).round(5).tolist() for name, values in sums.items()}

    sides = {"seen": seen, "unseen": unseen}
    return {"temperatures": TEMPERATURES.tolist()} | {
        name: [at(split, temperature) for temperature in TEMPERATURES]
        for name, split in sides.items()
    }


def explorer(seen: Predictions, unseen: Predictions, bins: int) -> Markdown:
    """Raw HTML inside Markdown, since an HTML output would make Quarto load scripts from the web.

    JupyterLab and GitHub drop the script, and show the sentence that it would have replaced.
    """
    data = json.dumps(explorer_data(seen, unseen, bins), separators=(",", ":"))
    page = Path(__file__).with_suffix(".html").read_text("utf-8")
    return Markdown(page.replace("DATA", data))
