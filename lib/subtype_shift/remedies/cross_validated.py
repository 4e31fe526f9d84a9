"""What an audit adds for a table of cross-validation folds: a forecast, and a calibrator."""

from functools import cached_property

import numpy as np
import pandas as pd

from subtype_shift.analysis.calibrators import Temperature
from subtype_shift.errors import SubtypeShiftError
from subtype_shift.predictions import Predictions
from subtype_shift.remedies.calibrators import UNSEEN_SHARE, NoveltyTemperature, StandInTemperature
from subtype_shift.remedies.choosing import BASELINE, judge_calibrations
from subtype_shift.remedies.signals import signal_names
from subtype_shift.remedies.stand_ins import Outputs, forecast

MOST_FITTED_LOGITS, FEWEST_FITTED_ROWS = 200_000, 2000  # in a split of a fold


class CrossValidated:
    """The numbers of the folds, as fractions. `class_mix` weighs the classes of every split."""

    def __init__(
        self, folds: list[Outputs], class_mix: np.ndarray | None, has_logits: bool, bins: int
    ) -> None:
        self.folds = [Outputs(*(s.with_class_mix(class_mix) for s in fold)) for fold in folds]
        self.bins = bins
        self.names = [name for name in signal_names(folds[0]) if has_logits or name != "energy"]

    @cached_property
    def forecast(self) -> pd.DataFrame:
        return forecast(self.folds, self.bins)

    @cached_property
    def calibrations(self) -> pd.DataFrame:
        return judge_calibrations(self._thinned, self.names, UNSEEN_SHARE, self.bins)

    @property
    def recommended(self) -> str:
        return str(self.calibrations["recommended"].idxmax())

    @property
    def recommended_scores(self) -> list[str]:
        """The novelty scores that the recommended calibrator reads."""
        return self.names if self.recommended == "novelty_temperature" else []

    def to_dict(self) -> dict[str, object]:
        errors = self.calibrations[["seen", "held_out"]].add_suffix("_ece")
        return {
            "forecast": self.forecast.to_dict("index"),
            "calibrators": errors.to_dict("index"),
            "recommended": self.recommended,
        }

    def calibrator(self, val: Predictions) -> Temperature | NoveltyTemperature:
        """Fit the recommended calibrator for the model whose validation answers are `val`."""
        if self.recommended == BASELINE:
            return Temperature.fit(val)
        names = self.recommended_scores
        for name in sorted({*names} - {*signal_names([val])}):
            raise SubtypeShiftError(f"The reference needs the folds' column score_{name}.")
        return StandInTemperature.fit(self._thinned, UNSEEN_SHARE, names).for_model(val)

    @cached_property
    def _thinned(self) -> list[Outputs]:
        """A calibrator has a handful of weights, so an even sample of each class is enough."""
        most = max(MOST_FITTED_LOGITS // len(self.folds[0].val.classes), FEWEST_FITTED_ROWS)

        def thin(split: Predictions) -> Predictions:
            place = pd.Series(split.labels).groupby(split.labels).cumcount().to_numpy()
            return split.select(place % (1 + len(split) // most) == 0)

        return [Outputs(*map(thin, fold)) for fold in self.folds]
