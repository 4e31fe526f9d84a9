"""Print docs/api.md, from the docstrings."""

import inspect
import pkgutil
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property

SECTIONS = {
    "Auditing": ["audit", "audit_model", "Audit", "SubtypeShiftError"],
    "Cross-validation and monitoring": ["SubtypeKFold", "cross_predict", "Monitor"],
    "Runs": ["study.Study", "runs.Run", "predictions.Predictions", "auditing.export.run_table"],
    "Tidy results": [
        *("study.tidy.collect", "study.tidy.answers_of", "analysis.gaps.estimate_metrics"),
        *("analysis.recalibration.estimate_recalibration", "analysis.detection.estimate_detection"),
        *("report.display.table", "report.figures.finish", "report.exports.read_tables"),
    ],
    "Metrics": [
        *("analysis.gaps.compare", "analysis.calibration.ece", "analysis.calibration.ece_floor"),
        *("analysis.ranking.auroc", "analysis.ranking.aurc", "analysis.detection.detection"),
    ],
    "Calibrators": [
        *("analysis.calibrators.Temperature", "analysis.calibrators.VectorScaling"),
        *("analysis.conformal.threshold", "analysis.conformal.outcomes_at"),
    ],
    "Remedies": [
        *("remedies.stand_ins.Outputs", "remedies.trainings.outputs"),
        *("remedies.stand_ins.forecast", "remedies.stand_ins.forecast_by_supertype"),
        *("remedies.calibrators.StandInTemperature", "remedies.calibrators.NoveltyTemperature"),
        *("remedies.second_opinion.SecondOpinion", "auditing.second_opinion.fit_second_opinion"),
        *(
            "auditing.second_opinion.FeatureSecondOpinion",
            "remedies.calibrators.stand_in_threshold",
        ),
        *("remedies.detectors.nearest_neighbours", "remedies.detectors.relative_mahalanobis"),
        *("remedies.ensembles.ensemble", "remedies.comparison.Comparison"),
    ],
    "Corruptions": ["corrupt"],
}
# Their signatures would only distract.
NAME_ONLY = ("Audit", "Monitor", "Run", "Study", "SubtypeShiftError")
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
    return name + str(inspect.Signature(parameters))


def markdown(docstring: str) -> str:
    """Google's sections become lists."""
    text = re.sub(r"\n {8}", " ", docstring)
    text = re.sub(r"^(Args|Returns|Raises):\n", r"**\1**\n\n", text, flags=re.MULTILINE)
    text = re.sub(r"^ {4}(\w+): ", r"- `\1`: ", text, flags=re.MULTILINE)
    return re.sub(r"^ {4}", "", text, flags=re.MULTILINE)


def entry(path: str) -> Iterator[str]:
    module, _, name = f"subtype_shift.{path}".rpartition(".")
    target = pkgutil.resolve_name(f"{module}:{name}")
    yield f"### `{name}`"
    yield f"`{signature(name, target)}`, in `{module}`"
    yield markdown(inspect.getdoc(target))
    ours = [c for c in getattr(target, "__mro__", ()) if c.__module__.startswith("subtype_shift")]
    for member in dict.fromkeys(member for each in ours for member in vars(each)):
        found = getattr(target, member, None)
        own = inspect.isroutine(found) or isinstance(found, property)
        hidden = member.startswith(("_", "model_")) or (member in INTERNAL and name in NAME_ONLY)
        hidden |= member.endswith("_request")  # scikit-learn adds these to a splitter
        if own and found.__doc__ and (member == "__call__" or not hidden):
            text = textwrap.indent(markdown(inspect.getdoc(found)), "  ").lstrip()
            yield f"- `{signature(f'{name}.{member}', found)}`: {text}"


parts = [
    "# API reference",
    "Generated from the docstrings by `scripts/api_reference.py`. Metrics are fractions. What is "
    "not listed here\nmay change in any release.",
]
for heading, paths in SECTIONS.items():
    parts += [f"## {heading}", *(part for path in paths for part in entry(path))]
print("\n\n".join(parts))
