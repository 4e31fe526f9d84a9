"""The executable edition of "Subtype Robustness Is Not Just Accuracy" (arXiv:2608.00928)."""

from importlib import import_module
from typing import TYPE_CHECKING

from subtype_shift.corruptions.constants import NAMES as CORRUPTIONS
from subtype_shift.errors import SubtypeShiftError

if TYPE_CHECKING:
    from subtype_shift.auditing.audit import Audit, audit
    from subtype_shift.auditing.models import audit_model
    from subtype_shift.corruptions.engine import corrupt
    from subtype_shift.monitoring.monitor import Monitor
    from subtype_shift.remedies.choosing import load_calibrator
    from subtype_shift.remedies.cross_validation import SubtypeKFold, cross_predict

__all__ = [
    "CORRUPTIONS",
    "Audit",
    "Monitor",
    "SubtypeKFold",
    "SubtypeShiftError",
    "audit",
    "audit_model",
    "corrupt",
    "cross_predict",
    "load_calibrator",
]
__version__ = "0.4.0"

# Imported on first use, so that importing the package is quick and does not load torch.
_HOMES = {
    "Audit": "auditing.audit",
    "Monitor": "monitoring.monitor",
    "SubtypeKFold": "remedies.cross_validation",
    "audit": "auditing.audit",
    "audit_model": "auditing.models",
    "corrupt": "corruptions.engine",
    "cross_predict": "remedies.cross_validation",
    "load_calibrator": "remedies.choosing",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
