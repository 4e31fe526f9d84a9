"""The names of the remedies. Each is a way of training, followed by a calibrator or a score."""

from typing import NamedTuple

PLAIN, BACKBONE = "plain", "backbone"
ISOTONIC, MAX_LOGIT = "example_remedies.isotonic:fit", "example_remedies.max_logit:fit"
FROM_FOLDS = ("stand_in_temperature", "novelty_temperature")
TITLES = {
    "backbone": "Frozen backbone",
    "another_seed": "Another seed",
    "ensemble": "Ensemble of five",
    "label_smoothing": "Label smoothing",
    "subtype_loss": "Subtype loss",
    "focal": "Focal loss",
    "evidential": "Evidential loss",
    "mixup": "Mixup",
    "between_subtypes": "Subtype blending",
    "outlier_exposure": "Outlier exposure",
    "none": "Uncalibrated",
    "temperature": "Temperature",
    "stand_in_temperature": "Held-out temperature",
    "novelty_temperature": "Per-image temperature",
    "second_opinion": "Second opinion",
    "oracle_temperature": "Oracle temperature",
    ISOTONIC: "Isotonic regression",
    MAX_LOGIT: "Max-logit",
}
AFTER_TRAINING = {
    "none": "",
    "temperature": " + T",
    "stand_in_temperature": " + held-out T",
    "novelty_temperature": " + per-image T",
}


class Method(NamedTuple):
    training: str
    calibration: str

    @property
    def name(self) -> str:
        return self.calibration if self.training == PLAIN else "+".join(self)

    @property
    def uses_folds(self) -> bool:
        return self.calibration in (*FROM_FOLDS, "second_opinion")

    @property
    def title(self) -> str:
        """A user's own keeps its import path."""
        if self.training == PLAIN:
            return TITLES.get(self.calibration, self.calibration)
        return TITLES.get(self.training, self.training) + AFTER_TRAINING[self.calibration]


BASELINE = Method(PLAIN, "temperature")
SECOND_OPINION, ORACLE = Method(PLAIN, "second_opinion"), Method(PLAIN, "oracle_temperature")
