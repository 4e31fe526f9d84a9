"""The errors that users are meant to see."""

import difflib
from collections.abc import Iterable


class SubtypeShiftError(ValueError):
    """A fault that the user can put right. The message names the cause and the next step."""

    def _render_traceback_(self) -> list[str]:
        # IPython's hook: notebooks and papermill show the message without our stack frames.
        return [f"{type(self).__name__}: {self}"]


class DamagedFileError(SubtypeShiftError):
    """A stored file is missing, truncated or corrupt, so making it again loses nothing."""


class TooFewSubtypesError(SubtypeShiftError):
    """A cross-validation fold would hold out no subtype, so its run has nothing to do."""


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    options = list(known)
    guess = difflib.get_close_matches(name.lower(), options, n=1)
    hint = f" Did you mean {guess[0]!r}?" if guess else ""
    return f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(options)}."
