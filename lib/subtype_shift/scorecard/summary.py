"""How far each of the paper's main findings stands, over all the runs that test it."""

import pandas as pd

from subtype_shift.scorecard import paper
from subtype_shift.scorecard.findings import FAILS, FINDINGS, HOLDS, UNCLEAR

REPRODUCED = "Reproduced"
EXTENSION_ONLY = "Supported, but not on the paper's benchmark and network"
MIXED = "Inconclusive in at least one run"
CONTRADICTED = "Contradicted by a run"
NOT_RUN = "Not run"
STANDINGS = [REPRODUCED, EXTENSION_ONLY, MIXED, CONTRADICTED, NOT_RUN]


def summarise(judged: pd.DataFrame) -> pd.DataFrame:
    """Give each finding of `judge_findings` one row, with its `standing`.

    A finding that has reproductions is judged by those alone. `least` and `most` are the range of
    our estimates over its `runs`, of which it `holds` in some. `paper` is what the paper reports.
    A finding that names a `baseline` has its range too.
    """
    rows = []
    for finding in FINDINGS:
        tests = judged[judged["finding"] == finding.statement]
        reproductions = tests[tests["evidence"] == "reproduction"]
        counted = reproductions if len(reproductions) else tests
        rows.append(
            {
                "finding": finding.statement,
                "standing": _standing(set(counted["verdict"]), len(reproductions) > 0),
                "measure": finding.measure,
                "least": counted["value"].min(),
                "most": counted["value"].max(),
                "digits": counted["digits"].max(),
                "baseline": finding.baseline,
                "least baseline": counted["baseline"].min(),
                "most baseline": counted["baseline"].max(),
                "runs": len(counted),
                "holds": (counted["verdict"] == HOLDS).sum(),
                "paper": paper.with_numbers(finding.reported),
            }
        )
    return pd.DataFrame(rows).astype({"standing": pd.CategoricalDtype(STANDINGS)})


def _standing(verdicts: set[str], reproduction: bool) -> str:
    if not verdicts:
        return NOT_RUN
    if FAILS in verdicts:
        return CONTRADICTED
    if UNCLEAR in verdicts:
        return MIXED
    return REPRODUCED if reproduction else EXTENSION_ONLY
