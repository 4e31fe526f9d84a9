"""The paper's numbers, our values for them, and whether the two agree."""

from subtype_shift.scorecard.evidence import beside_paper
from subtype_shift.scorecard.findings import judge_findings
from subtype_shift.scorecard.paper import claims
from subtype_shift.scorecard.verdicts import judge_numbers

__all__ = ["beside_paper", "claims", "judge_findings", "judge_numbers"]
