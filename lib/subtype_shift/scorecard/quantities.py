"""What each quantity in the paper's claims means, and how closely ours must match it."""

from typing import NamedTuple


class Unit(NamedTuple):
    digits: int | None  # None for a fraction, which is written in percentage points
    absolute: float = 0  # the tolerance, with `relative` times the paper's value
    relative: float = 0


# These tolerances were fixed before any real run had finished. Do not tune them to a result.
POINTS, AUROC, RHO = Unit(None, absolute=0.03), Unit(3, absolute=0.03), Unit(2, absolute=0.1)
T_STATISTIC, RATIO, IMAGES = Unit(1, absolute=1), Unit(2, relative=0.1), Unit(0, relative=0.1)
COUNT = FACT = Unit(0)  # a fact is 1 if it is true


class Quantity(NamedTuple):
    label: str
    unit: Unit = POINTS
    null: float | None = None  # its value if there were no effect; without one it has no direction


# By the function of evidence.py that measures them, or the values that they are pooled from.
GROUPS = {
    "sizes": {
        "supertypes": Quantity("Supertypes", COUNT),
        "subtypes": Quantity("Subtypes", COUNT),
        "seen_subtypes": Quantity("Seen subtypes", COUNT),
        "unseen_subtypes": Quantity("Unseen subtypes", COUNT),
        "species_threshold": Quantity("Fewest species in a supertype", COUNT),
        "kingdoms": Quantity("Kingdoms", COUNT),
        "train_images": Quantity("Training images", IMAGES),
        "test_images": Quantity("Images in a test split", IMAGES),
    },
    "calibration": {
        "seen_accuracy": Quantity("Seen accuracy"),
        "unseen_accuracy": Quantity("Unseen accuracy"),
        "unseen_confidence": Quantity("Unseen confidence"),
        "seen_ece": Quantity("Seen ECE"),
        "unseen_ece": Quantity("Unseen ECE"),
        "accuracy_gap": Quantity("Accuracy gap", null=0),
        "confidence_gap": Quantity("Confidence gap", null=0),
        "calibration_gap": Quantity("Calibration gap", null=0),
        "seen_top_bin": Quantity("Seen images in the top bin"),
        "unseen_top_bin": Quantity("Unseen images in the top bin"),
        "binning_difference": Quantity("Effect of equal-mass bins on the calibration gap"),
        "nll_rises": Quantity("NLL rises", FACT),
        "brier_rises": Quantity("Brier score rises", FACT),
        "nll_tracks_gap": Quantity("Rank correlation of NLL and calibration gaps", RHO, 0),
        "brier_tracks_gap": Quantity("Rank correlation of Brier and calibration gaps", RHO, 0),
        "auroc_gap": Quantity("Fall in failure AUROC", AUROC, 0),
        "aurc_ratio": Quantity("AURC, unseen ÷ seen", RATIO, 1),
    },
    "corruption": {
        "matched_corruptions": Quantity("Corruptions that match the unseen accuracy", COUNT),
        "corruption_loss": Quantity("Confidence lost to corruption", null=0),
        "subtype_loss": Quantity("Confidence lost to subtype shift", null=0),
        "mean_corruption_loss": Quantity("Mean confidence lost to corruption", null=0),
        "mean_subtype_loss": Quantity("Mean confidence lost to subtype shift", null=0),
    },
    "recalibration": {
        "temperature": Quantity("Temperature fitted on seen subtypes", RATIO, 1),
        "temperature_seen_ece": Quantity("Seen ECE after temperature"),
        "temperature_unseen_ece": Quantity("Unseen ECE after temperature"),
        "temperature_gap": Quantity("Calibration gap after temperature", null=0),
        "temperature_relief": Quantity("Unseen ECE removed by temperature (%)", null=0),
        "temperature_ece_ratio": Quantity("ECE after temperature, unseen ÷ seen", RATIO, 1),
        "temperature_narrows": Quantity("Temperature narrows the gap", FACT),
        "vector_seen_ece": Quantity("Seen ECE after vector scaling"),
        "vector_unseen_ece": Quantity("Unseen ECE after vector scaling"),
        "vector_gap": Quantity("Calibration gap after vector scaling", null=0),
        "oracle_temperature": Quantity("Oracle temperature", RATIO, 1),
        "oracle_seen_ece": Quantity("Seen ECE at the oracle temperature"),
        "oracle_unseen_ece": Quantity("Unseen ECE at the oracle temperature"),
        "has_largest_gap": Quantity("Has the largest gap of the five", FACT),
        "has_largest_temperature_gap": Quantity("Has the largest gap after temperature", FACT),
    },
    "detection": {
        "msp_auroc": Quantity("Novelty AUROC of MSP", AUROC, 0.5),
        "energy_auroc": Quantity("Novelty AUROC of energy", AUROC, 0.5),
        "mahalanobis_auroc": Quantity("Novelty AUROC of Mahalanobis", AUROC, 0.5),
        "msp_tpr": Quantity("MSP's TPR at 5% FPR", null=0.05),
        "msp_correct_only": Quantity("MSP's AUROC on right answers", AUROC, 0.5),
        "energy_correct_only": Quantity("Energy's AUROC on right answers", AUROC, 0.5),
        "msp_correct_only_fall": Quantity("MSP's AUROC, all minus right answers", AUROC),
        "energy_correct_only_fall": Quantity("Energy's AUROC, all minus right answers", AUROC),
    },
    "diversity": {
        "diversity_rho": Quantity("Rank correlation of subtype count and overconfidence", RHO, 0),
        "diversity_t": Quantity("Regression t statistic for 1/√(seen subtypes)", T_STATISTIC, 0),
        "seen_accuracy_t": Quantity("Regression t statistic for seen accuracy", T_STATISTIC),
        "overconfidence": Quantity("Overconfidence, all supertypes", null=0),
        "triaged_overconfidence": Quantity("Overconfidence after triage", null=0),
    },
    "k_sweep": {
        "k1_gap": Quantity("Calibration gap at k = 1", null=0),
        "k4_gap": Quantity("Calibration gap at k = 4", null=0),
    },
    "two_stage": {
        "two_stage_accuracy_gap": Quantity("Accuracy gap, two-stage", null=0),
        "two_stage_confidence_gap": Quantity("Confidence gap, two-stage", null=0),
        "two_stage_calibration_gap": Quantity("Calibration gap, two-stage", null=0),
        "two_stage_change": Quantity("Calibration gap, two-stage minus direct", null=0),
        "two_stage_change_size": Quantity("Calibration gap, two-stage minus direct, unsigned"),
        "both_protocols_gap": Quantity("Calibration gap with either training", null=0),
    },
    "pretrained": {
        "pretrained_confidence_gap": Quantity("Confidence gap, pretrained", null=0),
        "pretrained_calibration_gap": Quantity("Calibration gap, pretrained", null=0),
        "pretrained_mahalanobis_auroc": Quantity("Mahalanobis AUROC, pretrained", AUROC, 0.5),
    },
}
QUANTITIES = {name: kind for group in GROUPS.values() for name, kind in group.items()}


def group_of(name: str) -> str:
    if "/" in name:
        return "supertypes"
    return next(group for group, members in GROUPS.items() if name in members)


def quantity(name: str) -> Quantity:
    """ "seen_ece/dog" is `seen_ece` for the one supertype."""
    general, _, supertype = name.partition("/")
    found = QUANTITIES[general]
    label = f"{found.label}: {supertype.replace('_', ' ')}" if supertype else found.label
    return found._replace(label=label)
