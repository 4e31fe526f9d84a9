"""The numbers behind explorer.js: every bin's sums, at every temperature."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from subtype_shift.analysis.calibration import ece, equal_width_bins, log_losses
from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.analysis.weighting import group_sums
from subtype_shift.predictions import Predictions, pooled
from subtype_shift.report.figures import SMALLEST_BIN

SPLITS = ("seen", "unseen", "mixture")
TEMPERATURES = (2 ** np.linspace(-1, 3, 49)).round(2)
WITHOUT_SCRIPTS = (
    "<b>The sliders and their three diagrams need JavaScript.</b> In JupyterLab, choose Run, then "
    "Run All Cells, and they appear here. The table below has the main results."
)


def _weights(seen: Predictions, unseen: Predictions, shares: Sequence[float]) -> np.ndarray:
    """For each share, the weights of the seen and then the unseen rows."""
    return np.array([np.r_[(1 - share) * seen.weights, share * unseen.weights] for share in shares])


def oracle_temperatures(
    seen: Predictions, unseen: Predictions, shares: Sequence[float]
) -> np.ndarray:
    """For each share, the one of `TEMPERATURES` that gives the mixture the least NLL."""
    both = pooled([seen, unseen])
    # No temperature helps a label of probability zero, so its loss is held at a constant.
    losses = np.array([log_losses(Temperature(t)(both)).clip(max=1e3) for t in TEMPERATURES])
    return TEMPERATURES[(losses @ _weights(seen, unseen, shares).T).argmin(axis=0)]


def _bin_sums(split: Predictions, temperature: float, bins: int) -> dict[str, list[float]]:
    """Sums, unlike means, add up: so the page can mix the two sides exactly, in any share."""
    confidence = Temperature(temperature)(split).confidence
    bin_of = equal_width_bins(confidence, bins)
    columns = {"mass": 1, "confidence": confidence, "right": split.correct}
    sums = {name: group_sums(bin_of, split.weights * v, bins) for name, v in columns.items()}
    # Twice, so that a value ending in 5 rounds the same way on every processor.
    return {name: values.round(9).round(6).tolist() for name, values in sums.items()}


@dataclass(frozen=True, repr=False)
class Explorer:
    """The sliders, as a notebook's output. `explorer` makes one."""

    data: dict[str, object]
    errors: pd.DataFrame

    def _script(self, element: str) -> str:
        code = Path(__file__).with_suffix(".js").read_text("utf-8")
        data = json.dumps(self.data, separators=(",", ":")).replace("<", r"\u003c")
        return f"({code})({element}, {data});"

    def __repr__(self) -> str:
        return "Reliability diagrams with two sliders"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """Quarto shows the Markdown, and runs its script. JupyterLab runs the JavaScript if it
        trusts the notebook, and otherwise shows the Markdown without its script.

        With text/html or application/javascript, Quarto would load scripts from the web.
        """
        script = self._script('document.getElementById("explorer")')
        page = f'<div id="explorer">{WITHOUT_SCRIPTS}</div>\n\n<script>\n{script}\n</script>'
        return {"text/markdown": page, "text/javascript": self._script("element")}


def explorer(seen: Predictions, unseen: Predictions, bins: int, choices: pd.DataFrame) -> Explorer:
    """Show reliability diagrams that follow the temperature and the share of unseen subtypes.

    Args:
        seen: a model's answers on seen subtypes.
        unseen: its answers on unseen subtypes.
        bins: of the diagrams and of ECE.
        choices: temperatures, with a row for each share and a column for each way of choosing
            one. Each column becomes a button, and so does the oracle, which minimises the NLL.

    Returns:
        A notebook's output. Its `errors` has, for each `share` and `method`, the `temperature` and
        the ECE (`value`) that it gives on each `split`: seen, unseen and their mixture.
    """
    choices = choices.assign(Oracle=oracle_temperatures(seen, unseen, list(choices.index))).round(2)
    both, errors = pooled([seen, unseen]), []
    for share, method in product(choices.index, choices):
        scaled = Temperature(temperature := choices[method][share])(both)
        found = ece(scaled.confidence, scaled.correct, _weights(seen, unseen, [0, 1, share]), bins)
        errors += [(share, method, temperature, *pair) for pair in zip(SPLITS, found, strict=True)]
    temperatures = np.union1d(TEMPERATURES, choices)
    data: dict[str, object] = {
        "smallest_bin": SMALLEST_BIN,
        "shares": choices.index.tolist(),
        "temperatures": temperatures.tolist(),
        "choices": {name: temperatures.searchsorted(choices[name]).tolist() for name in choices},
    }
    for name, split in {"seen": seen, "unseen": unseen}.items():
        data[name] = [_bin_sums(split, temperature, bins) for temperature in temperatures]
    columns = ["share", "method", "temperature", "split", "value"]
    return Explorer(data, pd.DataFrame(errors, columns=columns))
