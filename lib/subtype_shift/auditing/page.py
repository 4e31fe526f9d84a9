"""An audit as one HTML page, with its figures inside it and no script."""

import base64
import io
from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from subtype_shift import __version__
from subtype_shift.analysis.breakdowns import reliability
from subtype_shift.auditing.findings import Findings
from subtype_shift.auditing.formats import as_html, printable
from subtype_shift.auditing.tables import Table
from subtype_shift.report import conformal, detection, gap_figures
from subtype_shift.report.style import SIDES

if TYPE_CHECKING:
    from subtype_shift.auditing.audit import Audit

ROWS_SHOWN, ROWS_FOLDED = 10, 1000
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 52rem; margin: 2rem auto; padding: 0 1rem;
  color: #222; background: #fff; overflow-wrap: break-word }
img { max-width: 100%; height: auto } figure { margin: 1rem 0 }
.table { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .6rem; border-bottom: 1px solid #ddd; text-align: left;
  font-size: .9rem }
td { overflow-wrap: anywhere } td[style*=right] { white-space: nowrap }
td:not([style*=right]) { min-width: 8em }
@media (max-width: 30rem) { th, td { padding: .25rem; font-size: .8rem } }
.verdict { border-left: .3rem solid #D55E00; padding: .6rem 1rem; background: #f6f6f6 }
figcaption, .note, summary, footer { color: #595959; font-size: .9rem }
"""


def page(audit: "Audit") -> str:
    figures = _figures(audit.findings)
    sections = [
        _section(table, 2) + figures.get(name, "") for name, table in audit.sections.items()
    ]
    source = escape(printable(audit.findings.source))
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Subtype shift audit: {source}</title><style>{STYLE}</style></head><body>
<h1>Subtype shift audit</h1>
<p>{source}: {escape(audit.sizes)}</p>
<p class="verdict">{escape(audit.verdict)}</p>
{"".join(sections)}{_remarks(audit.remarks, 2)}
<footer><p>Made by subtype-shift {__version__}, with the method of “Subtype Robustness Is Not Just
Accuracy” (arXiv:2608.00928).</p></footer></body></html>
"""


def fragment(audit: "Audit") -> str:
    """For a notebook. The classes keep MathJax away from names with dollar signs."""
    shown = (table for name, table in audit.sections.items() if name != "scores")
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(audit.verdict)}</b></p>'
        f"{''.join(_section(table, 4, 5) for table in shown)}{_remarks(audit.remarks, 4)}</div>"
    )


def _section(table: Table, level: int, shown: int = ROWS_SHOWN) -> str:
    def rows(first: int, last: int) -> str:
        return f'<div class="table">{as_html(table._replace(frame=table.frame[first:last]))}</div>'

    shown = shown if table.title.endswith("worst first") else len(table.frame)
    text = f'<h{level}>{table.title}</h{level}><p class="note">{table.note}</p>{rows(0, shown)}'
    if more := len(table.frame[shown:ROWS_FOLDED]):
        text += f"<details><summary>The next {more:,}</summary>{rows(shown, ROWS_FOLDED)}</details>"
    return text


def _remarks(remarks: Iterable[str], level: int) -> str:
    items = "".join(f"<li>{escape(printable(remark))}</li>" for remark in remarks)
    return f"<h{level}>Notes</h{level}><ul>{items}</ul>" * bool(items)


def _figures(found: Findings) -> dict[str, str]:
    """By the table that they follow."""
    curves = {
        side: reliability(found.predictions(side), found.bins, found.resamples) for side in SIDES
    }
    figures = {
        "gaps": _embedded(
            gap_figures.figure_6({found: curves}, found.bins),
            "Reliability diagrams with 95% bands. A curve below the diagonal is overconfident.",
        ),
        "scores": _embedded(
            gap_figures.risk_coverage_figure([found]),
            "Risk against coverage: the errors left when only the most confident answers are kept.",
        ),
        "detection": _embedded(
            detection.distribution_figure(
                [found], [n for n in detection.SCORES if n in found.score_names]
            ),
            "The novelty scores' distributions. An alarm flags what lies right of the dashed line.",
        ),
    }
    if "conformal" not in found.skipped:
        caption = "The coverage of conformal sets against their promise, and their size."
        figures["conformal"] = _embedded(
            conformal.coverage_figure({found: found.coverage}), caption
        )
    return figures


def _embedded(figure: Figure, caption: str) -> str:
    figure.savefig(png := io.BytesIO(), format="png", dpi=140, bbox_inches="tight")
    source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    image = f'<img src="{source}" width="560" alt="{caption}">'
    return f"<figure>{image}<figcaption>{caption}</figcaption></figure>"
