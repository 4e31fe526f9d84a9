"""Print docs/api.md, from the docstrings."""

import inspect
import pkgutil
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property

from subtype_shift.training.machine import Machine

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
    "Calibrators and conformal sets": [
        *("analysis.calibrators.Temperature", "analysis.calibrators.VectorScaling"),
        *("analysis.conformal.threshold", "analysis.conformal.outcomes_at"),
    ],
    "Remedies": [
        *("remedies.stand_ins.Outputs", "remedies.trainings.outputs"),
        *("remedies.stand_ins.forecast", "remedies.stand_ins.forecast_by_supertype"),
        *("remedies.calibrators.StandInTemperature", "remedies.calibrators.NoveltyTemperature"),
        *("remedies.second_opinion.SecondOpinion", "remedies.feature_opinion.fit_second_opinion"),
        *(
            "remedies.feature_opinion.FeatureSecondOpinion",
            "remedies.calibrators.stand_in_threshold",
        ),
        *("remedies.detectors.nearest_neighbours", "remedies.detectors.relative_mahalanobis"),
        *("remedies.ensembles.ensemble", "remedies.comparison.Comparison"),
    ],
    "Corruptions": ["corrupt"],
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
    "holds one fold's results. [The guide](monitor.md) has examples.",
    "Runs": "A **run** is one trained model with its predictions. Its **split seed** decides which "
    "subtypes are\nseen. [Extending](extending.md) has examples.",
    "Tidy results": "These make and show long DataFrames, in which `low` and `high` are the ends "
    "of a `value`'s 95% interval.",
    "Metrics": "`seen` and `unseen` are `Predictions`. Arrays have a value for each example: "
    "`correct` and\n`positive` are booleans, and `weights` are equal by default.",
    "Calibrators and conformal sets": "The lessons explain [calibrators]"
    "(../notebooks/learn/1_calibration.ipynb) and\n[conformal sets]"
    "(../notebooks/learn/2_conformal.ipynb).",
    "Remedies": "The [remedies](../notebooks/remedies.ipynb) forecast and reduce overconfidence on "
    "unseen subtypes,\nwithout any unseen data. They are fitted on the held-out subtypes of "
    "cross-validation, which the\nPython names call *stand-ins*. A fold's model is trained on only "
    "m of a supertype's n seen subtypes,\nso we expect it to overstate the gaps. "
    "The **√(m/n) correction** scales them down by that factor.",
}
# Their signatures would only distract.
NAME_ONLY = ("Audit", "Monitor", "Run", "Study", "SubtypeShiftError", "FeatureSecondOpinion")
# These make an instance of a parent class. `fit_second_opinion` makes the class itself.
NOT_INHERITED = ("FeatureSecondOpinion.fit", "FeatureSecondOpinion.of_table")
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


def entry(path: str) -> Iterator[str]:
    module, _, name = f"subtype_shift.{path}".rpartition(".")
    target = pkgutil.resolve_name(f"{module}:{name}")
    yield f"### `{name}`"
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
        hidden |= f"{name}.{member}" in NOT_INHERITED
        if own and found.__doc__ and (member == "__call__" or not hidden):
            text = textwrap.indent(markdown(inspect.getdoc(found)), "  ").lstrip()
            yield f"- `{signature(f'{name}.{member}', found)}`: {text}"


parts = ["# API reference", OPENING]
for heading, paths in SECTIONS.items():
    parts.append(f"## {heading}")
    if heading in INTRODUCTIONS:
        parts.append(INTRODUCTIONS[heading])
    parts += [part for path in paths for part in entry(path)]
print("\n\n".join(parts))
