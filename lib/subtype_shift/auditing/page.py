"""Reports as HTML: a page with its figures inside it and no script, or a notebook's output."""

import html
import re
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from subtype_shift import __version__
from subtype_shift.auditing import wording
from subtype_shift.report.text import printable

if TYPE_CHECKING:
    from subtype_shift.auditing.audit import Audit

TEMPLATES = Environment(
    loader=PackageLoader("subtype_shift.auditing"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _options_as_code(sentence: str) -> str:
    """Escape a sentence, and keep a line from breaking between the hyphens of an --option."""
    return re.sub(r"(?<= )--[a-z-]+", r"<code>\g<0></code>", html.escape(sentence))


TEMPLATES.filters |= {"printable": printable, "options_as_code": _options_as_code}


def render(**parts: object) -> str:
    """Fill in the page that the audit and the monitor share."""
    return TEMPLATES.get_template("report.html").render(version=__version__, **parts)


def page(audit: "Audit") -> str:
    from subtype_shift.auditing.figures import draw_figures  # matplotlib is slow to import

    return render(
        title="Subtype shift audit",
        purpose=wording.PURPOSE,
        source=audit.findings.source,
        sizes=audit.sizes,
        terms=wording.TERMS | (wording.FOLD_TERMS if audit.findings.folds else {}),
        sections=audit.sections,
        remarks=audit.remarks,
        verdict=[wording.answer(audit.findings), *wording.verdict_sentences(audit.findings)],
        figures=draw_figures(audit.findings, audit.sections),
        next_steps=wording.next_steps(audit.findings),
    )


def fragment(audit: "Audit") -> str:
    return TEMPLATES.get_template("notebook.html").render(audit=audit)
