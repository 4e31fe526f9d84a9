"""Print docs/api.md, from the docstrings."""

import inspect
import pkgutil
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property

from subtype_shift.analysis.calibrators import Calibrator
from subtype_shift.training.machine import Machine

# Under each heading: a module of subtype_shift, and the names in it.
SECTIONS = {
    "Auditing": {"": "audit audit_model Audit SubtypeShiftError"},
    "Cross-validation and monitoring": {
        "": "SubtypeKFold cross_predict Monitor",
        "remedies.stand_ins": "Outputs forecast forecast_by_supertype",
        "remedies.trainings": "outputs",
    },
    "Calibrators": {
        "analysis.calibrators": "Calibrator Temperature VectorScaling",
        "remedies.calibrators": "StandInTemperature NoveltyTemperature",
        "remedies.second_opinion": "SecondOpinion",
        "": "load_calibrator",
        "remedies.choosing": "recommend Recommendation",
    },
    "Remedies": {
        "remedies.comparison": "Comparison",
        "remedies.calibrators": "stand_in_threshold",
        "remedies.detectors": "nearest_neighbours relative_mahalanobis",
        "remedies.ensembles": "ensemble",
    },
    "Runs": {
        "study": "Study",
        "study.parameters": "notebook_study",
        "runs": "Run",
        "predictions": "Predictions",
        "auditing.export": "run_table",
        "study.shipped": "shipped_runs read_result",
        "data.class_lists": "class_list",
    },
    "Tidy results": {
        "study.tidy": "collect collect_splits answers_of supertypes_of RUN",
        "analysis.repeats": "over_repeats",
        "analysis.gaps": "estimate_metrics change_in_gaps",
        "analysis.breakdowns": "reliability risk_coverage_curve",
        "analysis.matching": "match corruption_losses",
        "analysis.recalibration": "estimate_recalibration",
        "analysis.detection": "estimate_detection",
        "analysis.conformal": "estimate_coverage",
        "analysis.interval_simulation": "interval_coverage",
        "monitoring.trials": "run_trials",
        "scorecard": "claims beside_paper judge_findings judge_numbers",
    },
    "Metrics": {
        "analysis.gaps": "compare split_metrics",
        "analysis.calibration": "ece ece_floor",
        "analysis.ranking": "auroc aurc",
        "analysis.detection": "detection novelty_scores",
        "analysis.diversity": "spearman gaps_by_distance",
        "analysis.conformal": "calibration_scores threshold outcomes_at",
    },
    "Showing results": {
        "report.display": "table say banner by_model require",
        "report.exports": "read_tables",
        "report.text": "points number estimate label readable listed escape",
        "report.figures": "THEME MARKERS finish diagonal dots_with_intervals line_with_band",
        "report.explorer": "explorer",
        "teaching": "check",
    },
    "Corruptions": {"": "corrupt CORRUPTIONS"},
}
CONSTANTS = {
    "RUN": "The names of the columns that `collect` adds.",
    "THEME": "The figures' style, for `sns.set_theme(**THEME)`.",
    "MARKERS": "A marker for each of the theme's colours, so that colour is never the only cue.",
    "CORRUPTIONS": "The names of the 15 corruptions.",
}
OPENING = """\
Generated from the docstrings by `scripts/api_reference.py`. What is not listed here may change in
any release.

A model predicts **supertypes** (its classes, such as fish), each made of **subtypes** (such as
trout) that are **seen** in training or **unseen**. The splits `train`, `seen_val` (validation) and
`test_seen` have the seen subtypes, and `test_unseen` has the others. A **calibrator** adjusts
probabilities so that confidence matches accuracy, as by dividing the logits by a **temperature**.
A **conformal set** lists an input's plausible labels. A **novelty score** rates how unlike the
training data an input is.

[Methods](methods.md) defines the novelty scores (MSP, energy, Mahalanobis) and the metrics, such as
ECE (expected calibration error), NLL (negative log-likelihood) and the seen-unseen **gaps**.
Metrics are fractions. "The paper" is [the one that we reproduce](../site/introduction.qmd)."""
INTRODUCTIONS = {
    "Auditing": "`audit` and `audit_model` return an `Audit`. The guide has "
    "[examples](audit.md#from-python), and\nexplains [each finding](audit.md#the-verdict).",
    "Cross-validation and monitoring": "Each fold's model is trained without some **held-out** "
    "seen subtypes, which imitate unseen ones\nand so **forecast** the gaps. [`Outputs`](#outputs) "
    "holds one fold's results. The guides to [folds](folds.md) and "
    "[the monitor](monitor.md)\nhave examples.",
    "Runs": "A **run** is one trained model with its predictions. Its **split seed** decides which "
    "subtypes are\nseen. [Extending](extending.md) has examples.",
    "Tidy results": "These make and show long DataFrames, in which `low` and `high` are the ends "
    "of a `value`'s 95% interval.",
    "Metrics": "`seen` and `unseen` are `Predictions`. Arrays have a value for each example: "
    "`correct` and\n`positive` are booleans, and `weights` are equal by default.",
    "Calibrators": "[The guide](calibrators.md) has examples. The Python names call a held-out "
    "subtype a *stand-in*.",
    "Remedies": "The [remedies](../notebooks/remedies.ipynb) reduce overconfidence on unseen "
    "subtypes, without any\nunseen data.",
}
# Their signatures would only distract.
NAME_ONLY = ("Audit", "Monitor", "Run", "Study", "SubtypeShiftError", "Recommendation")
SHORT_DEFAULTS = {repr(Machine()): "Machine()", "<factory>": "{}"}
INTERNAL = (
    *("unswept", "dataset_id", "repair", "thumbnails", "images_for", "require_images"),
    *("split", "specs"),
)


def signature(name: str, target: object) -> str:
    if isinstance(target, property | cached_property) or name in NAME_ONLY:
        return name
    parameters = [
        p.replace(annotation=p.empty)
        for p in inspect.signature(target).parameters.values()
        if p.name != "self"
    ]
    text = name + str(inspect.Signature(parameters))
    for default, short in SHORT_DEFAULTS.items():
        text = text.replace(default, short)
    return text


def markdown(docstring: str) -> str:
    """Google's sections get headings, arguments become a list, and pages become links."""
    text = re.sub(r"\n {8}", " ", docstring)
    text = re.sub(
        r"^(?:Args|Raises):(?:\n {4}.*)+",
        lambda section: re.sub(r"\n {4}(\w+): ", r"\n- `\1`: ", section[0]),
        text,
        flags=re.MULTILINE,
    )
    text = re.sub(r"^(Args|Returns|Raises):\n", r"**\1**\n\n", text, flags=re.MULTILINE)
    text = re.sub(r"docs/(\w+\.md)", r"[docs/\1](\1)", text)
    return re.sub(r"^ {4}", "", text, flags=re.MULTILINE)


def entry(module: str, name: str) -> Iterator[str]:
    module = f"subtype_shift.{module}".rstrip(".")
    target = pkgutil.resolve_name(f"{module}:{name}")
    yield f"### `{name}`"
    if name in CONSTANTS:
        yield from (f"In `{module}`", CONSTANTS[name])
        return
    yield f"`{signature(name, target)}`, in `{module}`"
    yield (text := markdown(inspect.getdoc(target)))
    if (listed := list(members(name, target))) and "**Args**" in text:
        yield "**Members**"  # or they would continue the list of arguments
    yield from listed


def members(name: str, target: object) -> Iterator[str]:
    ours = [c for c in getattr(target, "__mro__", ()) if c.__module__.startswith("subtype_shift")]
    for member in dict.fromkeys(member for each in ours for member in vars(each)):
        found = getattr(target, member, None)
        own = inspect.isroutine(found) or isinstance(found, property)
        hidden = member.startswith(("_", "model_")) or (member in INTERNAL and name in NAME_ONLY)
        hidden |= member.endswith("_request")  # scikit-learn adds these to a splitter
        hidden |= target is not Calibrator and hasattr(Calibrator, member)  # it is listed once
        if own and found.__doc__ and (member == "__call__" or not hidden):
            text = textwrap.indent(markdown(inspect.getdoc(found)), "  ").lstrip()
            yield f"- `{signature(f'{name}.{member}', found)}`: {text}"


parts = ["# API reference", OPENING]
for heading, modules in SECTIONS.items():
    parts.append(f"## {heading}")
    if heading in INTRODUCTIONS:
        parts.append(INTRODUCTIONS[heading])
    for module, names in modules.items():
        parts += [part for name in names.split() for part in entry(module, name)]
print("\n\n".join(parts))
