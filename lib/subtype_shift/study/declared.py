"""Going: import these from `study.fields`."""

from subtype_shift.study.fields import PLACES
from subtype_shift.study.fields import StudyFields as DeclaredFields

__all__ = ["PLACES", "DeclaredFields"]
