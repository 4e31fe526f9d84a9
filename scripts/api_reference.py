"""Print docs/api.md, from the docstrings. Only the top-level names have their arguments listed."""

import inspect
import pkgutil
import re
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
        "remedies.leaderboard": "Leaderboard",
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
        "report.display": "table say banner require",
        "report.exports": "read_tables",
        "report.text": "points number span estimate label readable listed escape",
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
Each entry is the start of a docstring: **`help(NAME)` gives the rest, with every argument.** What
is not listed here may change in any release. Metrics are fractions, and the [glossary](glossary.md)
defines the terms."""
INTRODUCTIONS = {
    "Tidy results": "In these long DataFrames, `low` and `high` bound a `value`'s 95% interval.",
    "Metrics": "`seen` and `unseen` are `Predictions`. Arrays have a value for each example.",
}
# Their members are described. Those of other classes are only listed.
MAIN_CLASSES = ("Audit", "Monitor", "Calibrator")
# Their signatures would only distract.
NAME_ONLY = ("Audit", "Monitor", "Run", "Study", "SubtypeShiftError", "Recommendation")
SHORT_DEFAULTS = {repr(Machine()): "Machine()", "<factory>": "{}"}
INTERNAL = (
    *("unswept", "dataset_id", "repair", "thumbnails", "images_for", "require_images"),
    *("split", "specs", "grouping"),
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


def summary(target: object) -> str:
    """A docstring's first paragraph, with the pages that it names as links."""
    paragraph = " ".join(inspect.getdoc(target).split("\n\n")[0].split())
    return re.sub(r"docs/(\w+\.md)", r"[docs/\1](\1)", paragraph)


def arguments(target: object) -> str:
    """A docstring's section "Args", as a list."""
    text = re.sub(r"\n {8}", " ", inspect.getdoc(target))
    section = re.search(r"^Args:((?:\n {4}.*)+)", text, re.MULTILINE)
    return re.sub(r"\n {4}(\w+): ", r"\n- `\1`: ", section[1]).strip() if section else ""


def entry(module: str, name: str) -> Iterator[str]:
    path = f"subtype_shift.{module}".rstrip(".")
    target = pkgutil.resolve_name(f"{path}:{name}")
    yield f"### `{name}`"
    if name in CONSTANTS:
        yield from (f"`{path}.{name}`", CONSTANTS[name])
        return
    yield from (f"`{path}.{signature(name, target)}`", summary(target))
    if not module and (listing := arguments(target)):
        yield listing
    listed = dict(members(name, target))
    if name in MAIN_CLASSES:
        yield "\n".join(f"- `{call}`: {text}" for call, text in listed.items())
    elif listed:
        yield "Members: " + ", ".join(f"`{call}`" for call in listed)


def members(name: str, target: object) -> Iterator[tuple[str, str]]:
    ours = [c for c in getattr(target, "__mro__", ()) if c.__module__.startswith("subtype_shift")]
    for member in dict.fromkeys(member for each in ours for member in vars(each)):
        found = getattr(target, member, None)
        own = inspect.isroutine(found) or isinstance(found, property)
        hidden = member.startswith(("_", "model_")) or (member in INTERNAL and name in NAME_ONLY)
        hidden |= member.endswith("_request")  # scikit-learn adds these to a splitter
        hidden |= Calibrator in ours[1:] and hasattr(Calibrator, member)  # it is listed once
        if own and found.__doc__ and (member == "__call__" or not hidden):
            yield signature(member, found), summary(found)


parts = ["# API reference", OPENING]
for heading, modules in SECTIONS.items():
    parts.append(f"## {heading}")
    if heading in INTRODUCTIONS:
        parts.append(INTRODUCTIONS[heading])
    for module, names in modules.items():
        parts += [part for name in names.split() for part in entry(module, name)]
print("\n\n".join(parts))
